"""`nitjury ablate`: the ablation table of HDR-Q or HDR-VLM on a release."""

import csv
import math
import sys
from pathlib import Path
from typing import Any

import click

from models_eval.cli.paths import FOLDER, NEW_FOLDER
from models_eval.cli.train import Progress
from models_eval.core.training.registry import PRESETS
from models_eval.core.training.request import Request
from models_eval.core.vlm import ablation


@click.command()
@click.argument("model", type=click.Choice(ablation.MODELS, case_sensitive=False))
@click.option("--release", type=FOLDER, required=True, help="A release with its clips.")
@click.option("--out", type=NEW_FOLDER, required=True, help="Where the model folders go.")
@click.option(
    "--preset", type=click.Choice(PRESETS, case_sensitive=False), default="cpu", show_default=True
)
@click.option("--seeds", type=click.IntRange(1), default=3, show_default=True, help="For each row.")
@click.option("--only", multiple=True, metavar="VARIANT", help="Run just this row.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a setting.")
@click.option("--processes", type=click.IntRange(1, 64), default=1, help="One for each GPU to use.")
@click.option("--cache", type=NEW_FOLDER, help="Keep frames and features here, not in --out.")
def ablate(release: Path, seeds: int, only: tuple[str, ...], **options: Any) -> None:
    """Train MODEL with each part switched off in turn, and print test figures as CSV.

    Repeat the command to resume it.
    """
    request = Request(releases=(release,), **options)
    table = csv.DictWriter(sys.stdout, ablation.COLUMNS, lineterminator="\n")
    for number, row in enumerate(ablation.ablate(request, range(seeds), only, Progress())):
        if not number:
            click.echo(f"Labels: {request.datasets()[0].labels}", err=True)
            table.writeheader()
        table.writerow({name: _cell(value) for name, value in row.items()})
        sys.stdout.flush()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.4f}"
    return value
