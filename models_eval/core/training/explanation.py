"""A score's explanation as HTML. A model may have its own, in `page.explanation_html`."""

from html import escape
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from models_eval.core.training.registry import MODELS
from portal.charts import Series, chart


def explanation_html(model: str, explanation: dict[str, Any]) -> str:
    if find_spec(page := f"{MODELS[model].package}.page"):
        return import_module(page).explanation_html(explanation)
    rows = "".join(
        f'<tr><th scope="row">{escape(key.replace("_", " ").capitalize())}</th>'
        f"<td>{escape(f'{value:.4g}' if isinstance(value, float) else str(value))}</td></tr>"
        for key, value in explanation.items()
        if isinstance(value, str | int | float)
    )
    html = f'<table class="nj-table">{rows}</table>'
    if curve := explanation.get("curve"):
        line = Series([p["time"] for p in curve], [p["score"] for p in curve], style="line")
        html += chart([line], title="Score over time", x_label="Seconds", y_label="Score")
    return html
