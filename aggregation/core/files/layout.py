from dataclasses import dataclass, field

import pandas as pd

from common.tables import Column

RATER = Column(
    "rater",
    tuple(
        f"{word}{ending}"
        for word in (
            *("rater", "subject", "observer", "participant", "worker", "user"),
            *("assessor", "viewer", "listener", "annotator"),
        )
        for ending in ("", " id", " name")
    ),
    "category",
)
CONTENT = Column(
    "content",
    ("content name", "content id", "source", "src", "scene"),
    "category",
    optional=True,
    blanks=True,
)


@dataclass(frozen=True)
class Layout:
    """What a user says about their table: the headers of its columns, and the scale of scores."""

    rater: str | None = None
    stimulus: str | None = None
    score: str | None = None
    content: str | None = None
    condition: str | None = None
    condition_a: str | None = None
    condition_b: str | None = None
    winner: str | None = None
    scale: tuple[float, float] | None = None


@dataclass(frozen=True)
class VoteFile:
    """A long table of ratings or of comparisons, and the stimuli that the file calls references."""

    votes: pd.DataFrame
    references: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def paired(self) -> bool:
        return "winner" in self.votes
