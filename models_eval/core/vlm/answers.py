"""The form `<think>...</think><answer>score</answer>`, and reading a score from it."""

import re
from typing import NamedTuple

_FORM = re.compile(
    r"\s*<think>((?:(?!</?think>|</?answer>).)*)</think>\s*"
    r"<answer>\s*([-+]?[0-9]+(?:\.[0-9]+)?)\s*</answer>\s*",
    re.DOTALL,
)


class Scale(NamedTuple):
    low: int
    high: int
    digits: int = 1  # Guided scores are padded with zeros, so that the first digit ranks them.

    def numerals(self) -> dict[str, int]:
        return {f"{value:0{self.digits}}": value for value in range(self.low, self.high + 1)}


class Verdict(NamedTuple):
    text: str
    score: float | None  # None: the answer is malformed
    reasoning: str


def parse(text: str, scale: Scale) -> Verdict:
    """An answer in any other form, or with a score off the scale, has no score."""
    match = _FORM.fullmatch(text)
    if match and scale.low <= float(match[2]) <= scale.high:
        return Verdict(text, float(match[2]), match[1].strip())
    return Verdict(text, None, "")
