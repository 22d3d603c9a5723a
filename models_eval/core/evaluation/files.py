"""Read users' files of predictions and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from common.refusal import Refusal
from common.tables import Column, open_table
from common.tables.columns import header_key, quoted
from models_eval.core.evaluation.labels import Labels, is_relative
from models_eval.core.evaluation.matching import listed
from models_eval.core.training.data import read_manifest

NAMES = ("stimulus", "video_id", "video_name", "vid", "flickr_id", "file", "filename", "path")
VIDEO = Column("video", aliases=(*NAMES, "name", "clip"))
PREDICTION = Column(
    "prediction", aliases=("predictions", "pred", "predicted", "score"), kind="number", blanks=True
)
MOS = Column("mos", aliases=("score", "mos_j", "MOSFull", "jod"), kind="number", blanks=True)
CONTENT = Column("content", aliases=("content_name", "source"), optional=True)
SPLIT = Column("split", optional=True, blanks=True)
SPREAD = [
    Column(name, aliases=aliases, kind="number", optional=True, blanks=True)
    for name, aliases in {
        "ci_low": (),
        "ci_high": (),
        "se": ("sos_j",),  # CHUG's name for its standard errors.
        "std": ("sd", "stdFull"),
        "n": ("x_Subjects",),
    }.items()
]
USUAL_SLICES = {"rung": ("bitladder", "condition"), "orientation": (), "category": ()}
INFINITE = r"(?i)[+-]?inf(inity)?"


@dataclass(frozen=True)
class LabelFile:
    """`others` are the clips of other splits, and `unscored` those with an empty label."""

    labels: Labels
    others: list[str]
    unscored: list[str]
    paths: dict[str, str]
    has_sources: bool
    provenance: str


def read_predictions(
    path: Path, name: str | None = None, column: str | None = None
) -> list[tuple[str, float]]:
    prediction = PREDICTION.headed(column)
    table = open_table(path, [VIDEO, prediction], name=name or path.name)
    texts = table.select([VIDEO, replace(prediction, kind="text")])
    if infinite := texts["video"][texts["prediction"].str.fullmatch(INFINITE)].tolist():
        raise Refusal(f"Infinite predictions for {listed(infinite)}. Give finite numbers.")
    values = table.select([prediction])["prediction"]
    return list(zip(texts["video"].tolist(), values.tolist(), strict=True))


def read_labels(
    path: Path,
    *,
    column: str | None = None,
    slices: Sequence[str] = (),
    split: str | None = None,
    within: bool = False,
) -> LabelFile:
    """A table of labels, or a release folder, whose test split is taken unless another is named."""
    if path.is_dir():
        path, split = path / "stimuli.csv", split or "test"
    manifest = _manifest_beside(path)
    mos = MOS.headed(column)
    table = open_table(path, [VIDEO, mos, CONTENT], name=path.name)
    sliced = [Column(f"by {key}", header=key, blanks=True) for key in slices] or [
        Column(f"by {key}", aliases=(key, *aliases), optional=True, blanks=True)
        for key, aliases in USUAL_SLICES.items()
    ]
    clip = Column("clip", optional=True, blanks=True)
    rows = table.select(
        [VIDEO, mos, CONTENT, SPLIT.headed(split and "split"), clip, *SPREAD, *sliced]
    )
    rows = rows.rename(columns={"video": "stimulus", "mos": "score"})
    if repeated := rows["stimulus"][rows["stimulus"].duplicated()].unique().tolist():
        raise Refusal(f"{path.name} repeats {listed(repeated)}. Keep one label for each.")
    within |= is_relative(manifest) or header_key(table.header[table.find(mos) or 0]) == "jod"
    if not (has_sources := "content" in rows):
        if within:
            raise Refusal(f"{path.name} names no sources to compare within. Add a content column.")
        rows["content"] = rows["stimulus"]
    if {"std", "n"} <= set(rows) and not {"se", "ci_low"} & set(rows):
        rows["se"] = rows["std"] / np.sqrt(rows["n"].where(rows["n"] > 0))
    chosen = rows[rows["split"].str.casefold() == split.casefold()] if split else rows
    scored = chosen.dropna(subset="score")
    if scored.empty:
        where = f" in the split {quoted(split)}" if split else ""
        remedy = "Submit to its board" if manifest.get("withheld") else "Check the file"
        raise Refusal(f"{path.name} has no labels{where}. {remedy}.")
    labels = Labels.of(scored, [one.name for one in sliced if one.name in rows], within)
    for key in list(labels.slices):
        labels.slices[key.removeprefix("by ")] = labels.slices.pop(key)
    return LabelFile(
        labels,
        others=rows["stimulus"].drop(scored.index).tolist(),
        unscored=chosen["stimulus"].drop(scored.index).tolist(),
        paths=dict(zip(rows["clip"], rows["stimulus"], strict=True)) if "clip" in rows else {},
        has_sources=has_sources,
        provenance=str(manifest.get("labels", "")),
    )


def _manifest_beside(path: Path) -> dict[str, Any]:
    in_release = path.name == "stimuli.csv" and path.with_name("release.json").is_file()
    return read_manifest(path.parent) if in_release else {}
