"""What the maker of a release chooses."""

import re
from dataclasses import dataclass

from common.refusal import Refusal

NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,99}")
TASKS = ("quality", "fluency", "grading")
SPLITS = ("train", "val", "test")
LONGEST_TEXT = {"title": 200, "description": 5000, "authors": 1000, "licence": 200}


@dataclass(frozen=True)
class Options:
    """`shares` are the percentages of sources in train, val and test. `withhold` hides test labels.

    `authors` are separated by semicolons. An empty `task` is taken from the data.
    """

    title: str = ""
    description: str = ""
    authors: str = ""
    licence: str = ""
    task: str = ""
    seed: int = 0
    shares: tuple[int, int, int] = (70, 10, 20)
    withhold: bool = False
    clips: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "shares", tuple(self.shares))
        if len(self.shares) != len(SPLITS) or min(self.shares) < 0 or sum(self.shares) != 100:
            raise Refusal("The shares of train, val and test must add up to 100, like 70 10 20.")
        if self.task and self.task not in TASKS:
            raise Refusal(f"There is no task “{self.task}”. Choose one of {', '.join(TASKS)}.")
        for field, most in LONGEST_TEXT.items():
            if len(getattr(self, field)) > most:
                raise Refusal(f"Too long: the {field}. Use at most {most:,} characters.")


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise Refusal(
            "A release's name takes up to 100 lower-case letters, digits, “.”, “-” and “_”, and "
            "starts with a letter or digit. Choose another name."
        )
