"""A policy's distributions at the places where it chose a token, and nowhere else."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from models_eval.core.vlm.tree import Tree
from models_eval.core.vlm.writer import Allowed, Answer, Writer

# One tensor of log-probabilities for words and one for the digits of scores, if each occurs.
Distributions = list[Tensor]


class Choices:
    """Per-token figures come as (answers, longest), with `mask` false on the padding."""

    def __init__(self, writer: Writer, answers: Sequence[Answer]) -> None:
        self.writer, self.answers = writer, answers
        self.rows = sorted({answer.row for answer in answers})
        # Answers that agree so far share a place: (answer, tokens before the choice, allowed).
        places: dict[tuple[int, ...], tuple[int, int, Allowed]] = {}
        made = []
        for number, answer in enumerate(answers):
            path = self._prefixes(answer)
            for turn, (length, allowed) in enumerate(answer.choices.items()):
                places.setdefault(path[length], (number, length, allowed))
                made.append((number, turn, path[length], answer.tokens[length]))
        device = writer.backbone.device
        shape = (len(answers), max(len(answer.choices) for answer in answers))
        self.mask = torch.zeros(shape, dtype=torch.bool, device=device)
        self._kinds = []
        for is_word in (True, False):
            keys = [key for key, place in places.items() if (place[2] is None) == is_word]
            if order := {key: index for index, key in enumerate(keys)}:
                picks = [
                    (number, turn, order[key], token if is_word else writer.alphabet.index(token))
                    for number, turn, key, token in made
                    if key in order
                ]
                numbers, turns, at, tokens = torch.tensor(picks, device=device).T
                self.mask[numbers, turns] = True
                self._kinds.append(([places[key] for key in keys], (numbers, turns), at, tokens))

    def _prefixes(self, answer: Answer) -> list[tuple[int, ...]]:
        return [(answer.row, *answer.tokens[:length]) for length in range(len(answer.tokens))]

    def plant(self, tree: Tree) -> list[list[int]]:
        """Each answer's nodes in `tree`, up to its last choice. Missing ones are added."""
        return [tree.follow(a.row, a.tokens[: max(a.choices)]) for a in self.answers]

    def distributions(self, tree: Tree, hidden: Tensor) -> Distributions:
        """`hidden` is `tree.replay(self.rows)`."""
        paths = self.plant(tree)
        result = []
        for places, *_ in self._kinds:
            rows = [self.rows.index(self.answers[number].row) for number, _, _ in places]
            nodes = [paths[number][length] for number, length, _ in places]
            result.append(self.writer.log_probs(hidden[rows, nodes], [p[2] for p in places]))
        return result

    def chosen(self, distributions: Distributions) -> Tensor:
        """The log-probability of each token that was chosen."""
        result = torch.zeros(self.mask.shape, device=self.mask.device)
        for log_probs, (_, where, at, tokens) in zip(distributions, self._kinds, strict=True):
            result = result.index_put(where, log_probs[at, tokens])
        return result

    def measure(self, figure: Callable[..., Tensor], *distributions: Distributions) -> Tensor:
        """A figure of whole distributions, such as their entropy, at each choice."""
        result = torch.zeros(self.mask.shape, device=self.mask.device)
        for (_, where, at, _), *log_probs in zip(self._kinds, *distributions, strict=True):
            result = result.index_put(where, figure(*log_probs)[at])
        return result
