from pathlib import Path

import click

from aggregation.cli import options
from aggregation.core.files import read_votes
from aggregation.core.report import Context, build_report
from aggregation.core.scaling import Recipe, scale_votes
from portal.standalone import standalone


@click.command()
@options.votes_file
@click.option("--out", type=options.OUTPUT, help="The HTML file. Standard output if not given.")
@click.option(
    "--method", default="", help="A method of `nitjury mos`, or a prior of `nitjury jod`."
)
@click.option("--title", help="The file's name if not given.")
@options.scale_option
@options.reference_option
@options.anchor_option
@options.column_options([*options.RATING_COLUMNS, *options.PAIR_COLUMNS])
def report(
    file: Path,
    out: Path | None,
    method: str,
    title: str | None,
    scale: tuple[float, float] | None,
    reference: str | None,
    anchor: str | None,
    **columns: str | None,
) -> None:
    """Write a self-contained HTML report on a file of ratings or comparisons."""
    options.protect(file, out)
    found = read_votes(file, options.layout_from(columns, scale))
    if (reference and found.paired) or (anchor and not found.paired):
        raise click.UsageError("--reference is for ratings, and --anchor is for comparisons.")
    references = found.hidden_references(reference) if reference else None
    scaled = scale_votes(found.votes, Recipe(found.protocol, method, scale, references, anchor))
    context = Context(simulated=is_simulated_release(file.parent), warnings=found.warnings)
    written = build_report(found.votes, scaled, context)
    options.warn(written.warnings)
    page = standalone(title or file.name, written.body)
    if out:
        out.write_text(page, encoding="utf-8")
    else:
        click.echo(page, nl=False)


def is_simulated_release(folder: Path) -> bool:
    manifest = folder / "release.json"
    return manifest.is_file() and b'"simulated": true' in manifest.read_bytes()
