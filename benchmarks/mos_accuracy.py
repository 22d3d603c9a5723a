"""Votes saved on real ratings, and coverage and savings in simulated crowds."""

from functools import partial

import numpy as np
import pandas as pd

from aggregation.core.mos import mos
from tests.support import ratings
from tests.support.needs import SHARED_DATA

SETS = {
    "avt_uhd1_hdr": "ladder",
    "nflx_public": "ladder",
    "agh_tv_2017": "ladder",
    "vqeg_hd3": "mixed impairments",
    "vqeg_frtv_525_high": "mixed impairments",
    "vqeg_frtv_525_low": "mixed impairments",
}
VOTE_COUNTS = np.array([4, 6, 8, 11, 14, 16])


def scores(method: str, votes: pd.DataFrame) -> pd.DataFrame:
    return mos(votes, method).stimuli


def votes_to_match(votes: pd.DataFrame, method: str, error: float) -> float:
    """Error falls as 1 / votes, so interpolate in that, and extend the last step past its end."""
    score = partial(scores, method)
    errors = [ratings.held_out_error(votes, score, each) for each in VOTE_COUNTS[:1]]
    for each in VOTE_COUNTS[1:]:
        errors.append(ratings.held_out_error(votes, score, each))
        if errors[-1] <= error:
            break
    inverse = 1 / VOTE_COUNTS[len(errors) - 2 : len(errors)]
    return float(1 / np.polyval(np.polyfit(errors[-2:], inverse, 1), error))


def held_out() -> None:
    print("| Real votes needed to match `sureal` at 16 | Design | `mean` | `robust` | `pooled` |")
    print("| --- | --- | --- | --- | --- |")
    for name, design in SETS.items():
        votes = ratings.with_conditions(name, pd.read_csv(SHARED_DATA / f"ratings/{name}.csv"))
        error = ratings.held_out_error(votes, partial(scores, "sureal"), 16)
        needed = [votes_to_match(votes, method, error) for method in ("mean", "robust", "pooled")]
        print(f"| {name} | {design} | " + " | ".join(f"{n:.1f}" for n in needed) + " |")
    print("| Target | | | 13.6 | 8 on ladders |\n")


def covered(kind: str, method: str, each: int | None) -> float:
    found = []
    for seed, (clips, raters) in enumerate([(150, 40)] * 16 + [(600, 200)] * 4):
        random = np.random.default_rng(seed)
        crowd = ratings.Crowd(random, random.uniform(10, 90, clips), kind, raters)
        if each:
            stimuli = scores(method, crowd.vote(each))
        else:
            stimuli = ratings.rate_adaptively(crowd, partial(scores, method), width=15)
        found.append(ratings.coverage(stimuli, crowd.truth))
    return float(np.mean(found))


def coverage() -> None:
    print("| 95% intervals, simulated crowd | 5 votes | 10 | 35 | Adaptive | `sureal`, 5 votes |")
    print("| --- | --- | --- | --- | --- | --- |")
    for kind in ratings.CROWDS:
        found = [covered(kind, "robust", each) for each in (5, 10, 35, None)]
        found.append(covered(kind, "sureal", 5))
        print(f"| {kind} | " + " | ".join(f"{share:.1%}" for share in found) + " |")
    print("| Target | 93-97% | 93-97% | 93-97% | 93-97% | |\n")


def chug() -> None:
    print("| Simulated with CHUG's covariance, 856 x 7 clips | Votes a clip | RMSE | Coverage |")
    print("| --- | --- | --- | --- |")
    for method, each in [("sureal", 35), ("pooled", 12), ("pooled", 14), ("pooled", 17)]:
        random = np.random.default_rng(0)
        quality = ratings.chug_like(random, SHARED_DATA, 856)
        # This noise gives SUREAL about the standard error that CHUG publishes, 2.6.
        crowd = ratings.Crowd(random, quality, "slider", raters=700, noise=17)
        if method == "sureal":
            stimuli, label = scores(method, crowd.vote(each)), "`sureal`"
        else:
            stimuli = ratings.rate_adaptively(
                crowd,
                lambda votes: scores("pooled", ratings.on_ladder(votes, 7)),
                width=1,
                budget=each * len(quality),
            )
            label = "`pooled`, adaptive"
        error, share = ratings.rmse(stimuli, crowd.truth), ratings.coverage(stimuli, crowd.truth)
        print(f"| {label} | {stimuli.n.mean():.0f} | {error:.2f} | {share:.1%} |")
    print("| Target | 17 | that of `sureal` | |")


if __name__ == "__main__":
    held_out()
    coverage()
    chug()
