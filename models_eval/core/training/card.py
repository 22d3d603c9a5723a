"""The model card: what a model was trained on, how, and with what result."""

import html
from typing import Any

from models_eval.core.training.folder import Record
from models_eval.core.training.registry import MODELS
from models_eval.core.training.settings import as_typed, flattened


def model_card(manifest: dict[str, Any], history: list[Record]) -> str:
    entry = MODELS[manifest["model"]]
    lines = [
        f"# {entry.title}, preset `{manifest['preset']}`",
        "",
        f"Nitjury's own implementation, after {entry.paper}. These are not the authors' weights, "
        "and their published scores have not been reproduced.",
        "",
        "Score a clip with `nitjury score CLIP --model THIS_FOLDER --json`.",
        "",
        "## Data",
        "",
        _row("Name", "Task", "Labels", "Clips (train, val, test)", "Sources (train, val, test)"),
        _row(*["---"] * 5),
    ]
    for data in [*manifest["data"], *manifest["earlier_data"]]:
        counts = (", ".join(map(str, data[key].values())) for key in ("clips", "sources"))
        lines.append(_row(data["name"], data["task"], data["labels"], *counts))
    lines += [
        "",
        "## Training",
        "",
        _row("Stage", "Steps", "Validation before", "At its last step"),
    ]
    lines.append(_row(*["---"] * 4))
    for stage in manifest["stages"]:
        checks = {
            r["step"]: r["val"] for r in history if r["stage"] == stage["name"] and "val" in r
        }
        ends = (_figures(checks.get(step, {})) for step in (0, stage["steps"]))
        lines.append(_row(stage["name"], stage["steps"], *ends))
    lines += [
        "",
        f"Seed {manifest['seed']}, {manifest['precision']}, {manifest['processes']} x "
        f"{manifest['device']}, {manifest['seconds']:,.0f} s.",
        *(f"\n{note}" for note in manifest["notes"]),
        "",
        "## Test split",
        "",
        f"Against the labels of the first dataset above: {_figures(manifest['results'])}.",
        "",
        "## Settings",
        "",
        "```",
        *(f"{key}={as_typed(value)}" for key, value in flattened(manifest["config"]).items()),
        "```",
    ]
    return "\n".join(lines) + "\n"


def _figures(figures: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.3g}" for name, value in figures.items()) or "not measured"


def _row(*cells: Any) -> str:
    texts = (html.escape(" ".join(str(cell).split()), False).replace("|", r"\|") for cell in cells)
    return f"| {' | '.join(texts)} |"
