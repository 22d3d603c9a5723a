from aggregation.models.releases import Release
from aggregation.models.scoring import Score, Scoring

__all__ = ["Release", "Score", "Scoring"]
