"""`nitjury compress` and `nitjury export`: make a trained RedVQA smaller and faster."""

from pathlib import Path
from typing import Any

import click

from common.loading import loading
from common.refusal import Refusal
from models_eval.cli.paths import FOLDER, NEW_FOLDER
from models_eval.cli.train import train
from models_eval.core.training.data import read_clips, read_release
from models_eval.core.training.folder import ModelFolder
from models_eval.core.training.registry import require_extra
from models_eval.core.training.settings import as_typed, flattened

CACHE = click.option("--cache", type=NEW_FOLDER, help="Keep decoded frames here, for later runs.")
CLIPS = click.option("--clips", type=FOLDER, help="A folder of unlabelled clips.")
OUT = click.option("--out", type=NEW_FOLDER, required=True, help="The model folder to make.")


def _trained_redvqa(path: Path) -> ModelFolder:
    folder = ModelFolder(path)
    if folder.manifest["model"] != "redvqa":
        raise Refusal(f"{path} holds {folder.manifest['model']}. Give a RedVQA folder.")
    if "export" in folder.manifest:
        raise Refusal(f"{path} is an export. Give the folder that it was made from.")
    require_extra()
    return folder


@click.command()
@click.argument("model", type=FOLDER)
@OUT
@click.option("--release", "releases", type=FOLDER, multiple=True, help="As for `train`.")
@CLIPS
@click.option(
    "--keep",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.5,
    show_default=True,
    help="The share of hidden channels to keep.",
)
@click.option("--layers", type=click.IntRange(1), default=1, show_default=True, help="To keep.")
@click.option("--steps", type=click.IntRange(1), default=300, show_default=True)
@CACHE
@click.pass_context
def compress(
    context: click.Context, model: Path, keep: float, layers: int, steps: int, **options: Any
) -> None:
    """Prune a copy of a trained RedVQA, and distil the full network into it."""
    teacher = _trained_redvqa(model)
    if teacher.config.has_student:
        raise Refusal(f"{model} is already compressed. Give the folder that it was made from.")
    if not options["releases"] and any(data["task"] for data in teacher.manifest["data"]):
        raise Refusal("The student must be calibrated as its teacher was. Give --release DIR.")
    settings = flattened(teacher.config) | {"frozen.steps": 0, "unfrozen.steps": 0}
    settings |= {"distil.steps": steps, "student.keep": keep, "student.layers": layers}
    context.invoke(
        train,
        model="redvqa",
        preset=teacher.manifest["preset"],
        settings=tuple(f"{key}={as_typed(value)}" for key, value in settings.items()),
        start_from=model,
        **options,
    )


@click.command()
@click.argument("model", type=FOLDER)
@OUT
@click.option("--int8", is_flag=True, help="Quantise. It needs --release or --clips.")
@click.option("--release", type=FOLDER, help="Sets INT8's ranges, and checks the export.")
@CLIPS
@CACHE
def export(
    model: Path, out: Path, int8: bool, release: Path | None, clips: Path | None, cache: Path | None
) -> None:
    """Export a trained RedVQA to ONNX. `nitjury score` takes the folder that this makes."""
    source = _trained_redvqa(model)
    if release and clips:
        raise click.UsageError("Give --release or --clips, not both.")
    data = read_release(release) if release else read_clips(clips) if clips else None
    with loading():
        from models_eval.core.redvqa import export as exporting

    folder = exporting.export(source, out, data, int8=int8, cache=cache)
    click.echo(exporting.describe(folder.manifest["export"]), err=True)
    click.echo(folder.path)
