"""Simulated raters who compare pairs by Thurstone's case V."""

import numpy as np
import pandas as pd
from scipy.special import ndtr


def true_scales(random, contents, conditions, spread):
    """Scores drawn evenly over `spread` JOD, in a new order for each content."""
    scale = random.uniform(0, spread, (contents, conditions))
    return scale - scale.mean(axis=1, keepdims=True)


def conditions_of(truth):
    content, condition = np.indices(truth.shape).reshape(2, -1)
    return pd.DataFrame({"content": content, "condition": condition})


def random_pairs(random, truth, each):
    """Every pair once, in random order, before any pair comes again."""
    a, b = np.triu_indices(truth.shape[1], 1)
    rounds = np.tile(np.arange(len(a)), (len(truth), -(-each // len(a)), 1))
    pair = random.permuted(rounds, axis=2).reshape(len(truth), -1)[:, :each].ravel()
    content = np.repeat(np.arange(len(truth)), each)
    return pd.DataFrame({"content": content, "condition_a": a[pair], "condition_b": b[pair]})


def answer(random, truth, pairs, raters=20, taste=0.0):
    """`taste` is the spread, in JOD, of each rater's own view of each condition."""
    content, a, b = (pairs[name].to_numpy() for name in ("content", "condition_a", "condition_b"))
    rater = random.integers(raters, size=len(pairs))
    views = truth + random.normal(0, taste, (raters, *truth.shape))
    noise = np.sqrt(1.4826**2 - 2 * taste**2)
    chance = ndtr((views[rater, content, a] - views[rater, content, b]) / noise)
    return pairs.assign(rater=rater, winner=np.where(random.random(len(a)) < chance, a, b))
