"""From a clip to a score over time. The network may be torch's or ONNX Runtime's."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from common.refusal import Refusal
from models_eval.core.flunet.config import Config
from models_eval.core.training.assessment import Assessment
from models_eval.core.training.video import Video, VideoLoader, View


def view_of(config: Config) -> View:
    """Every frame in turn: sampling would hide single dropped frames."""
    side, grid = config.side, config.grid
    return View(
        size=None if grid else (side, side),
        fragments=(grid, side // grid) if grid else None,
        steady=True,
    )


def spans_of(frames: int, config: Config) -> np.ndarray:
    """The fewest runs of consecutive frames that cover a clip, one in each row."""
    length = min(config.frames, frames - frames % config.frame_multiple)
    starts = np.linspace(0, frames - length, -(-frames // length)).round().astype(int)
    return starts[:, None] + np.arange(length)


@dataclass(frozen=True)
class Assessor:
    """`network` scores a span's R'G'B'. `offset` and `slope` move that to the labels' scale."""

    config: Config
    network: Callable[[np.ndarray], np.ndarray]
    offset: float
    slope: float

    def curve(self, video: Video, shown: np.ndarray) -> np.ndarray:
        """A score for each place, when the video's frames are shown in the order `shown`."""
        totals, counts = np.zeros((2, len(shown)))
        for span in spans_of(len(shown), self.config):
            totals[span] += self.network(video.rgb(shown[span])).repeat(self.config.patch[0])
            counts[span] += 1
        return self.offset + self.slope * totals / counts

    def assess(self, clip: Path, loader: VideoLoader) -> Assessment:
        video, least = loader.load(clip, view_of(self.config)), self.config.least_frames
        if len(video) < least:
            raise Refusal(f"{clip}: Fluency needs {least} frames. Give a longer clip.")
        curve = self.curve(video, np.arange(len(video)))
        step = self.config.frame_multiple
        points = [
            {"time": round(video.times[at], 3), "score": round(curve[at : at + step].mean(), 3)}
            for at in range(0, len(curve), step)
        ]
        worst = min(points, key=lambda point: point["score"])["time"]
        explanation = {"frames": len(video), "least_fluent_at": worst, "curve": points}
        return Assessment(float(curve.mean()), explanation)
