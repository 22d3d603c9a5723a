from aggregation.models.imports import ImportedFile
from aggregation.models.releases import Release
from aggregation.models.sampling import SamplingRound
from aggregation.models.scoring import Score, Scoring

__all__ = ["ImportedFile", "Release", "SamplingRound", "Score", "Scoring"]
