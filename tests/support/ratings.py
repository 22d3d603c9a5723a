"""Simulated crowds, and the held-out test of a method on real votes."""

import numpy as np
import pandas as pd

from aggregation.core.mos import next_votes

CROWDS = ("normal", "slider", "categories", "heavy tails", "spammers", "ambiguous clips")


class Crowd:
    """Raters on a 0-100 scale. Only "normal" behaves as the model of `robust` assumes.

    `truth` is the mean vote that each clip would get from endless honest raters.
    """

    def __init__(self, random, quality, kind="normal", raters=100, noise=13.0):
        self.random, self.quality, self.kind, self.noise = random, quality, kind, noise
        self.people = self._people(raters)
        self.spams = (random.random(raters) < 0.1) & (kind == "spammers")
        self.ambiguity = np.ones(len(quality))
        if kind == "ambiguous clips":
            self.ambiguity = random.lognormal(0, 0.35, len(quality))
        self.unseen = np.argsort(random.random((len(quality), raters)), axis=1)
        self.used = np.zeros(len(quality), dtype=int)
        self.truth = quality
        if kind in ("slider", "categories"):
            grid = np.linspace(quality.min(), quality.max(), 30)
            many = self._people(20_000)
            self.truth = np.interp(quality, grid, [self._votes(q, 1, many).mean() for q in grid])

    def _people(self, count):
        normal = self.random.normal
        spread = self.noise * self.random.lognormal(0, 0.3, count)
        return np.array([normal(0, 7, count), normal(1, 0.15, count), spread])

    def _votes(self, quality, ambiguity, people):
        bias, gain, spread = people
        error = self.random.normal(size=len(bias))
        if self.kind == "heavy tails":
            error = self.random.standard_t(3, len(bias)) / np.sqrt(3)
        score = 50 + bias + gain * (quality - 50) + spread * ambiguity * error
        if self.kind == "categories":
            score = 25 * np.round(score / 25)
        return score.clip(0, 100) if self.kind in ("slider", "categories") else score

    def vote(self, counts):
        """So many more votes for each clip, each from a rater who has not seen it."""
        counts = np.broadcast_to(counts, self.used.shape)
        clip = np.repeat(np.arange(len(counts)), counts)
        turn = np.arange(len(clip)) - np.repeat(np.cumsum(counts) - counts, counts)
        rater = self.unseen[clip, self.used[clip] + turn]
        self.used += counts
        score = self._votes(self.quality[clip], self.ambiguity[clip], self.people[:, rater])
        score = np.where(self.spams[rater], self.random.uniform(0, 100, len(clip)), score)
        return pd.DataFrame({"rater": rater, "stimulus": clip, "score": score})


def on_ladder(votes, rungs):
    return votes.assign(content=votes.stimulus // rungs, condition=votes.stimulus % rungs)


def coverage(stimuli, truth):
    return float(((stimuli.ci_low <= truth) & (truth <= stimuli.ci_high)).mean())


def rmse(stimuli, truth):
    return float(np.sqrt(((stimuli.score - truth) ** 2).mean()))


def held_out_error(votes, score, each, splits=20):
    """Mean squared error against 30% of the raters, after a linear fit, from `each` other votes."""
    errors = []
    for split in range(splits):
        random = np.random.default_rng(split)
        raters = np.unique(votes.rater)
        held = votes.rater.isin(random.choice(raters, round(0.3 * len(raters)), replace=False))
        drawn = votes[~held].sample(frac=1, random_state=split).groupby("stimulus").head(each)
        target = votes[held].groupby("stimulus").score.mean().rename("target")
        both = score(drawn).join(target, on="stimulus").dropna(subset=["score", "target"])
        errors.append(both.target.var(ddof=0) * (1 - both.score.corr(both.target) ** 2))
    return float(np.mean(errors))


def with_conditions(name, votes):
    """Read each public set's conditions out of its file names, where it has any."""
    patterns = {
        "avt_uhd1_hdr": r"^(\d+_\d+_(?:\d+K_[a-z0-9]+|original))",
        "vqeg_hd3": r"(hrc\d+)",
        "vqeg_frtv_525_high": r"_(.+)$",
        "vqeg_frtv_525_low": r"_(.+)$",
    }
    if name not in patterns:
        return votes
    return votes.assign(condition=votes.stimulus.str.extract(patterns[name], expand=False))


def rate_adaptively(crowd, score, width, budget=np.inf):
    """Ask for votes round by round until `next_votes` is content or the budget is spent."""
    votes = crowd.vote(5)
    while True:
        stimuli = score(votes)
        left = None if np.isinf(budget) else min(budget - len(votes), 2 * len(stimuli))
        wanted = next_votes(stimuli, width, max_votes=min(60, len(crowd.spams)), budget=left)
        if wanted.empty:
            return stimuli
        counts = np.bincount(wanted.stimulus, wanted.votes, len(stimuli)).astype(int)
        votes = pd.concat([votes, crowd.vote(counts)])


def separate_panels(random, each, shared_clips=0):
    """Votes and truth for two panels, of which the second saw far better clips."""
    poor, good = random.normal(30, 8, 100), random.normal(65, 14, 100)
    good[:shared_clips] = poor[:shared_clips]
    first, second = (Crowd(random, quality, raters=15).vote(each) for quality in (poor, good))
    second["rater"] += 100
    second["stimulus"] += 100 * (second.stimulus >= shared_clips)
    return pd.concat([first, second]), np.concatenate([poor, good[shared_clips:]])


def chug_like(random, shared_data, sources):
    """Qualities of 7-rung ladders with the means and covariance of CHUG's published scores."""
    labels = pd.read_csv(shared_data / "labels/chug.csv")
    scores = labels.pivot_table(index="content_name", columns="bitladder", values="mos_j").dropna()
    return random.multivariate_normal(scores.mean(), scores.cov(), sources).ravel()
