"""`nitjury explain`: one clip's score and its explanation, as a page."""

from html import escape
from pathlib import Path

import click

from common.loading import loading
from common.refusal import Refusal
from models_eval.cli.paths import FILE, FOLDER
from models_eval.core.training.folder import ModelFolder
from models_eval.core.training.registry import MODELS
from models_eval.core.training.scoring import Scorer
from portal.standalone import standalone


@click.command()
@click.argument("file", type=FILE)
@click.option("--model", required=True, type=FOLDER, help="A trained or exported model folder.")
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="PAGE.html"
)
def explain(file: Path, model: Path, out: Path) -> None:
    """Score a clip, and write a page that shows why. The page needs no other file."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise Refusal(f"{out} is not a page's name. End it with .html.")
    from models_eval.core.training.explanation import explanation_html

    folder = ModelFolder(model)
    with loading():
        scorer = Scorer(folder)
    explanation, name = scorer(file), folder.manifest["model"]
    score = explanation.pop("score")
    body = (
        f'<dl class="nj-figures"><div><dt>Predicted by {MODELS[name].title}</dt>'
        f"<dd>{'No score' if score is None else f'{score:.3g}'}</dd></div></dl>"
        f'<p class="nj-note">Training labels: {escape(folder.labels)}</p>'
        f"{explanation_html(name, explanation)}"
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(standalone(file.name, body), encoding="utf-8")
    click.echo(out)
