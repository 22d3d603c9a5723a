"""Turn predictions into an entry, not yet saved, that holds only what may be shown."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from django.contrib.auth.models import User

from aggregation.models import Release
from aggregation.services.releases import labels_of
from common.refusal import Refusal
from models_eval.core.baselines import RUNG_ONLY, rung_only
from models_eval.core.evaluation import withheld
from models_eval.core.evaluation.labels import Labels, is_relative
from models_eval.core.evaluation.matching import Rows, listed, match
from models_eval.core.evaluation.plot import scatter
from models_eval.core.evaluation.report import evaluate
from models_eval.core.training.data import Stimulus
from models_eval.models import Board, Entry

if TYPE_CHECKING:
    import pandas as pd

STORED_FLOAT = "<f8"


@dataclass(frozen=True)
class Benchmark:
    """All of a release's rows, and the labelled test clips among them."""

    table: "pd.DataFrame"
    labels: Labels

    @classmethod
    def of(cls, release: Release) -> "Benchmark":
        table = labels_of(release)
        test = table[table["split"] == "test"].dropna(subset="score")
        slices = release.manifest.get("slices", [])
        slices = [key for key in slices if key != "condition" or "rung" not in slices]
        return cls(table, Labels.of(test, slices, is_relative(release.manifest)))

    def values(self, rows: Rows) -> np.ndarray:
        names = self.table["stimulus"].tolist()
        paths = dict(zip(self.table.get("clip", []), names, strict=False))
        matched = match(rows, self.labels.names.tolist(), names, paths)
        matched.check_complete("Give one number for each clip of the test split.")
        if matched.unknown:
            raise Refusal(f"This release does not have {listed(matched.unknown)}. Remove the rows.")
        return matched.values


def problem_of(release: Release, labels: Labels) -> str:
    if release.withheld and len(labels) < withheld.CLIPS_PER_SUBMISSION:
        return (
            f"Any figure would give away the {len(labels)} withheld labels. "
            f"Make a release with at least {withheld.CLIPS_PER_SUBMISSION} test clips."
        )
    try:
        labels.check()
    except Refusal as refusal:
        return f"The test split cannot rank models. {refusal}"
    return ""


def rung_only_entry(board: Board, test: Benchmark) -> Entry:
    table = test.table.dropna(subset="score")
    rungs = table.get("rung", table["condition"]).astype("string").fillna("")
    columns = [table[key] for key in ("stimulus", "content", "condition", "split", "score")]
    by_split: dict[str, list[Stimulus]] = {}
    for *facts, rung in zip(*(column.tolist() for column in [*columns, rungs]), strict=True):
        stimulus = Stimulus(*facts, columns={"rung": rung})  # type: ignore[misc]
        by_split.setdefault(stimulus.split, []).append(stimulus)
    learnt_from = next(split for split in ("train", "val", "test") if split in by_split)
    description = f"Gives each clip its rung's mean score in the {learnt_from} split."
    entry = draft_entry(RUNG_ONLY, description, Entry.Kind.BASELINE, None, False)
    predictions = rung_only(by_split[learnt_from], by_split["test"])
    measure_entry(entry, board, test.labels, test.values(predictions.items()))
    return entry


def draft_entry(
    name: str, description: str, kind: str, user: User | None, lower_is_better: bool
) -> Entry:
    name, description = " ".join(name.split()), " ".join(description.split())
    if not (
        0 < len(name) <= 100 and len(description) <= 500 and (name + description).isprintable()
    ):
        raise Refusal(
            "Give a name of 1 to 100 printable characters, and at most 500 to describe it."
        )
    return Entry(
        name=name,
        description=description,
        kind=Entry.Kind(kind),
        user=None if kind == Entry.Kind.BASELINE else user,
        lower_is_better=lower_is_better,
    )


def measure_entry(entry: Entry, board: Board, labels: Labels, values: np.ndarray) -> None:
    result = evaluate(values, labels, lower_is_better=entry.lower_is_better, seed=board.seed)
    if board.release.withheld:
        entry.report = withheld.coarse(result.report)
    else:
        entry.report = result.report
        entry.plot = scatter(values, result.figures.mapped, labels, board.release.manifest)
    entry.srcc = entry.report["srcc"]
    entry.predictions = values.astype(STORED_FLOAT).tobytes()
    entry.draws = result.figures.draws["srcc"].astype(STORED_FLOAT).tobytes()
