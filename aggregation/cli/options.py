"""Options and output that the commands on files of votes share."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click
import pandas as pd

from aggregation.core.files import Layout
from common.refusal import Refusal
from common.tables import write_csv

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

RATING_COLUMNS = ("rater", "stimulus", "score", "content", "condition")
PAIR_COLUMNS = ("rater", "content", "condition_a", "condition_b", "winner")
OUTPUT = click.Path(dir_okay=False, path_type=Path)

votes_file = click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
scale_option = click.option(
    "--scale", type=(float, float), metavar="LOW HIGH", help="Refuse any score outside this range."
)
reference_option = click.option(
    "--reference", metavar="CONDITION", help="The hidden reference's condition. Adds DMOS."
)
anchor_option = click.option("--anchor", metavar="CONDITION", help="Put this condition at 0.")
raters_option = click.option("--raters", type=OUTPUT, help="Also write each rater's figures here.")


def column_options(names: Iterable[str]) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for name in reversed(dict.fromkeys(names)):
            flag = f"--{name.replace('_', '-')}-column"
            command = click.option(flag, metavar="HEADER", help=f"Read {name} from it.")(command)
        return command

    return decorate


def layout_from(columns: dict[str, Any], scale: tuple[float, float] | None = None) -> Layout:
    return Layout.from_options(columns, *(scale or (None, None)))


def protect(file: Path, *outputs: Path | None) -> None:
    if any(output and output.exists() and output.samefile(file) for output in outputs):
        raise Refusal(f"That would overwrite the votes in {file.name}. Name another output file.")


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)


def print_table(table: pd.DataFrame) -> None:
    write_csv(table, sys.stdout)
