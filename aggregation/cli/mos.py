from pathlib import Path

import click

from aggregation.cli import options
from aggregation.core import mos as solver
from aggregation.core.files import read_ratings, write_sureal
from common.tables import write_csv


@click.command()
@options.votes_file
@click.option(
    "--method",
    type=click.Choice(list(solver.METHODS), case_sensitive=False),
    default="robust",
    show_default=True,
)
@options.scale_option
@options.reference_option
@options.raters_option
@click.option(
    "--to-sureal", type=options.OUTPUT, help="Also write the votes for sureal: .json or .py."
)
@options.column_options(options.RATING_COLUMNS)
def mos(
    file: Path,
    method: str,
    scale: tuple[float, float] | None,
    reference: str | None,
    raters: Path | None,
    to_sureal: Path | None,
    **columns: str | None,
) -> None:
    """Score each clip from a file of ratings, with 95% intervals.

    FILE is a long or wide table (CSV, gzipped CSV, xlsx, Parquet) or a sureal data set (.json,
    .py). The result is CSV: stimulus, score, ci_low, ci_high, n.
    """
    options.protect(file, raters, to_sureal)
    ratings = read_ratings(file, options.layout_from(columns, scale))
    options.warn(ratings.warnings)
    references = ratings.hidden_references(reference)
    result = solver.mos(ratings.votes, method, scale, references if reference else None)
    options.warn(result.warnings)
    if raters:
        write_csv(result.raters, raters)
    if to_sureal:
        with to_sureal.open("w", encoding="utf-8") as target:
            as_python = to_sureal.suffix.lower() == ".py"
            write_sureal(ratings.votes, target, file.stem, scale, references or (), as_python)
    shown = ["stimulus", "score", "ci_low", "ci_high", "n", "dmos", "dmos_ci_low", "dmos_ci_high"]
    options.print_table(result.stimuli.filter(items=shown))
