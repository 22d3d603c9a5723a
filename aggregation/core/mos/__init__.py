"""Mean opinion scores from a long table of votes. docs/statistics.md describes the methods."""

from aggregation.core.mos.methods import METHODS, MosResult, mos

__all__ = ["METHODS", "MosResult", "mos"]
