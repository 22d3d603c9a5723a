"""The HDR encoder, SigLIP-2's vision tower on float frames, and its projector."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoTokenizer, SiglipModel, SiglipVisionModel

from common.refusal import Refusal
from models_eval.core.hdr_q.config import EncoderSettings
from models_eval.core.hdr_q.frames import STOPS
from models_eval.core.vlm import hub, miniature
from models_eval.core.vlm.backbone import as_pictures
from models_eval.core.vlm.families import SplitTower
from models_eval.core.vlm.features import cached
from models_eval.core.vlm.precision import computing, keep_input_exact, trainable


class HdrEncoder(nn.Module):
    def __init__(self, settings: EncoderSettings, dtype: torch.dtype) -> None:
        super().__init__()
        self.settings, self.dtype = settings, dtype
        self.tower = self._load(SiglipVisionModel)
        keep_input_exact(self.tower)
        self.split = SplitTower(self.tower, self._embed, settings.layers)
        weights = [*self.split.weights(), *self.tower.head.parameters()]
        self.weights = trainable(list(dict.fromkeys(weights)))
        self.exposures = len(STOPS) if settings.input == "exposures" else 1
        self.width = self.exposures * self.tower.config.hidden_size

    def _load(self, kind: Any) -> Any:
        name = self.settings.name
        if name.startswith(hub.RANDOM):
            model = miniature.random_model("siglip", self.dtype)
            return model if kind is SiglipModel else model.vision_model
        if hub.load(AutoConfig, name).model_type != "siglip":
            raise Refusal(f"{name} cannot be the HDR encoder. Use a fixed-resolution SigLIP-2.")
        return hub.load_weights(kind, name, dtype=self.dtype)

    def _embed(self, pixels: Tensor) -> Tensor:
        return self.tower.embeddings(pixels, interpolate_pos_encoding=True)

    def _patches(self, pixels: Tensor, cache: Path | None) -> Tensor:
        device = self.tower.device
        identity = f"{self.settings.name} {self.dtype} {self.settings.layers}"
        with computing(device, self.dtype):
            trunk = cached(cache, identity, lambda p: self.split.trunk(p.to(device)), pixels)
            return self.split.top(trunk.to(device))

    def embedding(self, pixels: Tensor, cache: Path | None) -> Tensor:
        """One vector for each frame, in the space of the captions."""
        patches = self._patches(pixels, cache)
        with computing(self.tower.device, self.dtype):
            return self.tower.head(patches).float().unflatten(0, (-1, self.exposures)).mean(1)

    def pictures(self, pixels: Tensor, cache: Path | None) -> Tensor:
        """Grids of patch features, with a patch's exposures side by side."""
        patches = self._patches(pixels, cache).float().unflatten(0, (-1, self.exposures))
        return as_pictures(patches.transpose(1, 2).flatten(2), self.settings.pooled_side)

    @torch.no_grad()
    def read_captions(self, captions: list[str]) -> tuple[Tensor, float, float]:
        """The frozen text tower's embeddings, with SigLIP's own scale and bias."""
        name, device = self.settings.name, self.tower.device
        model = self._load(SiglipModel).to(device)
        random = name.startswith(hub.RANDOM)
        tokenizer = miniature.byte_tokenizer() if random else hub.load(AutoTokenizer, name)
        # SigLIP-2 was trained on lower-case text, padded to its full length.
        tokens = tokenizer(
            [caption.lower() for caption in captions],
            padding="max_length",
            max_length=model.config.text_config.max_position_embeddings,
            truncation=True,
            return_tensors="pt",
        ).input_ids.to(device)
        embeddings = torch.cat([model.text_model(part).pooler_output for part in tokens.split(64)])
        return embeddings.float(), model.logit_scale.float().exp().item(), model.logit_bias.item()
