"""The labels that predictions are measured against."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from common.refusal import Refusal

if TYPE_CHECKING:
    import pandas as pd

FEWEST = 3
RELATIVE_UNITS = ("JOD", "CMOS")
Z_95 = 1.96


@dataclass(frozen=True)
class Labels:
    """`errors` are standard errors. With `within`, scores compare only inside a source."""

    names: np.ndarray
    scores: np.ndarray
    contents: np.ndarray
    errors: np.ndarray | None = None
    slices: dict[str, np.ndarray] = field(default_factory=dict)
    within: bool = False

    @classmethod
    def of(cls, table: "pd.DataFrame", slices: list[str], within: bool) -> "Labels":
        """From a release's columns. Sorted by name, so that row order changes no interval."""
        table = table.sort_values("stimulus")
        errors = table.get("se")
        if errors is None and {"ci_low", "ci_high"} <= set(table):
            errors = (table["ci_high"] - table["ci_low"]) / (2 * Z_95)
        known = None if errors is None else errors.to_numpy(float, na_value=np.nan)
        return cls(
            names=table["stimulus"].to_numpy(object),
            scores=table["score"].to_numpy(float),
            contents=table["content"].to_numpy(object),
            errors=known if known is not None and np.isfinite(known).any() else None,
            slices={key: table[key].astype("string").fillna("").to_numpy(object) for key in slices},
            within=within,
        )

    def __len__(self) -> int:
        return len(self.names)

    def where(self, chosen: np.ndarray) -> "Labels":
        return Labels(
            self.names[chosen],
            self.scores[chosen],
            self.contents[chosen],
            None if self.errors is None else self.errors[chosen],
            {key: values[chosen] for key, values in self.slices.items()},
            self.within,
        )

    @cached_property
    def sources(self) -> np.ndarray:
        """Each clip's source, numbered from 0."""
        return np.unique(self.contents, return_inverse=True)[1]

    @property
    def source_count(self) -> int:
        return int(self.sources.max()) + 1

    @cached_property
    def groups(self) -> list[np.ndarray]:
        """The sets of clips whose scores can be compared, where those scores differ."""
        sets = [np.arange(len(self))]
        if self.within:
            order = np.argsort(self.sources, kind="stable")
            sets = np.split(order, np.bincount(self.sources).cumsum()[:-1])
        return [rows for rows in sets if len(rows) > 1 and np.ptp(self.scores[rows]) > 0]

    def comparable(self, values: np.ndarray) -> np.ndarray:
        """Values as they are or, with `within`, less their source's mean."""
        if not self.within:
            return values
        # From the source's first value, so that equal values come out as exactly 0.
        values = values - values[np.unique(self.sources, return_index=True)[1]][self.sources]
        return (
            values - (np.bincount(self.sources, values) / np.bincount(self.sources))[self.sources]
        )

    def check(self) -> None:
        if len(self) < FEWEST:
            raise Refusal(
                f"Only {len(self)} clips can be compared, and a correlation needs {FEWEST}. "
                "Add labelled clips."
            )
        if not self.groups:
            where = " within any source" if self.within else ""
            raise Refusal(f"The labels do not vary{where}, so they rank nothing. Check the labels.")


def is_relative(manifest: dict[str, Any]) -> bool:
    return manifest.get("task") == "grading" or manifest.get("unit") in RELATIVE_UNITS
