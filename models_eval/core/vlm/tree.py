"""Prompts and their answers as prefix trees, so that the decoder reads each shared token once.

A row holds one prompt and then every distinct continuation of it. A token attends only to its
ancestors and has its depth as its position, so it gets the same value as in a plain sequence.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache

from models_eval.core.vlm.backbone import Backbone, Prompt


class _Row:
    def __init__(self, prompt: Prompt) -> None:
        self.prompt = prompt
        self.start = self.size = len(prompt.embeddings)
        self.tokens: list[int] = []
        self.children: dict[tuple[int, int], int] = {}
        self.positions = prompt.positions.T.tolist()
        self.visible = np.tri(self.size, dtype=bool)
        self.slots: list[int] = []  # each decoded node's column in the padded cache
        self.lower: list[Tensor] = []  # what the frozen layers made of the decoded nodes
        self.latest: dict[int, Tensor] = {}

    def child(self, parent: int, token: int) -> int:
        if (parent, token) not in self.children:
            node = self.children[parent, token] = self.size
            self.size += 1
            if node == len(self.visible):
                self.visible = np.pad(self.visible, (0, node // 2 + 1))
            self.visible[node] = self.visible[parent]
            self.visible[node, node] = True
            self.tokens.append(token)
            self.positions.append([self.positions[parent][0] + 1] * 3)
        return self.children[parent, token]

    def embeddings(self, backbone: Backbone, first: int, prompt: Prompt) -> Tensor:
        written = backbone.embed(self.tokens[max(first - self.start, 0) :])
        return written if first else torch.cat([prompt.embeddings, written])


class Tree:
    def __init__(self, backbone: Backbone, prompts: Sequence[Prompt]) -> None:
        self.backbone = backbone
        self.rows = [_Row(prompt) for prompt in prompts]
        self._cache, self._columns = DynamicCache(), 0

    def follow(self, row: int, tokens: Sequence[int], node: int | None = None) -> list[int]:
        """The nodes from `node`, or from the prompt's last token, along `tokens`."""
        path = [self.rows[row].start - 1 if node is None else node]
        for token in tokens:
            path.append(self.rows[row].child(path[-1], token))
        return path

    def latest(self, row: int, node: int) -> Tensor:
        """The decoder's output at a node that the last `advance` read."""
        return self.rows[row].latest[node]

    @torch.no_grad()
    def advance(self, upper: bool = True) -> None:
        """Read the new nodes, against the cached keys and values of the older ones."""
        firsts = [len(row.slots) for row in self.rows]
        for row, first in zip(self.rows, firsts, strict=True):
            row.slots += range(self._columns, self._columns + row.size - first)
        hidden = pad_sequence(
            [
                row.embeddings(self.backbone, first, row.prompt)
                for row, first in zip(self.rows, firsts, strict=True)
            ],
            batch_first=True,
        )
        self._columns += hidden.shape[1]
        layout = self._layout(self.rows, firsts, [row.slots for row in self.rows], self._columns)
        lower = top = self.backbone.decode(hidden, self.backbone.lower, *layout, self._cache)
        if upper:
            top = self.backbone.decode(lower, self.backbone.upper, *layout, self._cache)
        for index, (row, first) in enumerate(zip(self.rows, firsts, strict=True)):
            row.lower.append(lower[index, : row.size - first])
            first_read = max(first, row.start - 1)
            outputs = top[index, first_read - first :].clone()
            row.latest = dict(zip(range(first_read, row.size), outputs, strict=False))

    def release(self) -> None:
        """Free the cache. After this the tree can only be replayed."""
        del self._cache

    def replay(self, rows: Sequence[int], prompts: Sequence[Prompt] | None = None) -> Tensor:
        """The decoder's output at every node of `rows`, with gradients.

        Only the upper layers run, on what `advance` kept. Pass `prompts` if the gradient must
        reach them: then every layer runs.
        """
        chosen = [self.rows[row] for row in rows]
        columns = [list(range(row.size)) for row in chosen]
        layout = self._layout(chosen, [0] * len(chosen), columns, max(map(len, columns)))
        if prompts is None:
            layers, inputs = self.backbone.upper, [torch.cat(row.lower) for row in chosen]
        else:
            layers = range(self.backbone.upper.stop)
            inputs = [
                row.embeddings(self.backbone, 0, prompt)
                for row, prompt in zip(chosen, prompts, strict=True)
            ]
        return self.backbone.decode(pad_sequence(inputs, batch_first=True), layers, *layout)

    def _layout(
        self, rows: list[_Row], firsts: list[int], slots: list[list[int]], columns: int
    ) -> tuple[Tensor, Tensor]:
        """Positions, and what each can see, for every row's nodes from its first on."""
        length = max(row.size - first for row, first in zip(rows, firsts, strict=True))
        positions = np.zeros((len(rows), length, 3), np.int64)
        visible = np.zeros((len(rows), length, columns), bool)
        visible[:, :, 0] = True  # Padding that saw nothing would turn into NaN.
        for index, (row, first) in enumerate(zip(rows, firsts, strict=True)):
            if count := row.size - first:
                positions[index, :count] = row.positions[first:]
                visible[index][:count, slots[index]] = row.visible[first : row.size, : row.size]
        device = self.backbone.device
        return torch.from_numpy(positions).permute(2, 0, 1).to(device), torch.from_numpy(
            visible
        ).to(device)
