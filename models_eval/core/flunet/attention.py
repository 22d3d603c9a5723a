"""Temporal permuted self-attention (T-PSA) in shifted windows.

Keys and values have 1/compression of the channels. Folding that many consecutive frames into one
key restores the channels and divides the number of keys. A compression of 1 is plain attention.

Swin rolls the tokens and masks the pairs that the roll brought together. Here the windows at the
edges are simply smaller, which gives the same result with no mask, padding or wasted work.
"""

import math
from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

Size = tuple[int, ...]
# To learn a bias, the CPU's kernel holds several copies of all the logits that it is given.
LOGITS_AT_ONCE = 4_000_000


class WindowAttention(nn.Module):
    def __init__(
        self, channels: int, heads: int, window: Size, compression: int, *, shifted: bool
    ) -> None:
        super().__init__()
        self.heads, self.window, self.compression = heads, window, compression
        self.shifted = shifted
        self.query = nn.Linear(channels, channels)
        self.key_value = nn.Linear(channels, 2 * channels // compression)
        self.output = nn.Linear(channels, channels)
        # By the offset from a key's first frame to the query, in time, height and width.
        self.position_bias = nn.Parameter(torch.empty(heads, *(2 * side - 1 for side in window)))
        nn.init.trunc_normal_(self.position_bias, std=0.02)

    def forward(self, tokens: Tensor) -> Tensor:
        """(batch, time, height, width, channels) to the same."""
        batch, time, height, width, _ = shape_of(tokens)
        fold = self.compression
        # Each head gets a part of every folded frame, so that none is blind to some frames.
        folded = self.key_value(tokens).view(
            batch, time // fold, fold, height, width, 2 * self.heads, -1
        )
        keys_values = folded.movedim(2, -2).flatten(-3)
        return self.output(self._attend(self.query(tokens), keys_values, ()))

    def _attend(self, queries: Tensor, keys_values: Tensor, window: Size) -> Tensor:
        """Cut one more axis into runs of equal windows, until `window` has all three sides."""
        axis = len(window)
        if axis == 3:
            return self._attend_in_equal_windows(queries, keys_values, window)
        runs = window_runs(shape_of(queries)[axis + 1], self.window[axis], shifted=self.shifted)
        if len(runs) == 1:
            return self._attend(queries, keys_values, (*window, runs[0][1]))
        fold = 1 if axis else self.compression
        parts = zip(
            queries.split([length for length, _ in runs], axis + 1),
            keys_values.split([length // fold for length, _ in runs], axis + 1),
            [(*window, side) for _, side in runs],
            strict=True,
        )
        return torch.cat([self._attend(*part) for part in parts], axis + 1)

    def _attend_in_equal_windows(
        self, queries: Tensor, keys_values: Tensor, window: Size
    ) -> Tensor:
        key_window = (window[0] // self.compression, *window[1:])
        keys, values = _in_windows(keys_values, key_window, 2 * self.heads).chunk(2, 1)
        offsets = _offsets(window, self.window, self.compression, queries.device)
        bias = self.position_bias.flatten(1).index_select(1, offsets.flatten())
        bias = bias.view(1, self.heads, *shape_of(offsets)).to(queries.dtype)
        in_groups = bias.requires_grad and not bias.is_cuda
        at_once = max(LOGITS_AT_ONCE // bias.numel(), 1) if in_groups else len(keys)
        inputs = _in_windows(queries, window, self.heads), keys, values
        groups = zip(*(tensor.split(at_once) for tensor in inputs), strict=True)
        attended = torch.cat([scaled_dot_product_attention(*group, bias) for group in groups])
        counts = [size // side for size, side in zip(shape_of(queries)[1:4], window, strict=True)]
        attended = attended.reshape(len(queries), *counts, self.heads, *window, -1)
        return attended.permute(0, 1, 5, 2, 6, 3, 7, 4, 8).reshape(shape_of(queries))


def window_runs(size: int, side: int, *, shifted: bool) -> list[tuple[int, int]]:
    """An axis as runs of equal windows: each run's length, and its windows' side."""
    first = side // 2 if shifted and size > side else 0
    last = (size - first) % side
    runs = [(first, first), (size - first - last, side), (last, last)]
    return [run for run in runs if run[0]]


def _in_windows(tokens: Tensor, window: Size, heads: int) -> Tensor:
    """To (windows, heads, tokens in a window, channels of a head)."""
    sizes = zip(shape_of(tokens)[1:4], window, strict=True)
    cuts = [number for size, side in sizes for number in (size // side, side)]
    windows = tokens.reshape(len(tokens), *cuts, heads, -1).permute(0, 1, 3, 5, 7, 2, 4, 6, 8)
    return windows.reshape(-1, heads, math.prod(window), shape_of(windows)[-1])


@lru_cache(maxsize=256)
def _offsets(window: Size, full: Size, compression: int, device: torch.device) -> Tensor:
    """Each pair of query and key's place in the flattened bias of a `full` window."""
    strides = torch.tensor([(2 * full[1] - 1) * (2 * full[2] - 1), 2 * full[2] - 1, 1])
    places = torch.cartesian_prod(*map(torch.arange, window))
    queries = (places + torch.tensor(full) - 1) @ strides
    keys = places[places[:, 0] % compression == 0] @ strides
    return (queries[:, None] - keys).to(device)


def shape_of(tensor: Tensor) -> Size:
    """As plain numbers. Tracing would otherwise put each sum on them into the ONNX graph."""
    return tuple(map(int, tensor.shape))
