"""From a clip to a score and its explanation. The network may be torch's or ONNX Runtime's."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ingest.core.thumbnail import thumbnail
from models_eval.core.redvqa.config import Config
from models_eval.core.redvqa.distortions import DISTORTIONS
from models_eval.core.redvqa.linear import encoding_of, encoding_terms, linear_score, summary_of
from models_eval.core.redvqa.moments import Inputs, Moments, Sampling
from models_eval.core.training.assessment import Assessment
from models_eval.core.training.video import Video, VideoLoader

# Each is a fifth of the rating scale.
GRADES = ("bad", "poor", "fair", "good", "excellent")
BEND = 0.03
LIKELY = 0.5
STILL_SIDE = 320


class Heads(NamedTuple):
    """The network's answer for one segment. `types` are logits."""

    score: np.ndarray
    types: np.ndarray
    map: np.ndarray
    curve: np.ndarray


@dataclass(frozen=True)
class Readout:
    """From the common 0..1 scale to the labels', and the weights of the score's linear parts."""

    low: float
    high: float
    gain: float
    offset: float
    detail_share: float = 0
    encoding_share: float = 0
    detail_weights: Sequence[float] = ()
    encoding_weights: Sequence[float] = ()
    encoding_bounds: Sequence[Sequence[float]] = ()

    def blended(self, network: float, summary: np.ndarray, encoding: np.ndarray) -> float:
        raw = network * (1 - self.detail_share - self.encoding_share)
        if self.detail_share:
            raw += self.detail_share * linear_score(summary, self.detail_weights)
        if self.encoding_share:
            terms = encoding_terms(encoding, self.encoding_bounds)
            raw += self.encoding_share * linear_score(terms, self.encoding_weights)
        return raw

    def calibrated(self, raw: float) -> float:
        """A line that bends near the ends of the scale, to stay on it without making ties."""
        line = self.gain * raw + self.offset
        inside = min(max(line, BEND), 1 - BEND)
        bent = inside + BEND * (line - inside) / (BEND + abs(line - inside))
        return self.low + (self.high - self.low) * bent

    def grade(self, score: float) -> str:
        fifths = int(len(GRADES) * (score - self.low) / (self.high - self.low))
        return GRADES[min(fifths, len(GRADES) - 1)]


@dataclass(frozen=True)
class Segment:
    """`heads` are from the full scale, where distortions are seen best."""

    numbers: np.ndarray
    raw: float
    heads: Heads


def toward_worst(scores: list[float], worst_share: float) -> float:
    return float((1 - worst_share) * np.mean(scores) + worst_share * min(scores))


@dataclass(frozen=True)
class Assessor:
    config: Config
    readout: Readout
    network: Callable[[Inputs], Heads]

    def raw_score(self, clip: Path, loader: VideoLoader) -> float:
        """On the common scale, before calibration."""
        segments = self._segments(clip, loader)[1]
        return toward_worst([segment.raw for segment in segments], self.config.worst_share)

    def assess(self, clip: Path, loader: VideoLoader) -> Assessment:
        video, segments, seconds = self._segments(clip, loader)
        readout = self.readout
        raws = [segment.raw for segment in segments]
        score = readout.calibrated(toward_worst(raws, self.config.worst_share))
        # A distortion in any one segment is in the clip.
        logits = np.max([segment.heads.types for segment in segments], 0).astype(float)
        chances = dict(zip(DISTORTIONS, (0.5 + np.tanh(logits / 2) / 2).tolist(), strict=True))
        likely = [
            kind for kind in sorted(chances, key=lambda k: -chances[k]) if chances[kind] > LIKELY
        ]
        points = [
            (segment.raw + float(value - segment.heads.curve.mean()), int(number), cells)
            for segment in segments
            for number, value, cells in zip(
                segment.numbers, segment.heads.curve, segment.heads.map, strict=True
            )
        ]
        _, worst, cells = min(points, key=lambda point: point[0])
        still = Moments.of(video, [worst]).whole_cells(self.config.cell).picture()
        edges = np.linspace(0, seconds, len(segments) + 1).round(3).tolist()
        explanation = {
            "grade": readout.grade(score),
            "summary": f"Signs of {', '.join(likely)}." if likely else "No distortion stands out.",
            "scale": [readout.low, readout.high],
            "distortions": {kind: round(chance, 3) for kind, chance in chances.items()},
            "segments": [
                {"start": start, "end": end, "score": round(readout.calibrated(raw), 3)}
                for start, end, raw in zip(edges, edges[1:], raws, strict=False)
            ],
            "curve": [
                {"time": round(video.times[2 * n], 3), "score": round(readout.calibrated(raw), 3)}
                for raw, n, _ in points
            ],
            "heat_map": {
                "time": round(video.times[2 * worst], 3),
                "quality": cells.astype(float).round(2).tolist(),
                "jpeg": base64.b64encode(thumbnail(still, STILL_SIDE)).decode(),
            },
        }
        return Assessment(score, explanation)

    def _segments(self, clip: Path, loader: VideoLoader) -> tuple[Video, list[Segment], float]:
        sampling = Sampling.of(clip, self.config)
        video = loader.load(clip, sampling.view)
        segments = [
            self._segment(video, part, sampling) for part in sampling.segments(video, self.config)
        ]
        return video, segments, sampling.seconds

    def _segment(self, video: Video, numbers: np.ndarray, sampling: Sampling) -> Segment:
        config, readout = self.config, self.readout
        moments = Moments.of(video, numbers.tolist())
        inputs = moments.inputs(config.cell)
        heads = self.network(inputs)
        raw = float(heads.score)
        if config.half_scale_share:
            half = float(self.network(moments.halved().inputs(config.cell)).score)
            raw += config.half_scale_share * (half - raw)
        summary = summary_of(inputs.detail)
        encoding = encoding_of(summary, sampling.short_side, sampling.bits_a_pixel)
        return Segment(numbers, readout.blended(raw, summary, encoding), heads)
