"""Mean opinion scores from a long table of votes. docs/statistics.md describes the methods."""

from aggregation.core.mos.allocation import next_votes
from aggregation.core.mos.methods import METHODS, MosResult, mos
from aggregation.core.mos.reliability import SplitHalf, split_half

__all__ = ["METHODS", "MosResult", "SplitHalf", "mos", "next_votes", "split_half"]
