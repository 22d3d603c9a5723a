from dataclasses import dataclass
from math import ceil
from statistics import fmean

from studies.core.design import Design
from studies.core.items import Clip, by_content

# Guesses, for the estimate of a session's length.
SECONDS_TO_VOTE, MINUTES_TO_START = 3, 3


@dataclass(frozen=True)
class Workload:
    clips: int
    sources: int
    votes: int
    sessions: int
    session_minutes: float


def estimate(design: Design, clips: list[Clip], has_golden: bool) -> Workload:
    """The work that the design asks for, before drop-outs, exclusions and adaptive rounds."""
    sizes = [len(versions) for versions in by_content(clips).values()]
    items, votes = len(clips), len(clips) * design.votes_per_clip
    if design.protocol == "pair":
        items = sum(size * (size - 1) // 2 for size in sizes)
        votes = sum(map(design.comparisons_for, sizes))
    if not items:
        return Workload(0, 0, 0, 0, 0)
    tests = min(items, design.clips_per_session)
    checking = design.repeat_rate + design.trap_rate + design.gold_rate * has_golden
    plays = 1 if design.side_by_side else design.clips_per_trial
    trial_seconds = plays * fmean(clip.duration for clip in clips) + SECONDS_TO_VOTE
    minutes = (tests * (1 + checking) + design.training_clips) * trial_seconds / 60
    return Workload(len(clips), len(sizes), votes, ceil(votes / tests), minutes + MINUTES_TO_START)
