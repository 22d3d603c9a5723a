"""The files of a release. The same votes give the same bytes."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from aggregation.core.scaling import LABELS, SCORE_COLUMNS, Scaled
from common.tables import write_csv

FORMAT_VERSION = 1
SUMS = "SHA256SUMS"
TRAIN_SHARE, VALIDATION_SHARE = 0.7, 0.1


def split_by_source(contents: set[str], seed: int = 0) -> dict[str, str]:
    """70/10/20. From three sources up, every split has at least one."""
    order = sorted(contents, key=lambda name: hashlib.sha256(f"{seed}:{name}".encode()).digest())
    count = len(order)
    validation = max(round(count * VALIDATION_SHARE), count >= 3)
    test = max(round(count * (1 - TRAIN_SHARE - VALIDATION_SHARE)), count >= 2)
    splits = ["test"] * test + ["val"] * validation + ["train"] * (count - test - validation)
    return dict(zip(order, splits, strict=True))


def write_release(
    folder: Path, name: str, votes: pd.DataFrame, scaled: Scaled, *, simulated: bool
) -> dict[str, Any]:
    """Write every file into an existing folder, and return the manifest."""
    contents = scaled.stimuli["content"].astype(str)
    stimuli = scaled.stimuli.assign(split=contents.map(split_by_source(set(contents))))
    first = [*LABELS, "split", *SCORE_COLUMNS]
    stimuli = stimuli[first + [column for column in stimuli if column not in first]]
    write_csv(stimuli.assign(simulated=True) if simulated else stimuli, folder / "stimuli.csv")
    write_csv(votes, folder / ("comparisons.csv" if scaled.recipe.paired else "ratings.csv"))
    manifest = {
        "format_version": FORMAT_VERSION,
        "name": name,
        "simulated": simulated,
        "unit": scaled.recipe.unit,
        "recipe": asdict(scaled.recipe),
        "sources": contents.nunique(),
        "stimuli": len(stimuli),
        "raters": len(scaled.raters),
        "votes": len(votes),
        "warnings": scaled.warnings,
    }
    (folder / "release.json").write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
    sums = [f"{_sha256(path)}  {path.name}\n" for path in sorted(folder.iterdir())]
    (folder / SUMS).write_text("".join(sums), encoding="utf-8")
    return manifest


def in_fixed_order(votes: pd.DataFrame) -> pd.DataFrame:
    """Sort by every column, so that neither the bytes nor the scores depend on the database."""
    text = votes.select_dtypes(exclude="number").astype("category")
    ordered = {
        c: text[c].cat.reorder_categories(text[c].cat.categories.sort_values()) for c in text
    }
    return votes.assign(**ordered).sort_values(list(votes), ignore_index=True)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
