"""A pretrained vision-language model with LoRA on its decoder's top layers."""

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint
from transformers import AutoConfig, AutoModelForImageTextToText, AutoTokenizer

from common.refusal import Refusal
from models_eval.core.vlm import hub, miniature
from models_eval.core.vlm.families import FAMILIES, SmolVlm
from models_eval.core.vlm.precision import compute_type, computing, keep_input_exact, trainable
from models_eval.core.vlm.settings import BackboneSettings


class Prompt(NamedTuple):
    embeddings: Tensor  # (tokens, width)
    positions: np.ndarray  # (3, tokens): time, row and column, which are equal for text


class Backbone(nn.Module):
    def __init__(self, settings: BackboneSettings, tower_layers: int | None = 0) -> None:
        """`tower_layers` is how many of the vision tower's top blocks may train; None is all."""
        super().__init__()
        self.settings, self.dtype = settings, compute_type(settings.precision)
        self.model, self.tokenizer = _load(settings.name, self.dtype)
        keep_input_exact(self.model.eval())
        family = FAMILIES[self.model.config.model_type]
        if settings.tower_depth:
            if family is not SmolVlm:
                raise Refusal(f"The tower of {settings.name} cannot be cut. Set tower_depth=none.")
            del self.model.model.vision_model.encoder.layers[settings.tower_depth :]
        self.family = family(self.model, tower_layers)
        if settings.frame_size % self.family.stride:
            raise Refusal(
                f"{settings.name} cannot read frames of {settings.frame_size} pixels. "
                f"Make frame_size a multiple of {self.family.stride}."
            )
        self.identity = f"{settings.name} {self.dtype} {tower_layers}"
        self.identity += f" of {settings.tower_depth}" if settings.tower_depth else ""
        depth = len(self.family.decoder.layers)
        self.split = max(depth - (settings.layers or depth), 0)
        self.lower, self.upper = range(self.split), range(self.split, depth)
        lora = LoraConfig(
            r=settings.lora_rank,
            lora_alpha=settings.lora_alpha,
            target_modules=rf"layers\.({'|'.join(map(str, self.upper))})\..*_proj",
        )
        inject_adapter_in_model(lora, self.family.decoder)
        self._adapters = [part for part in self.modules() if isinstance(part, LoraLayer)]
        self.lora = trainable([w for name, w in self.named_parameters() if "lora_" in name])
        self._encoded: dict[str, list[int]] = {}

    @property
    def device(self) -> torch.device:
        return self.model.lm_head.weight.device

    @property
    def width(self) -> int:
        return self.model.lm_head.in_features

    def train(self, mode: bool = True) -> "Backbone":
        """Never with dropout: an answer is scored by the same policy that wrote it."""
        return super().train(False)

    def computing(self) -> AbstractContextManager:
        return computing(self.device, self.dtype)

    def decoder_weights(self) -> list[nn.Parameter]:
        """The decoder's own trainable weights: its top layers, or all of it."""
        decoder = self.family.decoder
        parts = [decoder.layers[self.split :], decoder.norm]
        if self.settings.layers is None:
            parts = [decoder, self.model.lm_head]
        named = nn.ModuleList(parts).named_parameters()
        return [weight for name, weight in named if "lora_" not in name]

    @contextmanager
    def as_reference(self) -> Iterator[None]:
        """The policy as it was before reinforcement learning: without LoRA."""
        training = [weight.requires_grad for weight in self.lora]
        for adapter in self._adapters:
            adapter.enable_adapters(False)
        try:
            with torch.no_grad():
                yield
        finally:
            for adapter in self._adapters:
                adapter.enable_adapters(True)
            for weight, trains in zip(self.lora, training, strict=True):
                weight.requires_grad_(trains)

    @torch.no_grad()
    def trunk(self, pixels: Tensor) -> Tensor:
        with self.computing():
            return self.family.trunk(pixels.to(self.device))

    def look(self, trunk: Tensor) -> Tensor:
        """Visual tokens as (pictures, rows, columns, width)."""
        with self.computing():
            tokens = self.family.tokens(trunk.to(self.device))
        return as_pictures(tokens.float(), self.settings.pooled_side)

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False)

    def embed(self, tokens: Sequence[int]) -> Tensor:
        indices = torch.tensor(tokens, dtype=torch.long, device=self.device)
        return self.family.decoder.embed_tokens(indices).float()

    def _embed_text(self, text: str) -> Tensor:
        if text not in self._encoded:
            self._encoded[text] = self.encode(text)
        return self.embed(self._encoded[text])

    def prompt(self, *pieces: str | Tensor) -> Prompt:
        """The user's turn of a chat, from text and from what `look` gave."""
        before, after = self.family.picture_marks(self._embed_text)
        runs = []
        for piece in (self.family.opening, *pieces, self.family.closing):
            if isinstance(piece, str):
                runs.append(self._embed_text(piece))
            else:
                runs += [run for picture in piece for run in (before, picture, after)]
        start, positions = 0, []
        for run in filter(len, runs):
            if run.ndim == 3 and self.family.spatial_positions:
                offsets = np.indices((1, *run.shape[:2])).reshape(3, -1)
            else:
                offsets = np.tile(np.arange(run.shape[:-1].numel()), (3, 1))
            positions.append(start + offsets)
            start += offsets.max() + 1
        return Prompt(torch.cat([run.flatten(0, -2) for run in runs]), np.hstack(positions))

    def decode(
        self, hidden: Tensor, layers: range, positions: Tensor, visible: Tensor, cache: Any = None
    ) -> Tensor:
        """Run `layers` over (rows, tokens, width), where each token sees those in `visible`."""
        decoder = self.family.decoder
        positions = positions if self.family.spatial_positions else positions[0]
        options = {
            "attention_mask": torch.where(visible, 0.0, -torch.inf).to(self.dtype)[:, None],
            "position_embeddings": decoder.rotary_emb(hidden.to(self.dtype), positions),
            "cache": cache,
        }
        with self.computing():
            for index in layers:
                if self.settings.checkpointing and torch.is_grad_enabled():
                    hidden = checkpoint(
                        decoder.layers[index], hidden, use_reentrant=False, **options
                    )
                else:
                    hidden = decoder.layers[index](hidden, **options)
        return hidden

    def logits(self, hidden: Tensor, tokens: Tensor | None = None) -> Tensor:
        """Over the whole vocabulary, or in float32 over just `tokens`."""
        hidden = self.family.decoder.norm(hidden)
        if tokens is not None:
            with computing(self.device, torch.float32):
                return hidden @ self.model.lm_head.weight[tokens].float().T
        with self.computing():
            return self.model.lm_head(hidden).float()


