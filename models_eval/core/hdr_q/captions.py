"""Captions for training the HDR encoder. A model writes them, and the file says so."""

import json
from pathlib import Path

import torch
from torch import Tensor

from models_eval.core.hdr_q.config import EncoderSettings
from models_eval.core.vlm.answers import Scale
from models_eval.core.vlm.backbone import Backbone
from models_eval.core.vlm.features import cached
from models_eval.core.vlm.settings import AnswerSettings, BackboneSettings
from models_eval.core.vlm.writer import Writer

QUESTION = "Describe the scene and its light in one sentence."


class Captioner:
    """Loads its model only for a frame that has no caption in `cache`."""

    def __init__(self, settings: EncoderSettings, cache: Path, device: torch.device) -> None:
        self.settings, self.cache, self.device = settings, cache, device
        self._writer: Writer | None = None

    def caption(self, pixels: Tensor) -> str:
        identity = f"{self.settings.captioner} {self.settings.caption_tokens} {QUESTION}"
        return bytes(cached(self.cache, identity, self._write, pixels).tolist()).decode()

    def _write(self, pixels: Tensor) -> Tensor:
        if self._writer is None:
            settings = BackboneSettings(
                self.settings.captioner, frame_size=self.settings.caption_size, layers=1
            )
            answers = AnswerSettings(QUESTION, tokens=self.settings.caption_tokens)
            self._writer = Writer(Backbone(settings).to(self.device), answers, Scale(0, 0))
        backbone = self._writer.backbone
        [text] = self._writer.say(
            [backbone.prompt(backbone.look(backbone.trunk(pixels)), QUESTION)]
        )
        return torch.tensor(list(text.strip().encode()), dtype=torch.uint8)


def write_captions(folder: Path, captioner: str, captions: list[dict[str, object]]) -> None:
    record = {"origin": "model-written", "model": captioner, "captions": captions}
    (folder / "captions.json").write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
