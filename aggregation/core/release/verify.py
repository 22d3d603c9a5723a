"""Check a release's folder against its sums, and its scores against its votes."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aggregation.core.release.contents import FORMAT
from aggregation.core.release.sums import SUMS, files_in, read_sums, sha256_of
from common.refusal import Refusal
from common.tables import Column, read_table
from common.tables.columns import quoted

# Another machine's arithmetic differs in the last digits.
TOLERANCE = 1e-6
CHECKED = ("score", "ci_low", "ci_high", "n")
OPTIONAL = ("unpooled_score", "dmos", "dmos_ci_low", "dmos_ci_high")
STIMULI = [
    *(Column(name) for name in ("stimulus", "content", "split")),
    Column("condition", blanks=True),
    *(Column(name, kind="number", blanks=True) for name in CHECKED),
    *(Column(name, kind="number", blanks=True, optional=True) for name in OPTIONAL),
]


@dataclass
class Verdict:
    """`recomputed` is None for a release with no votes."""

    files: int
    problems: list[str] = field(default_factory=list)
    recomputed: int | None = None
    withheld: int = 0
    simulated: bool = False


def verify(folder: Path) -> Verdict:
    if not (folder / SUMS).is_file():
        raise Refusal(f"{folder} has no {SUMS}, so it is not a release. Give a release's folder.")
    sums = read_sums(folder / SUMS)
    verdict = Verdict(len(sums), _file_problems(folder, sums))
    if verdict.problems:
        return verdict
    manifest = read_manifest(folder)
    stimuli = read_table(folder / "stimuli.csv", STIMULI)
    splits = stimuli.groupby("content")["split"].nunique()
    verdict.problems += [f"{quoted(name)} is in two splits." for name in splits.index[splits > 1]]
    hidden = (stimuli["split"] == "test") & bool(manifest.get("withheld"))
    verdict.withheld, verdict.simulated = int(hidden.sum()), bool(manifest.get("simulated"))
    if stimuli["score"][hidden].notna().any():
        verdict.problems.append("The test labels are said to be withheld, but some are there.")
    if "recipe" in manifest:
        verdict.problems += _score_problems(folder, manifest, stimuli[~hidden])
        verdict.recomputed = int((~hidden).sum())
    return verdict


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = dict(json.loads((folder / "release.json").read_bytes()))
        version = int(manifest["format"])
    except (ValueError, TypeError, KeyError) as error:
        raise Refusal("release.json is damaged. Copy the release again.") from error
    if version > FORMAT:
        raise Refusal(f"The release has format {version}, from a later version. Upgrade Nitjury.")
    return manifest


def _file_problems(folder: Path, sums: dict[str, str]) -> list[str]:
    # Hidden files are those of file managers and of git.
    present = {name for name in files_in(folder) if "/." not in f"/{name}"} - {SUMS}
    problems = []
    for name in sorted(present | {*sums, "release.json", "stimuli.csv"}):
        if name not in present:
            problems.append(f"{quoted(name)} is missing.")
        elif name not in sums:
            problems.append(f"{quoted(name)} is not listed in {SUMS}.")
        elif sha256_of(folder / name) != sums[name]:
            problems.append(f"{quoted(name)} does not match its checksum.")
    return problems


def _score_problems(folder: Path, manifest: dict[str, Any], stated: pd.DataFrame) -> list[str]:
    from aggregation.core.scaling import Recipe, scale_votes

    try:
        recipe = Recipe(**manifest["recipe"])
    except TypeError as error:
        raise Refusal("The recipe in release.json is damaged. Copy the release again.") from error
    names = ["rater", "content"]
    names += (
        ["condition_a", "condition_b", "winner"] if recipe.paired else ["stimulus", "condition"]
    )
    columns = [Column(name, kind="category", optional=True, blanks=True) for name in names]
    file = "comparisons.csv" if recipe.paired else "ratings.csv"
    votes = read_table(folder / file, [*columns, Column("score", kind="number", optional=True)])
    found = scale_votes(votes, recipe).stimuli.astype({"stimulus": "str"})
    both = stated.merge(found, "outer", on="stimulus", suffixes=("", " again"), indicator=True)
    lone = both["_merge"] != "both"
    problems = [
        f"{quoted(name)} is in only one of stimuli.csv and {file}."
        for name in both["stimulus"][lone]
    ]
    for column in (name for name in (*CHECKED, *OPTIONAL) if f"{name} again" in both):
        rows = both.loc[~lone, ["stimulus", column, f"{column} again"]]
        given, again = (
            rows.iloc[:, 1:].astype(float).replace([np.inf, -np.inf], np.nan).T.to_numpy()
        )
        wrong = ~np.isclose(given, again, TOLERANCE, TOLERANCE, equal_nan=True)
        problems += [
            f"{quoted(name)} has the {column} {one:.7g}, but its votes give {other:.7g}."
            for name, one, other in rows[wrong].itertuples(index=False)
        ]
    return problems
