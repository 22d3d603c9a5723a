"""The MOS solvers beside the sureal package, and how their cost grows. Simulated votes."""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from aggregation.core.mos import mos
from aggregation.core.mos.package import run_package
from aggregation.core.mos.votes import encode


def crowd_votes(clips: int, raters: int, each: int = 35) -> pd.DataFrame:
    """Rows come rater by rater, as a study collects them."""
    random = np.random.default_rng(0)
    clip = np.repeat(np.arange(clips), each)
    stride = raters // each
    rater = np.tile(np.arange(each) * stride, clips) + random.integers(stride, size=len(clip))
    rungs = np.linspace(30, 70, 7)[np.arange(clips) % 7]
    quality = rungs + random.normal(0, 8, clips // 7 + 1)[np.arange(clips) // 7]
    noise = random.normal(0, 13, len(clip)) * random.lognormal(0, 0.3, raters)[rater]
    score = (quality[clip] + random.normal(0, 7, raters)[rater] + noise).clip(0, 100).round()
    columns = {"rater": rater, "stimulus": clip, "content": clip // 7, "condition": clip % 7}
    order = np.argsort(rater, kind="stable")
    votes = pd.DataFrame({name: pd.Categorical(codes[order]) for name, codes in columns.items()})
    return votes.assign(score=score[order])


def cpu_seconds(work: Callable[[], object], tries: int) -> float:
    times = []
    for _ in range(tries):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def beside_the_package() -> None:
    votes = crowd_votes(10_000, 1355)
    run_package(encode(votes[:50]), "MosModel")  # its imports are not part of the time
    start = time.process_time()
    theirs = run_package(encode(votes), "SubjectMLEModelProjectionSolver2")["quality_scores"]
    their_time = time.process_time() - start
    our_time = cpu_seconds(partial(mos, votes, "sureal"), 3)
    gap = np.abs(mos(votes, "sureal").stimuli.score - theirs).max()
    print("| 10,000 clips, 350,000 votes | Nitjury | sureal package | Target |")
    print("| --- | --- | --- | --- |")
    print(f"| CPU s | {our_time:.3f} ({their_time / our_time:.0f}x) | {their_time:.1f} | 100x |")
    print(f"| Largest difference | {gap:.0e} | | 1e-06 |\n")


def growth() -> None:
    small, large = crowd_votes(44_276, 6000), crowd_votes(442_760, 60_000)
    print("| `mos()` | 1.5 million votes | 15 million | Ratio |")
    print("| --- | --- | --- | --- |")
    for method in ("robust", "sureal", "pooled"):
        tracemalloc.start()
        mos(small, method)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        one = cpu_seconds(partial(mos, small, method), 3)
        ten = cpu_seconds(partial(mos, large, method), 1)
        print(f"| `{method}` | {one:.2f} s, {peak:.0f} MB | {ten:.1f} s | {ten / one:.1f} |")


if __name__ == "__main__":
    beside_the_package()
    growth()
