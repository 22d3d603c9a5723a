"""Quality scales from paired comparisons. docs/statistics.md describes the methods."""

from aggregation.core.jod.sampling import next_pairs
from aggregation.core.jod.scaling import PRIORS, JodResult, cmos, jod

__all__ = ["PRIORS", "JodResult", "cmos", "jod", "next_pairs"]
