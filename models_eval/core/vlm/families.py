"""Where each family of backbones keeps its parts, and how it lays out pictures and a chat.

Pixels are (frames, 3, side, side) floats in 0..1. The families' own processors are not used,
because they round to eight bits.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn


class SplitTower:
    """A SigLIP tower as a frozen trunk, whose output can be cached, and `top` trainable blocks.

    With `top=None` everything trains, and the trunk passes the pixels through.
    """

    def __init__(self, tower: Any, embed: Callable[[Tensor], Tensor], top: int | None) -> None:
        self.tower, self.embed, self.whole = tower, embed, top is None
        self.split = 0 if top is None else max(len(tower.encoder.layers) - top, 0)

    def trunk(self, pixels: Tensor) -> Tensor:
        if self.whole:
            return pixels
        return self._through(self.embed(2 * pixels - 1), self.tower.encoder.layers[: self.split])

    def top(self, trunk: Tensor) -> Tensor:
        hidden = self.embed(2 * trunk - 1) if self.whole else trunk
        hidden = self._through(hidden, self.tower.encoder.layers[self.split :])
        return self.tower.post_layernorm(hidden)

    def weights(self) -> list[nn.Parameter]:
        if self.whole:
            return list(self.tower.parameters())
        parts = [*self.tower.encoder.layers[self.split :], self.tower.post_layernorm]
        return [weight for part in parts for weight in part.parameters()]

    @staticmethod
    def _through(hidden: Tensor, layers: Any) -> Tensor:
        for layer in layers:
            hidden = layer(hidden, None)
        return hidden


class Family:
    opening = "<|im_start|>user\n"
    closing = "<|im_end|>\n<|im_start|>assistant\n"
    end_of_turn = "<|im_end|>"
    around_picture = ("<|vision_start|>", "<|vision_end|>")
    spatial_positions = False
    stride: int  # pixels along one side of a token
    tower: Any
    projector: Any
    decoder: Any

    def __init__(self, model: Any, tower_layers: int | None) -> None:
        self.model = model

    def trunk(self, pixels: Tensor) -> Tensor:
        return pixels

    def tokens(self, trunk: Tensor) -> Tensor:
        """(frames, tokens, width), in the decoder's embedding space."""
        raise NotImplementedError

    def tower_weights(self) -> list[nn.Parameter]:
        projector = set(self.projector.parameters())
        return [weight for weight in self.tower.parameters() if weight not in projector]

    def picture_marks(self, embed: Callable[[str], Tensor]) -> tuple[Tensor, Tensor]:
        before, after = self.around_picture
        return embed(before), embed(after)


class SmolVlm(Family):
    opening = "<|im_start|>User:"
    closing = "<end_of_utterance>\nAssistant:"
    end_of_turn = "<end_of_utterance>"
    around_picture = ("<fake_token_around_image><global-img>", "<fake_token_around_image>")

    def __init__(self, model: Any, tower_layers: int | None) -> None:
        super().__init__(model, tower_layers)
        self.tower, self.projector = model.model.vision_model, model.model.connector
        self.decoder = model.model.text_model
        self.stride = self.tower.patch_size * model.config.scale_factor
        self.split = SplitTower(self.tower, self._embed, tower_layers)

    def _embed(self, pixels: Tensor) -> Tensor:
        side = pixels.shape[-1] // self.tower.patch_size
        every_patch = pixels.new_ones((len(pixels), side, side), dtype=torch.bool)
        return self.tower.embeddings(pixels, every_patch)

    def trunk(self, pixels: Tensor) -> Tensor:
        return self.split.trunk(pixels)

    def tokens(self, trunk: Tensor) -> Tensor:
        return self.projector(self.split.top(trunk))

    def tower_weights(self) -> list[nn.Parameter]:
        return self.split.weights()


class Qwen(Family):
    opening = "<|im_start|>system\nYou are a helpful assistant.<|im_end|>\n<|im_start|>user\n"
    spatial_positions = True
    mean = (0.48145466, 0.4578275, 0.40821073)
    deviation = (0.26862954, 0.26130258, 0.27577711)

    def __init__(self, model: Any, tower_layers: int | None) -> None:
        super().__init__(model, tower_layers)
        self.tower, self.projector = model.model.visual, model.model.visual.merger
        self.decoder = model.model.language_model
        self.stride = self.tower.patch_size * self.tower.spatial_merge_size

    def tokens(self, trunk: Tensor) -> Tensor:
        mean, deviation = trunk.new_tensor([self.mean, self.deviation])[:, :, None, None]
        patches, grid = _patches((trunk - mean) / deviation, self.model.config.vision_config)
        return self.tower(patches, grid_thw=grid).pooler_output.unflatten(0, (len(trunk), -1))


class Ovis(Family):
    def __init__(self, model: Any, tower_layers: int | None) -> None:
        super().__init__(model, tower_layers)
        self.tower, self.projector = model.model.vision_tower, model.model.multi_modal_projector
        self.decoder = model.model.language_model
        self.stride = self.tower.patch_size * self.tower.spatial_merge_size

    def tokens(self, trunk: Tensor) -> Tensor:
        patches, grid = _patches(2 * trunk - 1, self.model.config.vision_config)
        return torch.stack(self.model.model.get_image_features(patches, grid).pooler_output)

    def picture_marks(self, embed: Callable[[str], Tensor]) -> tuple[Tensor, Tensor]:
        marks = self.projector.get_visual_indicator_features(self.model.device).float()
        return marks[:1], marks[1:2]


def _patches(pixels: Tensor, vision: Any) -> tuple[Tensor, Tensor]:
    """Flat patches, those of one token side by side, and each frame's (time, rows, columns)."""
    patch, merge = vision.patch_size, vision.spatial_merge_size
    side = pixels.shape[-1] // patch
    blocks = pixels.reshape(len(pixels), 3, *(side // merge, merge, patch) * 2)
    patches = blocks.permute(0, 2, 5, 3, 6, 1, 4, 7).reshape(-1, 3, 1, patch * patch)
    still = patches.expand(-1, -1, vision.temporal_patch_size, -1)
    return still.flatten(1), torch.tensor([[1, side, side]] * len(pixels), device=pixels.device)


FAMILIES: dict[str, type[Family]] = {
    "idefics3": SmolVlm,
    "smolvlm": SmolVlm,
    "qwen2_5_vl": Qwen,
    "ovis2_5": Ovis,
}
