"""FluNet as the trainer sees it."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from models_eval.core.flunet.assessment import Assessor, view_of
from models_eval.core.flunet.config import Config
from models_eval.core.flunet.network import Network
from models_eval.core.training.assessment import Assessment
from models_eval.core.training.graph import trace
from models_eval.core.training.interface import Model, Run, Stage
from models_eval.core.training.video import Video, VideoLoader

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
            change = (rgb[:, 1:] - rgb[:, :-1]).abs_().mean(-1, keepdim=True)
            # On a log scale, slow motion differs from none as much as from fast motion.
            change = change.mul_(CODES).log1p_()
            channels.append(torch.cat([change[:, :1], change], 1))
        return self.network(torch.cat(channels, -1))

    def video(self, clip: Path, loader: VideoLoader) -> Video:
        return loader.load(clip, view_of(self.config))

    def pixels(self, video: Video, frames: np.ndarray) -> Tensor:
        """The frames whose numbers are in an array of any shape."""
        rgb = torch.from_numpy(video.rgb(frames.ravel())).to(self.device)
        return rgb.unflatten(0, frames.shape)

    @torch.no_grad()
    def scores(self, rgb: np.ndarray) -> np.ndarray:
        return self(torch.from_numpy(rgb).to(self.device)[None])[0].cpu().numpy()

    @property
    def assessor(self) -> Assessor:
        return Assessor(self.config, self.scores, *self.label_scale.tolist())

    def assess(self, clip: Path, loader: VideoLoader) -> Assessment:
        return self.assessor.assess(clip, loader)

    def write_graph(self, path: Path) -> dict[str, Any]:
        config = self.config
        trace(self, {"rgb": torch.rand(1, config.frames, config.side, config.side, 3)}, path)
        return dict(zip(("offset", "slope"), self.label_scale.tolist(), strict=True))


def build(config: Config) -> FluNet:
    return FluNet(config)
