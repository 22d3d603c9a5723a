"""Sampling a backbone's answers, freely or with the tags written for it."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from models_eval.core.vlm.answers import Scale, Verdict, parse
from models_eval.core.vlm.backbone import Backbone, Prompt
from models_eval.core.vlm.settings import AnswerSettings
from models_eval.core.vlm.tree import Tree

# Finite, so that a barred token adds 0 and not NaN to an entropy.
_BARRED = -1e9

# The tokens of a score that may come next, or None for any word.
Allowed = tuple[int, ...] | None


@dataclass
class Answer:
    row: int
    tokens: list[int] = field(default_factory=list)
    # The places where the model chose the token. The others were written for it.
    choices: dict[int, Allowed] = field(default_factory=dict)


Script = Callable[[Answer], Generator[Allowed, None, None]]


class Writer:
    def __init__(self, backbone: Backbone, settings: AnswerSettings, scale: Scale) -> None:
        self.backbone, self.settings, self.scale = backbone, settings, scale
        encode = backbone.encode
        self._end_of_turn = encode(backbone.family.end_of_turn)[0]
        self._opening = encode("<think>") + encode(settings.lead_in)
        self._middle, self._closing = encode("</think><answer>"), encode("</answer>")
        self._values = {
            (*(token for sign in numeral for token in encode(sign)), self._closing[0]): value
            for numeral, value in scale.numerals().items()
        }
        following: dict[tuple[int, ...], set[int]] = {}
        for spelling in self._values:
            for length, token in enumerate(spelling):
                following.setdefault(spelling[:length], set()).add(token)
        self._following = {prefix: tuple(sorted(tokens)) for prefix, tokens in following.items()}
        self.alphabet = sorted(set().union(*following.values()))

    @torch.no_grad()
    def sample(
        self, prompts: Sequence[Prompt], group: int, copies: int = 1
    ) -> tuple[Tree, list[Answer]]:
        """`group` answers to each prompt in turn. With `copies`, so many rows hold each prompt."""
        alike = group if self.settings.guided and self.settings.one_reasoning else 1

        def draw(is_word: bool) -> Tensor:
            size = alike if is_word else 1
            return torch.rand(len(prompts) * group // size).repeat_interleave(size)

        rows = [prompt for prompt in prompts for _ in range(copies)]
        script = self._guided if self.settings.guided else self._free
        return self._write(rows, group // copies, script, draw)

    @torch.no_grad()
    def say(self, prompts: Sequence[Prompt]) -> list[str]:
        """The likeliest free reply to each prompt."""
        return [self.text(answer) for answer in self._write(prompts, 1, self._free)[1]]

    @torch.no_grad()
    def judge(
        self, prompts: Sequence[Prompt], calibrate: Callable[[float], float] = float
    ) -> list[Verdict]:
        """The likeliest answer. A guided one gives its expected score, which ranks better."""
        if not self.settings.guided:
            return [parse(text, self.scale) for text in self.say(prompts)]
        tree, answers = self._write(prompts, 1, self._reasoning)
        forks = [prefix for prefix, tokens in self._following.items() if len(tokens) > 1]
        nodes = [
            [tree.follow(answer.row, [*answer.tokens, *fork])[-1] for fork in forks]
            for answer in answers
        ]
        tree.advance()
        verdicts = []
        for answer in answers:
            hidden = torch.stack([tree.latest(answer.row, node) for node in nodes[answer.row]])
            chances = self.log_probs(hidden, [self._following[fork] for fork in forks]).exp()
            score = self._expectation(dict(zip(forks, chances.tolist(), strict=True)))
            score = min(max(calibrate(score), self.scale.low), self.scale.high)
            verdicts.append(parse(f"{self.text(answer)}{score:.3f}</answer>", self.scale))
        return verdicts

    def text(self, answer: Answer) -> str:
        tokens = [token for token in answer.tokens if token != self._end_of_turn]
        return self.backbone.tokenizer.decode(tokens)

    def read(self, answer: Answer) -> Verdict:
        return parse(self.text(answer), self.scale)

    def log_probs(self, hidden: Tensor, allowed: Sequence[Allowed]) -> Tensor:
        """Over the vocabulary if any word is allowed, else over `alphabet`. Do not mix the two."""
        if allowed[0] is None:
            logits = self.backbone.logits(hidden)
            if self.settings.guided:
                logits = logits + self._outside_reasoning.to(hidden.device)
        else:
            alphabet = torch.tensor(self.alphabet, device=hidden.device)
            bars = [
                [0 if t in (each or ()) else _BARRED for t in self.alphabet] for each in allowed
            ]
            logits = self.backbone.logits(hidden, alphabet) + hidden.new_tensor(bars)
        return (logits / self.settings.temperature).log_softmax(-1)

    @cached_property
    def _outside_reasoning(self) -> Tensor:
        """Bars the tokens that could break the form: special ones, new lines and tags."""
        tokenizer = self.backbone.tokenizer
        special = {i for i, token in tokenizer.added_tokens_decoder.items() if token.special}
        texts = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
        words = [i for i, text in enumerate(texts) if i not in special and not {*"<\n"} & {*text}]
        bars = torch.full((self.backbone.model.lm_head.out_features,), _BARRED)
        bars[words] = 0
        return bars

    def _expectation(self, chances: dict[tuple[int, ...], list[float]]) -> float:
        total = 0.0
        for spelling, value in self._values.items():
            chance = 1.0
            for length, token in enumerate(spelling):
                if spelling[:length] in chances:
                    chance *= chances[spelling[:length]][self.alphabet.index(token)]
            total += chance * value
        return total

    # A script adds fixed tokens to the answer itself, and yields to have one sampled.

    def _free(self, answer: Answer) -> Generator[Allowed, None, None]:
        for _ in range(self.settings.tokens):
            yield None
            tail = self.backbone.tokenizer.decode(answer.tokens[-len("</answer>") :])
            if answer.tokens[-1] == self._end_of_turn or "</answer>" in tail:
                return

    def _reasoning(self, answer: Answer) -> Generator[Allowed, None, None]:
        answer.tokens += self._opening
        for _ in range(self.settings.tokens):
            yield None
            if self.backbone.tokenizer.decode(answer.tokens[-1:]).endswith("."):
                break
        answer.tokens += self._middle

    def _guided(self, answer: Answer) -> Generator[Allowed, None, None]:
        yield from self._reasoning(answer)
        start = len(answer.tokens)
        while allowed := self._following.get(tuple(answer.tokens[start:])):
            if len(allowed) == 1:
                answer.tokens += allowed
            else:
                yield allowed
        answer.tokens += self._closing[1:]

    def _write(
        self,
        prompts: Sequence[Prompt],
        group: int,
        script: Script,
        draw: Callable[[bool], Tensor] | None = None,
    ) -> tuple[Tree, list[Answer]]:
        """`draw` gives a uniform number for each answer. Without it, take the likeliest token."""
        tree = Tree(self.backbone, prompts)
        answers = [Answer(row) for row in range(len(prompts)) for _ in range(group)]
        scripts = {index: script(answer) for index, answer in enumerate(answers)}
        paths = [tree.follow(answer.row, []) for answer in answers]
        while True:
            waiting: dict[int, Allowed] = {}
            for index, steps in scripts.items():
                for allowed in steps:
                    waiting[index] = allowed
                    answer, path = answers[index], paths[index]
                    path += tree.follow(answer.row, answer.tokens[len(path) - 1 :], path[-1])[1:]
                    break
            if not waiting:
                return tree, answers
            tree.advance()
            for is_word in (True, False):
                if some := [i for i, allowed in waiting.items() if (allowed is None) == is_word]:
                    hidden = torch.stack([tree.latest(answers[i].row, paths[i][-1]) for i in some])
                    log_probs = self.log_probs(hidden, [waiting[i] for i in some])
                    picks = _pick(log_probs, draw(is_word)[some] if draw else None)
                    for index, pick in zip(some, picks, strict=True):
                        answer = answers[index]
                        answer.choices[len(answer.tokens)] = waiting[index]
                        answer.tokens.append(pick if is_word else self.alphabet[pick])


def _pick(log_probs: Tensor, draws: Tensor | None) -> list[int]:
    if draws is None:
        return log_probs.argmax(-1).tolist()
    totals = log_probs.exp().cumsum(-1)
    # In (0, total], so the search never lands on a token that has no chance.
    targets = (1 - draws.to(totals.device))[:, None] * totals[:, -1:]
    return torch.searchsorted(totals, targets)[:, 0].tolist()
