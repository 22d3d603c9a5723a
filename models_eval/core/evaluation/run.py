"""Evaluate files of predictions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from models_eval.core.evaluation.figures import BOOTSTRAPS, measure
from models_eval.core.evaluation.files import LabelFile, read_predictions
from models_eval.core.evaluation.matching import listed, match
from models_eval.core.evaluation.noise import ceiling
from models_eval.core.evaluation.report import compare, evaluate


def evaluate_files(
    files: Sequence[Path],
    given: LabelFile,
    *,
    column: str | None = None,
    allow_missing: bool = False,
    lower_is_better: bool = False,
    bootstraps: int = BOOTSTRAPS,
    seed: int = 0,
) -> dict[str, Any]:
    """The first file's report, with its gap to each of the others on the clips that all have."""
    names, warnings, matches = given.labels.names.tolist(), [], []
    for file in files:
        matched = match(read_predictions(file, column=column), names, given.others, given.paths)
        if np.isnan(matched.values).all():
            matched.check_complete(f"Check the names and numbers in {file.name}.")
        if not allow_missing:
            matched.check_complete(f"Complete {file.name}, or pass --allow-missing.")
        warnings += [f"{file.name}: {problem} Left out." for problem in matched.problems()]
        matches.append(matched)
    if given.unscored:
        warnings.append(f"The label is empty for {listed(given.unscored)}. Left out.")
    if not given.has_sources:
        warnings.append(
            "The labels have no content column, so each clip counts as its own source. "
            "If clips share sources, the intervals are too narrow."
        )
    usable = np.logical_and.reduce([np.isfinite(matched.values) for matched in matches])
    labels, (first, *others) = given.labels.where(usable), matches
    result = evaluate(
        first.values[usable],
        labels,
        lower_is_better=lower_is_better,
        bootstraps=bootstraps,
        seed=seed,
    )
    return result.report | {
        "ceiling": ceiling(labels),
        "against": [
            {"file": str(file)}
            | compare(result.figures, measure(other.values[usable], labels, bootstraps, seed))
            for file, other in zip(files[1:], others, strict=True)
        ],
        "labels": given.provenance,
        "missing": first.missing,
        "non_finite": first.non_finite,
        "unknown": first.unknown,
        "warnings": warnings + result.report["warnings"],
    }
