"""Stutter as a map from each shown frame to a source frame, after FluNet (arXiv:2603.26055).

The map drives both the encoded files and training: `frames[frame_map(len(frames), level, seed)]`.
"""

import numpy as np

DROP_RATES = (0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9)
LEVELS = len(DROP_RATES)
INTERVALS = 5
MIN_FRAMES = LEVELS + 1


def frame_map(frames: int, level: int, seed: int = 0) -> np.ndarray:
    """The source frame to show at each of `frames` places. Level 0 changes nothing."""
    if not 0 <= level <= LEVELS:
        raise ValueError(f"A stutter level is from 0 to {LEVELS}, not {level}.")
    return frame_maps(frames, seed)[level]


def frame_maps(frames: int, seed: int = 0) -> np.ndarray:
    """Every level's map, one in each row.

    The clip is cut into five random intervals. In each, a run of frames is dropped and the frame
    before it is repeated in their place. A level drops all that the level below drops, and more,
    so the order of the levels is true for every seed.
    """
    if frames < MIN_FRAMES:
        raise ValueError(f"{LEVELS} levels of stutter need {MIN_FRAMES} frames or more.")
    random = np.random.default_rng(seed)
    intervals = min(INTERVALS, frames - LEVELS)
    # Each interval keeps its first frame, so that two freezes never merge.
    droppable = frames - intervals
    shares = np.cumsum(random.uniform(0.5, 1.5, intervals))
    room = np.diff(np.rint(shares / shares[-1] * droppable).astype(int), prepend=0)
    firsts = np.cumsum(room + 1) - room
    places = random.random(intervals)
    # Drops are dealt to the intervals in proportion to their lengths.
    turns = np.concatenate([(np.arange(length) + 0.5) / length for length in room])
    dealt = np.repeat(np.arange(intervals), room)[np.argsort(turns, kind="stable")]

    maps = np.tile(np.arange(frames), (LEVELS + 1, 1))
    drops = 0
    for level, rate in enumerate(DROP_RATES, start=1):
        drops = min(max(round(rate * frames), drops + 1), droppable - (LEVELS - level))
        runs = np.bincount(dealt[:drops], minlength=intervals)
        starts = firsts + (places * (room - runs + 1)).astype(int)
        for start, run in zip(starts, runs, strict=True):
            maps[level, start : start + run] = start - 1
    return maps
