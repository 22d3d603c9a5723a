"""Pair predictions with labelled clips by name, and name whatever does not pair."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from common.refusal import Refusal
from common.tables.columns import quoted

EXTENSION = re.compile(r"\.(mp4|m4v|mov|mkv|webm|avi|y4m|yuv|ts)$", re.IGNORECASE)
NAMES_SHOWN = 5
FOLDERS_COMPARED = 8
# Larger values would overflow when subtracted or summed.
LARGEST = 1e300

Rows = Iterable[tuple[str, float | None]]


@dataclass(frozen=True)
class Matched:
    """`values` follows the wanted names, with NaN where a prediction is missing or not finite."""

    values: np.ndarray
    missing: list[str]
    non_finite: list[str]
    unknown: list[str]

    def problems(self) -> list[str]:
        kinds = {
            "No prediction for": self.missing,
            "No finite number for": self.non_finite,
            "No label for": self.unknown,
        }
        return [f"{kind} {listed(names)}." for kind, names in kinds.items() if names]

    def check_complete(self, remedy: str) -> None:
        if self.missing or self.non_finite:
            raise Refusal(" ".join([*self.problems(), remedy]))


def match(
    rows: Rows,
    wanted: Sequence[str],
    others: Collection[str] = (),
    paths: Mapping[str, str] | None = None,
) -> Matched:
    """`others` are known clips that need no prediction. `paths` maps clips' files to names."""
    finder = _Finder({name: name for name in [*wanted, *others]}, paths or {})
    found = [(finder.find(name), name, value) for name, value in rows]
    times = Counter(clip or name for clip, name, _ in found)
    if repeated := [name for name, count in times.items() if count > 1]:
        raise Refusal(f"Repeated predictions for {listed(repeated)}. Keep one row for each clip.")
    given = {clip: math.nan if value is None else value for clip, _, value in found if clip}
    values = np.array([given.get(name, math.nan) for name in wanted], float)
    values[np.abs(values) > LARGEST] = math.nan
    lacking = [wanted[place] for place in np.flatnonzero(np.isnan(values)).tolist()]
    return Matched(
        values,
        missing=[name for name in lacking if name not in given],
        non_finite=[name for name in lacking if name in given],
        unknown=[name for clip, name, _ in found if not clip],
    )


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    shown = ", ".join(map(quoted, names[:NAMES_SHOWN]))
    return f"{len(names):,} clip{'s' * (len(names) != 1)}: {shown}{more}"


class _Finder:
    """A name may add or lack leading folders and a video extension, if one clip alone fits."""

    def __init__(self, names: dict[str, str], paths: Mapping[str, str]) -> None:
        self.exact = {**paths, **names}
        self.whole: dict[str, set[str]] = {}
        self.ends: dict[str, set[str]] = {}

    def find(self, name: str) -> str | None:
        if name in self.exact:
            return self.exact[name]
        if not self.whole:
            self._index()
        ends = _ends(name)
        fits = next((self.whole[end] for end in ends if end in self.whole), None)
        fits = fits or self.ends.get(ends[0], set())
        return next(iter(fits)) if len(fits) == 1 else None

    def _index(self) -> None:
        for spelling, clip in self.exact.items():
            ends = _ends(spelling)
            self.whole.setdefault(ends[0], set()).add(clip)
            for end in ends[1:]:
                self.ends.setdefault(end, set()).add(clip)


def _ends(name: str) -> list[str]:
    parts = EXTENSION.sub("", name).replace("\\", "/").rsplit("/", FOLDERS_COMPARED)
    return ["/".join(parts[start:]) for start in range(len(parts))]
