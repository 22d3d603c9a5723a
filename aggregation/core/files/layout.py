import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from common.refusal import Refusal
from common.tables import Column
from common.tables.table import quoted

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

    @classmethod
    def from_options(
        cls, options: Mapping[str, Any], low: float | None, high: float | None
    ) -> "Layout":
        """From options named like rater_column, and the scale's ends, which may both be absent."""
        headers = {key.removesuffix("_column"): header for key, header in options.items()}
        if low is None and high is None:
            return cls(**headers)
        if low is None or high is None or not -math.inf < low < high < math.inf:
            raise Refusal("Give both ends of the scale, the low end first, or neither.")
        return cls(**headers, scale=(low, high))


@dataclass(frozen=True)
class VoteFile:
    """A long table of ratings or of comparisons, and the stimuli that the file calls references."""

    votes: pd.DataFrame
    references: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def paired(self) -> bool:
        return "condition_a" in self.votes

    @property
    def protocol(self) -> str:
        return "pair" if "winner" in self.votes else "ccr" if self.paired else "acr"

    def with_spelling_checked(self) -> "VoteFile":
        """Warn of names that look like one name typed twice. Ids may differ so, and are kept."""
        warnings = []
        for kind in ("rater", "stimulus", "content", "condition"):
            if found := [self.votes[c] for c in self.votes.columns if c.startswith(kind)]:
                names = pd.concat(map(_distinct, found)).drop_duplicates()
                plain = names if names.str.isascii().all() else names.str.normalize("NFKC")
                plain = plain.str.lower().str.rstrip(".,;")
                if (twins := plain.duplicated().to_numpy()).any():
                    one, other, *_ = names[(plain == plain[twins].iloc[0]).to_numpy()]
                    warnings.append(
                        f"{quoted(one)} and {quoted(other)} count as different, in the column "
                        f"{kind}. If they are one, spell them alike."
                    )
        return replace(self, warnings=[*self.warnings, *warnings])

    def hidden_references(self, named: str | None) -> list[str] | None:
        """The stimuli whose condition is `named` or, without conditions, whose name holds it."""
        if not named:
            return self.references or None
        clips = self.votes.drop_duplicates("stimulus")
        names = clips["stimulus"].astype(str)
        if "condition" in clips:
            found = names[clips["condition"] == named]
        else:
            found = names[names.str.contains(named, regex=False)]
        if found.empty:
            raise Refusal(f"No clip has the condition {quoted(named)}. Check its spelling.")
        return found.tolist()


def _distinct(column: pd.Series) -> pd.Series:
    return column.astype("category").cat.categories.to_series().astype(str)
