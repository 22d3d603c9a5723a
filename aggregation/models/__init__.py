from aggregation.models.imports import ImportedFile
from aggregation.models.releases import Release, ReleasedClip
from aggregation.models.sampling import SamplingRound
from aggregation.models.scoring import Score, Scoring

__all__ = ["ImportedFile", "Release", "ReleasedClip", "SamplingRound", "Score", "Scoring"]
