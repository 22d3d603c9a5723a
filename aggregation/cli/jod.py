from pathlib import Path

import click

from aggregation.cli import options
from aggregation.core.files import read_comparisons
from aggregation.core.jod import PRIORS
from aggregation.core.scaling import Recipe, scale_votes
from common.tables import write_csv


@click.command()
@options.votes_file
@click.option(
    "--prior",
    type=click.Choice(list(PRIORS), case_sensitive=False),
    default="learned",
    show_default=True,
)
@click.option(
    "--bootstrap",
    type=click.IntRange(0, 100_000),
    default=500,
    show_default=True,
    help="Resamples of the raters. With 0 the intervals are the model's own.",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@options.anchor_option
@click.option("--exclude-outliers", is_flag=True, help="Leave out raters flagged as outliers.")
@options.raters_option
@click.option("--significance", type=options.OUTPUT, help="Also write each pair's test here.")
@options.column_options(options.PAIR_COLUMNS)
def jod(
    file: Path,
    prior: str,
    bootstrap: int,
    seed: int,
    anchor: str | None,
    exclude_outliers: bool,
    raters: Path | None,
    significance: Path | None,
    **columns: str | None,
) -> None:
    """Scale pairwise comparisons in JOD, with 95% intervals.

    FILE has the columns rater, content, condition_a, condition_b and winner, or is one of pwcmp's
    tables or a sureal data set. The result is CSV: content, condition, jod, ci_low, ci_high.
    Graded comparisons have a score in place of the winner, and give cmos in place of jod.
    """
    options.protect(file, raters, significance)
    found = read_comparisons(file, options.layout_from(columns))
    options.warn(found.warnings)
    recipe = Recipe(
        found.protocol,
        prior if found.protocol == "pair" else "",
        anchor=anchor,
        bootstrap=bootstrap,
        seed=seed,
        exclude_outliers=exclude_outliers,
    )
    scaled = scale_votes(found.votes, recipe)
    options.warn(scaled.warnings)
    if raters:
        write_csv(scaled.raters, raters)
    if significance and scaled.significance is not None:
        write_csv(scaled.significance, significance)
    table = scaled.stimuli[["content", "condition", "score", "ci_low", "ci_high"]]
    options.print_table(table.rename(columns={"score": recipe.unit.lower()}))
