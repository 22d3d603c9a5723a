"""`nitjury train`: from a release or a folder of clips to a model folder."""

import os
import time
from pathlib import Path
from typing import Any

import click

from models_eval.cli.paths import FOLDER, NEW_FOLDER
from models_eval.core.training import registry
from models_eval.core.training.folder import Record
from models_eval.core.training.request import PRECISIONS, Request
from models_eval.core.training.settings import as_typed, flattened

SECONDS_BETWEEN_LINES = 5


@click.command()
@click.argument("model", type=click.Choice(list(registry.MODELS), case_sensitive=False))
@click.option(
    "--preset",
    type=click.Choice(registry.PRESETS, case_sensitive=False),
    default="cpu",
    show_default=True,
    help="tiny takes seconds, cpu learns on two cores, paper has the published sizes.",
)
@click.option("--out", type=NEW_FOLDER, help="The model folder to make.")
@click.option(
    "--release",
    "releases",
    type=FOLDER,
    multiple=True,
    help="A release with its clips. Of several, the first is the one tested on.",
)
@click.option("--clips", type=FOLDER, help="A folder of unlabelled clips.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a setting.")
@click.option("--show-settings", is_flag=True, help="Print the settings, and train nothing.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
@click.option(
    "--precision",
    type=click.Choice(PRECISIONS, case_sensitive=False),
    default="auto",
    help="By default bf16 on a GPU that has it, and otherwise fp32.",
)
@click.option("--processes", type=click.IntRange(1, 64), default=1, help="One for each GPU to use.")
@click.option("--start-from", type=FOLDER, help="A model folder whose weights to start from.")
@click.option("--cache", type=NEW_FOLDER, help="Keep decoded frames here, for later runs.")
def train(out: Path | None, show_settings: bool, **options: Any) -> None:
    """Train MODEL, and print the path of its folder. Repeat the command to resume it."""
    from models_eval.core.training import trainer

    if show_settings:
        config = registry.config_of(options["model"], options["preset"], options["settings"])
        for key, value in flattened(config).items():
            click.echo(f"{key}={as_typed(value)}")
        return
    if out is None:
        raise click.UsageError("Missing option '--out'.")
    folder = trainer.train(Request(out=out, **options), Progress(), _say)
    if int(os.environ.get("RANK", 0)):
        return
    if folder.results:
        _say(f"Test split: {_figures(folder.results)}. {folder.labels}")
    click.echo(folder.path)


class Progress:
    def __init__(self) -> None:
        self.last_line = time.monotonic()

    def __call__(self, record: Record) -> None:
        if "val" in record or time.monotonic() - self.last_line > SECONDS_BETWEEN_LINES:
            self.last_line = time.monotonic()
            what = "validation " if "val" in record else ""
            figures = _figures(record.get("val") or record["train"])
            _say(f"{record['done']}/{record['total']} {record['stage']}: {what}{figures}")


def _figures(figures: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in figures.items())


def _say(line: str) -> None:
    click.echo(line, err=True)