def as_pictures(tokens: Tensor, pooled_side: int) -> Tensor:
    """(frames, tokens, width) as a grid for each frame, or pooled and stacked into one grid."""
    side = math.isqrt(tokens.shape[1])
    grids = tokens.unflatten(1, (side, side))
    if not pooled_side:
        return grids
    pooled = functional.adaptive_avg_pool2d(grids.permute(0, 3, 1, 2), pooled_side)
    return pooled.permute(0, 2, 3, 1).flatten(0, 1)[None]


def as_pixels(rgb: np.ndarray) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(rgb, np.float32)).permute(0, 3, 1, 2)


def _load(name: str, dtype: torch.dtype) -> tuple[Any, Any]:
    if name.startswith(hub.RANDOM):
        model = miniature.random_model(name.removeprefix(hub.RANDOM), dtype)
        _check_family(name, model.config)
        return model, miniature.byte_tokenizer()
    _check_family(name, hub.load(AutoConfig, name))
    model = hub.load_weights(
        AutoModelForImageTextToText, name, dtype=dtype, attn_implementation="sdpa"
    )
    return model, hub.load(AutoTokenizer, name)


def _check_family(name: str, config: Any) -> None:
    if config.model_type not in FAMILIES:
        raise Refusal(
            f"{name} is a {config.model_type} model. Use a SmolVLM, Qwen2.5-VL or Ovis2.5 backbone."
        )
