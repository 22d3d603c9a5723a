"""FluNet from a clip to a score."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from common.refusal import Refusal
from models_eval.core.flunet.config import Config
from models_eval.core.flunet.network import Network
from models_eval.core.training.interface import Assessment, Model, Run, Stage
from models_eval.core.training.video import Video, VideoLoader, View
from transcode.core.stutter import MIN_FRAMES

CODES = 1023


class FluNet(Model):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.network = Network(config)
        # The offset and slope from the network's output to the labels' scale.
        self.register_buffer("label_scale", torch.tensor([0.0, 1.0]))

    def stages(self, run: Run) -> list[Stage]:
        from models_eval.core.flunet.stages import stages_of

        return stages_of(self, run)

    def forward(self, rgb: Tensor) -> Tensor:
        """Unscaled scores over time, of (batch, frames, height, width, 3) in 0..1."""
        channels = [2 * rgb - 1]
        if self.config.motion_channel:
            change = rgb.diff(dim=1).abs_().mean(-1, keepdim=True)
            # On a log scale, slow motion differs from none as much as from fast motion.
            change = change.mul_(CODES).log1p_()
            channels.append(torch.cat([change[:, :1], change], 1))
        return self.network(torch.cat(channels, -1))

    def video(self, clip: Path, loader: VideoLoader) -> Video:
        """Every frame in turn: sampling would hide single dropped frames."""
        side, grid = self.config.side, self.config.grid
        view = View(
            size=None if grid else (side, side),
            fragments=(grid, side // grid) if grid else None,
            steady=True,
        )
        return loader.load(clip, view)

    @property
    def least_frames(self) -> int:
        multiple = self.config.frame_multiple
        return -(-MIN_FRAMES // multiple) * multiple

    def spans(self, frames: int) -> np.ndarray:
        """The fewest runs of consecutive frames that cover a clip, one in each row."""
        length = min(self.config.frames, frames - frames % self.config.frame_multiple)
        starts = np.linspace(0, frames - length, -(-frames // length)).round().astype(int)
        return starts[:, None] + np.arange(length)

    def pixels(self, video: Video, frames: np.ndarray) -> Tensor:
        """The frames whose numbers are in an array of any shape."""
        wanted, places = np.unique(frames, return_inverse=True)
        rgb = torch.from_numpy(video.rgb(wanted)).to(self.device)
        return rgb[torch.from_numpy(places.reshape(frames.shape))]

    def curve(self, video: Video, shown: np.ndarray) -> np.ndarray:
        """A score for each place, when the video's frames are shown in the order `shown`."""
        totals, counts = np.zeros((2, len(shown)))
        for span in self.spans(len(shown)):
            scores = self(self.pixels(video, shown[span][None]))[0]
            totals[span] += scores.cpu().numpy().repeat(self.config.patch[0])
            counts[span] += 1
        offset, slope = self.label_scale.tolist()
        return offset + slope * totals / counts

    def assess(self, clip: Path, loader: VideoLoader) -> Assessment:
        video = self.video(clip, loader)
        if len(video) < self.least_frames:
            raise Refusal(f"{clip}: Fluency needs {self.least_frames} frames. Give a longer clip.")
        curve = self.curve(video, np.arange(len(video)))
        step = self.config.frame_multiple
        points = [
            {"time": round(video.times[at], 3), "score": round(curve[at : at + step].mean(), 3)}
            for at in range(0, len(curve), step)
        ]
        worst = min(points, key=lambda point: point["score"])["time"]
        explanation = {"frames": len(video), "least_fluent_at": worst, "curve": points}
        return Assessment(float(curve.mean()), explanation)


def build(config: Config) -> FluNet:
    return FluNet(config)
