"""JOD scaling's speed, and the answers that active pairs save. Simulated raters."""

from functools import partial

import numpy as np
import pandas as pd

from aggregation.core.jod import jod, next_pairs
from benchmarks.mos_speed import cpu_seconds
from tests.support.comparisons import answer, conditions_of, random_pairs, true_scales

ANSWERS = 195
RANDOM_ANSWERS = [195, 260, 390]


def speed(random: np.random.Generator) -> None:
    truth = true_scales(random, 50, 14, 5)
    answers = answer(random, truth, random_pairs(random, truth, 910), raters=30)
    scaling = cpu_seconds(partial(jod, answers, bootstrap=500), 3)
    truth = true_scales(random, 1, 200, 5)
    answers = answer(random, truth, random_pairs(random, truth, 3000))
    choosing = cpu_seconds(partial(next_pairs, answers, conditions_of(truth)), 3)
    print("| Task | CPU s | Target |\n| --- | --- | --- |")
    print(f"| 50 sources x 14 conditions, 500 bootstraps | {scaling:.2f} | 3 |")
    print(f"| A batch of 199 pairs for 200 conditions | {choosing:.3f} | 0.1 |\n")


def savings(random: np.random.Generator) -> None:
    print(
        "| Spread, JOD | RMSE, random | RMSE, active | Answers saved | Target | Slope | Covered |"
    )
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for spread, target in [(2, 0), (5, 0.2), (10, 0.35)]:
        truth, answers = true_scales(random, 300, 14, spread), pd.DataFrame()
        flat, errors = truth.ravel(), []
        for each in RANDOM_ANSWERS:
            passive = answer(random, truth, random_pairs(random, truth, each))
            errors.append(np.std(jod(passive, bootstrap=0).conditions.jod - flat))
        while len(answers) < ANSWERS * len(truth):
            pairs = next_pairs(answers, conditions_of(truth))
            answers = pd.concat([answers, answer(random, truth, pairs)])
        found = jod(answers, bootstrap=200).conditions
        error, slope = np.std(found.jod - flat), found.jod @ flat / (flat @ flat)
        line = np.polyfit(np.log(errors), np.log(RANDOM_ANSWERS), 1)
        saved = 1 - ANSWERS / np.exp(np.polyval(line, np.log(error)))
        covered = ((found.ci_low <= flat) & (flat <= found.ci_high)).mean()
        print(
            f"| {spread} | {errors[0]:.3f} | {error:.3f} | {saved:.0%} | {target:.0%} "
            f"| {slope:.3f} | {covered:.1%} |"
        )


if __name__ == "__main__":
    speed(np.random.default_rng(0))
    savings(np.random.default_rng(1))
