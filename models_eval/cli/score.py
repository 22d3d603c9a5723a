"""`nitjury score`: a trained model's score for each clip, with its explanation."""

import json
from pathlib import Path
from typing import Any

import click

from common.loading import loading
from common.refusal import Refusal
from ingest.core.locations import list_clips
from models_eval.cli.paths import FILE, FOLDER
from models_eval.core.training.folder import ModelFolder
from models_eval.core.training.scoring import Scorer


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--model",
    required=True,
    type=FOLDER,
    help="A folder that `nitjury train` made.",
)
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line, with explanations.")
@click.option(
    "--anchor",
    type=FILE,
    help="For HDR-VLM: the SDR version to compare each clip with.",
)
def score(files: tuple[Path, ...], model: Path, as_json: bool, anchor: Path | None) -> None:
    """Score clips, or folders of clips.

    A clip that cannot be scored is reported, the others go on, and the exit status is 1.
    """
    clips = [
        Path(clip)
        for file in files
        for clip in (list_clips(str(file)).values() if file.is_dir() else [file])
    ]
    if not clips:
        raise Refusal("There is no clip in that folder. Give video files.")
    folder = ModelFolder(model)
    with loading():
        scorer = Scorer(folder)
    click.echo(f"Training labels: {folder.labels}", err=True)
    failed = False
    for clip in clips:
        try:
            result = {"path": str(clip)} | scorer(clip, anchor)
        except Refusal as refusal:
            failed = True
            click.echo(f"Error: {refusal}", err=True)
            if as_json:
                click.echo(json.dumps({"path": str(clip), "score": None, "error": str(refusal)}))
        else:
            click.echo(json.dumps(result) if as_json else _for_people(result))
    if failed:
        raise click.exceptions.Exit(1)


def _for_people(result: dict[str, Any]) -> str:
    score = "no score" if result["score"] is None else f"{result['score']:.3f}"
    texts = [
        f"  {key}: {value}"
        for key, value in result.items()
        if key != "path" and isinstance(value, str) and value
    ]
    return "\n".join([f"{score}\t{result['path']}", *texts])
