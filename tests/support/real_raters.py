"""Published votes cut into sessions, with simulated guessers added, through the screening rules.

The files have no traps, repeats or timing, so only straight-lining and agreement can act.
"""

import numpy as np
import pandas as pd

from annotation.core import screening as rules
from annotation.core.screening_agreement import Votes, agreement
from studies.core.design import Design

SESSION = 40
SETS = [
    "ratings/agh_tv_2017.csv",
    "ratings/avt_uhd1_hdr.csv",
    "ratings/nflx_public.csv",
    "ratings/vqeg_hd3.csv",
    "ratings/vqeg_frtv_525_high.csv",
    "ratings/vqeg_frtv_525_low.csv",
    "ratings/vcc2020_en.csv.gz",
    "ratings/vcc2020_ja.csv.gz",
    "comparisons/krasula_sharpening.csv",
    "comparisons/pwcmp_tmo.csv",
]


def _read(path):
    table = pd.read_csv(path, dtype={"content": str})
    if "winner" not in table:
        slider = table["score"].nunique() > 5
        if slider:
            table["score"] = (table["score"] - table["score"].min()) * 100 / np.ptp(table["score"])
        codes = {"stimulus": pd.factorize(table["stimulus"])[0], "condition": 0}
        return Design(slider=bool(slider)), table.assign(**codes)
    sides = np.sort(table[["condition_a", "condition_b"]].to_numpy(), axis=1)
    clips = pd.factorize((table[["content"]].to_numpy() + "/" + sides).ravel())[0].reshape(-1, 2)
    conditions = pd.factorize(sides.ravel())[0].reshape(-1, 2)
    table[["stimulus", "other"]], table[["condition", "other_condition"]] = clips, conditions
    table["score"] = np.where(table["winner"] == sides[:, 0], 1.0, -1.0)
    return Design(protocol="pair"), table


def screen_real_raters(path, seed=0):
    """For each session: whether it is a simulated guesser's, and whether it was excluded."""
    random = np.random.default_rng(seed)
    design, table = _read(path)
    table = table.sample(frac=1, random_state=seed).assign(rater=lambda t: pd.factorize(t.rater)[0])
    sessions = [
        votes.iloc[start : start + SESSION]
        for _, votes in table.groupby("rater")
        for start in range(0, max(len(votes) - SESSION, 0) + 1, SESSION)
    ]
    real = len(sessions)
    for number in range(round(real * 15 / 85)):
        model = sessions[random.integers(real)]
        guesses = random.choice(table["score"].unique(), len(model))
        sessions.append(model.assign(score=guesses, rater=table["rater"].max() + 1 + number))

    measures = []
    for votes in sessions:
        sides = random.random(len(votes)) < 0.5
        answers = [
            rules.Answer("test", at, None, side, score, None, "", None)
            for at, (side, score) in enumerate(zip(sides, votes["score"], strict=True))
        ]
        measures.append(rules.measure(design, answers))
    trusted = [not rules.reasons_not_to_use(design, one) for one in measures]
    rows = pd.concat(votes.assign(session=at) for at, votes in enumerate(sessions))
    columns = {name: rows[name].to_numpy() for name in Votes.__annotations__ if name in rows}
    _, guessing = agreement(Votes(**columns), measures, trusted)
    excluded = ~np.array(trusted) | (guessing > design.screening.max_guessing)
    return np.arange(len(sessions)) >= real, excluded
