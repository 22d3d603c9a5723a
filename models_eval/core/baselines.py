"""What a model must beat. These need no torch, and learn from the train split alone."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from models_eval.core.training.data import Dataset, Stimulus

Predictions = dict[str, float]

RUNG_ONLY, RIDGE, REPEATS = "Rung only", "Ridge on descriptors", "Share of repeated frames"
PENALTIES = (0.01, 0.1, 1, 10, 100, 1000, 10_000)
FOLDS = 5
# Scaling down averages away most of the noise that an encoder adds to a repeated frame.
REPEAT_SIDE = 64
# A frame is repeated if its mean change of luma is below this share of the clip's larger changes,
# within these bounds in 10-bit codes. One fixed limit would take a slow, dark clip for frozen.
REPEAT_SHARE, REPEAT_CODES = 0.05, (0.05, 0.5)


def baselines(
    data: Dataset, progress: Callable[[float], None] = lambda fraction: None
) -> dict[str, Predictions]:
    """Each baseline that the release allows, with its prediction for each test stimulus."""
    train = [s for s in data.stimuli if s.split == "train" and s.score is not None]
    test = [s for s in data.stimuli if s.split == "test"]
    found = {}
    if train and test:
        found[RUNG_ONLY] = rung_only(train, test)
        if any(data.descriptors.get(stimulus.content) for stimulus in train):
            found[RIDGE] = ridge(train, test, data.descriptors)
    if data.task == "fluency" and (examples := data.test):
        found[REPEATS] = {}
        for number, example in enumerate(examples):
            progress(number / len(examples))
            found[REPEATS][example.name] = 1 - repeated_share(example.clip)
    return found


def rung_of(stimulus: Stimulus) -> str:
    """A small source's condition names its real size, and its rung the ladder's."""
    return stimulus.columns.get("rung") or stimulus.condition


def rung_only(train: Sequence[Stimulus], test: Sequence[Stimulus]) -> Predictions:
    """The rung's mean score, or for a rung not seen in training the mean of all."""
    scores = defaultdict(list)
    for stimulus in train:
        scores[rung_of(stimulus)].append(stimulus.score)
    means = {rung: float(np.array(values).mean()) for rung, values in scores.items()}
    overall = float(np.array([stimulus.score for stimulus in train]).mean())
    return {stimulus.name: means.get(rung_of(stimulus), overall) for stimulus in test}


def ridge(
    train: Sequence[Stimulus], test: Sequence[Stimulus], descriptors: dict[str, dict[str, float]]
) -> Predictions:
    """The rung's mean, plus a ridge regression of what is left on the source's descriptors.

    Descriptors alone would give all versions of a source one score. The penalty is chosen by
    cross-validation over the training sources.
    """
    import pandas as pd

    stimuli, count = [*train, *test], len(train)
    table = pd.DataFrame([descriptors.get(stimulus.content, {}) for stimulus in stimuli])
    # Luminances and variances span decades.
    table = table.clip(lower=0).transform(np.log1p)
    spread = table[:count].std(ddof=0)
    features = ((table - table[:count].mean()) / spread[spread > 1e-9]).fillna(0).to_numpy()
    means = np.array(list(rung_only(train, stimuli).values()))
    rest = np.array([stimulus.score for stimulus in train]) - means[:count]
    folds = pd.factorize(np.array([stimulus.content for stimulus in train]))[0] % FOLDS

    def fitted(rows: np.ndarray, penalty: float) -> np.ndarray:
        x = features[:count][rows]
        weights = np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T @ rest[rows])
        return features @ weights

    def error(penalty: float) -> float:
        misses = ((fitted(folds != f, penalty)[:count] - rest)[folds == f] for f in set(folds))
        return sum(float(miss @ miss) for miss in misses)

    predictions = means + fitted(np.arange(count), min(reversed(PENALTIES), key=error))
    return dict(zip((s.name for s in test), predictions[count:].tolist(), strict=True))


def repeated_share(clip: Path) -> float:
    """The share of a clip's frames that show what the frame before them showed."""
    from models_eval.core.training.video import VideoLoader, View

    video = VideoLoader().load(clip, View(size=(REPEAT_SIDE, REPEAT_SIDE), steady=True))
    changes = [
        np.abs(video.picture(i).y.astype(np.int16) - video.picture(i - 1).y).mean()
        for i in range(1, len(video))
    ]
    limit = np.clip(REPEAT_SHARE * np.percentile(changes or [0], 95), *REPEAT_CODES)
    return float(np.less(changes, limit).sum() / len(video))
