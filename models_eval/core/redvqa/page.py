"""RedVQA's explanation as HTML, for the admin and for `nitjury explain`."""

from html import escape
from typing import Any

from portal.charts import Series, chart

CELL, STRONGEST_TINT, TALLEST = 10, 0.55, 420


def explanation_html(explanation: dict[str, Any]) -> str:
    low, high = explanation["scale"]
    curve, segments = explanation["curve"], explanation["segments"]
    steps = [(part[edge], part["score"]) for part in segments for edge in ("start", "end")]
    series = [
        Series([p["time"] for p in curve], [p["score"] for p in curve], "Moments", "line"),
        Series([time for time, _ in steps], [score for _, score in steps], "Segments", "line"),
    ]
    over_time = chart(series, title="Quality over time", x_label="Seconds", y_label="Score")
    rows = "".join(
        f'<tr><th scope="row">{escape(kind.capitalize())}</th>'
        f'<td><progress value="{chance:.3f}" aria-label="{escape(kind)}"></progress></td>'
        f'<td class="nj-number">{chance:.0%}</td></tr>'
        for kind, chance in sorted(explanation["distortions"].items(), key=lambda pair: -pair[1])
    )
    return (
        f"<p><strong>{escape(explanation['grade'].capitalize())}</strong>, on a scale of "
        f"{low:g} to {high:g}. {escape(explanation['summary'])}</p>"
        f'<div class="nj-grid"><div>{_heat_map(explanation["heat_map"])}</div>'
        f'<div><h3>Distortions</h3><table class="nj-table">{rows}</table></div>'
        f"<div><h3>When</h3>{over_time}</div></div>"
        '<p class="nj-muted">The distortions, the map and the changes within a segment were '
        "learned from synthetic distortions. They are the model's estimates.</p>"
    )


def _heat_map(heat_map: dict[str, Any]) -> str:
    quality = heat_map["quality"]
    width, height = CELL * len(quality[0]), CELL * len(quality)
    cells = "".join(
        f'<rect x="{CELL * column}" y="{CELL * row}" width="{CELL}" height="{CELL}" '
        f'fill-opacity="{STRONGEST_TINT * (1 - value):.2f}"/>'
        for row, values in enumerate(quality)
        for column, value in enumerate(values)
    )
    return (
        f'<h3>Where</h3><svg viewBox="0 0 {width} {height}" width="100%" role="img" '
        f'style="max-width:{TALLEST * width // height}px" aria-label="Heat map of quality">'
        f'<image href="data:image/jpeg;base64,{escape(heat_map["jpeg"])}" width="{width}" '
        f'height="{height}" preserveAspectRatio="none"/>'
        f'<g fill="#ff1744" shape-rendering="crispEdges">{cells}</g></svg>'
        f'<p class="nj-muted">The worst moment, at {heat_map["time"]:.2f} s. Redder is worse.</p>'
    )
