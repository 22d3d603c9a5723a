"""What RedVQA trains on: scored crops on one scale, and clean crops to distort."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, partial
from typing import Self

import numpy as np
from numpy.random import Generator

from common.refusal import Refusal
from models_eval.core.evaluation.labels import RELATIVE_UNITS
from models_eval.core.redvqa.config import Config
from models_eval.core.redvqa.detail import detail_of
from models_eval.core.redvqa.distortions import Truth, distorted
from models_eval.core.redvqa.linear import encoding_of, summary_of
from models_eval.core.redvqa.moments import Inputs, Moments, Sampling
from models_eval.core.training.data import Dataset, Example
from models_eval.core.training.video import VideoLoader

# A clip counts as clean if it is this near its source's best version, on the 0..1 scale.
NEAR_BEST = 0.03
# Crops start on the grid of a codec's blocks, as a whole picture does.
GRID = 16


@dataclass(frozen=True)
class Scored:
    """A release, and the range of scores that maps to 0..1."""

    data: Dataset
    low: float
    high: float

    @classmethod
    def of(cls, data: Dataset) -> Self:
        if data.task != "quality" or data.unit in RELATIVE_UNITS:
            raise Refusal(
                f"“{data.name}” holds {data.task} scores in {data.unit or 'no unit'}. "
                "Give RedVQA a quality release whose scores compare across sources, such as MOS."
            )
        scores = np.array([example.score for example in data.train], float)
        if np.ptp(scores) == 0:
            raise Refusal(f"The training scores of “{data.name}” are all equal. Use more clips.")
        match data.scale:
            case [int() | float() as low, int() | float() as high] if low < high:
                return cls(data, low, high)
        return cls(data, float(scores.min()), float(scores.max()))

    def labels(self, examples: list[Example]) -> np.ndarray:
        scores = np.array([example.score for example in examples], np.float32)
        return (scores - self.low) / (self.high - self.low)

    def cleanest(self, examples: list[Example]) -> list[tuple[Example, float]]:
        """The best versions of each source, with their labels."""
        labelled = list(zip(examples, self.labels(examples).tolist(), strict=True))
        best: dict[str, float] = defaultdict(lambda: -np.inf)
        for example, label in labelled:
            best[example.content] = max(best[example.content], label)
        return [(e, label) for e, label in labelled if label >= best[e.content] - NEAR_BEST]


class Cutter:
    """Only cropping and mirroring vary a clip: a change of brightness would change its label."""

    def __init__(self, config: Config, loader: VideoLoader) -> None:
        self.config, self.loader = config, loader
        self._sampling = cache(partial(Sampling.of, config=config))

    def plain(self, example: Example, random: Generator) -> Inputs:
        half = random.random() < self.config.half_scale_share
        moments = self._crop(example, self.config.crop * (1 + half), random)
        return (moments.halved() if half else moments).inputs(self.config.cell)

    def spoiled(self, example: Example, random: Generator) -> tuple[Inputs, Truth]:
        clean = self._crop(example, self.config.crop, random)
        moments, truth = distorted(clean, self.config.cell, random)
        return moments.inputs(self.config.cell), truth

    def summary(self, example: Example) -> tuple[np.ndarray, np.ndarray]:
        """What the two linear parts read, of the whole pictures that scoring would look at."""
        sampling, cell = self._sampling(example.clip), self.config.cell
        video = self.loader.load(example.clip, sampling.view)
        parts = (Moments.of(video, p.tolist()) for p in sampling.segments(video, self.config))
        summary = np.mean([summary_of(detail_of(p.whole_cells(cell).luma, cell)) for p in parts], 0)
        return summary, encoding_of(summary, sampling.short_side, sampling.bits_a_pixel)

    def _crop(self, example: Example, side: int, random: Generator) -> Moments:
        video = self.loader.load(example.clip, self._sampling(example.clip).view)
        count, wanted = len(video) // 2, self.config.moments
        numbers = np.sort(random.choice(count, wanted, replace=count < wanted)).tolist()
        top, left = (
            GRID * int(random.integers((length - side) // GRID + 1))
            for length in (video.height, video.width)
        )
        moments = Moments.of(video, numbers, (top, left, side, side))
        return moments.mirrored() if random.random() < 0.5 else moments
