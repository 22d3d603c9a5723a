"""`nitjury evaluate`: how well a file of predictions agrees with labels."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from common.loading import loading
from models_eval.cli.paths import FILE


@click.command()
@click.argument("predictions", type=FILE)
@click.option(
    "--labels",
    required=True,
    type=click.Path(exists=True, path_type=Path),
    help="A table of video, mos and optionally content, or a release folder.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--against", type=FILE, multiple=True, help="Another model to test the gap to.")
@click.option("--lower-is-better", is_flag=True, help="PREDICTIONS fall as quality rises.")
@click.option("--within-source", is_flag=True, help="Labels compare only inside a source, as JOD.")
@click.option("--slice", "slices", multiple=True, metavar="COLUMN", help="Figures by this column.")
@click.option("--split", metavar="NAME", help="Only this split. For a release folder: test.")
@click.option("--allow-missing", is_flag=True, help="Go on without clips that lack a prediction.")
@click.option("--prediction-column", metavar="HEADER", help="If it is not named prediction.")
@click.option("--label-column", metavar="HEADER", help="If it is not named mos.")
@click.option("--bootstrap", type=click.IntRange(0, 100_000), default=1000, show_default=True)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
@loading()
def evaluate(
    predictions: Path,
    labels: Path,
    as_json: bool,
    against: tuple[Path, ...],
    lower_is_better: bool,
    within_source: bool,
    slices: tuple[str, ...],
    split: str | None,
    allow_missing: bool,
    prediction_column: str | None,
    label_column: str | None,
    bootstrap: int,
    seed: int,
) -> None:
    """Measure PREDICTIONS, a table of video and prediction, against labels.

    Intervals are 95%, from resampling whole sources.
    """
    from models_eval.core.evaluation.files import read_labels
    from models_eval.core.evaluation.run import evaluate_files

    report = evaluate_files(
        [predictions, *against],
        read_labels(labels, column=label_column, slices=slices, split=split, within=within_source),
        column=prediction_column,
        allow_missing=allow_missing,
        lower_is_better=lower_is_better,
        bootstraps=bootstrap,
        seed=seed,
    )
    for warning in report["warnings"]:
        click.echo(f"Warning: {warning}", err=True)
    click.echo(json.dumps(report) if as_json else "\n".join(_for_people(report)))


def _for_people(report: dict[str, Any]) -> Iterator[str]:
    from models_eval.core.evaluation.figures import MAIN
    from models_eval.core.evaluation.report import TITLES

    within = ", compared within each source" if report["within_source"] else ""
    yield f"{report['n']:,} clips of {report['sources']:,} sources{within}"
    if report["labels"]:
        yield report["labels"]
    yield f"\n{'':10}{'Value':>9}  {'95% interval':20}Noise ceiling"
    for name, title in TITLES.items():
        interval = " to ".join(map(_number, report["intervals"][name] or [None]))
        ceiling = _number((report["ceiling"] or {}).get(name))
        yield f"{title:10}{_number(report[name]):>9}  {interval:20}{ceiling}"
    if found := report["krasula"]:
        yield f"\nKrasula's analysis of {found['pairs']:,} pairs, {found['different']:,} different"
        yield f"  Different or similar, AUC  {_number(found['auc_different'])}"
        yield f"  Better or worse, AUC       {_number(found['auc_better'])}"
        yield f"  Share in the right order   {_number(found['correct'])}"
    for key, rows in report["slices"].items():
        yield f"\n{'By ' + key:24}{'Clips':>7}" + "".join(f"{TITLES[name]:>9}" for name in MAIN)
        for row in rows:
            figures = "".join(f"{_number(row[name]):>9}" for name in MAIN)
            yield f"{row['value'] or '(none)':24}{row['n']:7,}{figures}"
    for other in report["against"]:
        yield f"\nLess {other['file']}"
        for name in MAIN:
            gap = other[name]
            verdict = "significant" if gap["significant"] else "not significant"
            yield f"  {TITLES[name]}  {gap['difference']:+.3f}  p = {gap['p']:.3f}, {verdict}"


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}" if abs(value) < 1e5 else f"{value:.2e}"
