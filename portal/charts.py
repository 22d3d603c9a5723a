"""Charts as inline SVG: no script, no request, and readable on a light or a dark page."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from html import escape
from typing import Literal

WIDTH, HEIGHT = 480, 300
LEFT, RIGHT, TOP, BOTTOM = 54, 466, 30, 256
LEGEND_ROW = 18
COLOURS = ("#9333ea", "#0891b2", "#ea580c", "#16a34a", "#db2777", "#ca8a04", "#2563eb", "#78716c")


class Svg(str):
    """Markup that templates insert as it is. All text in it has been escaped."""

    def __html__(self) -> str:
        return self


@dataclass(frozen=True)
class Series:
    """Points, with optional intervals on y. Points that are not finite are left out."""

    x: Iterable[float]
    y: Iterable[float]
    name: str = ""
    style: Literal["points", "line", "bars"] = "points"
    low: Iterable[float] | None = None
    high: Iterable[float] | None = None


Point = tuple[float, float, float, float]


def chart(
    series: Iterable[Series], *, title: str, x_label: str, y_label: str, log_x: bool = False
) -> Svg:
    drawn = [(one, _points(one, log_x)) for one in series]
    xs = [point[0] for _, points in drawn for point in points] or [0.0]
    ys = [value for _, points in drawn for point in points for value in point[1:]] or [0.0]
    has_bars = any(one.style == "bars" for one, _ in drawn)
    bar = (max(xs) - min(xs)) / max(len(set(xs)) - 1, 1) or 1.0
    if has_bars:
        xs, ys = [min(xs) - bar / 2, max(xs) + bar / 2], [*ys, 0.0]
    to_x, x_ticks = _axis(min(xs), max(xs), LEFT, RIGHT)
    to_y, y_ticks = _axis(min(ys), max(ys), BOTTOM, TOP)
    if log_x:
        x_ticks = _log_ticks(min(xs), max(xs))

    marks = [_text(LEFT, 16, title, 'font-weight="600" font-size="13"')]
    for tick in y_ticks:
        marks.append(f'<path d="M{LEFT} {to_y(tick):.1f}H{RIGHT}" stroke="#8884"/>')
        marks.append(_text(LEFT - 6, to_y(tick) + 4, _number(tick), 'text-anchor="end"'))
    centred = 'text-anchor="middle"'
    for tick in x_ticks:
        marks.append(_text(to_x(tick), BOTTOM + 16, _number(10**tick if log_x else tick), centred))
    marks.append(_text((LEFT + RIGHT) / 2, BOTTOM + 34, x_label, centred))
    marks.append(_text(-(TOP + BOTTOM) / 2, 12, y_label, f'{centred} transform="rotate(-90)"'))

    named = 0
    for index, (one, points) in enumerate(drawn):
        colour = COLOURS[index % len(COLOURS)]
        shapes = "".join(_shapes(one.style, points, to_x, to_y, to_x(bar) - to_x(0)))
        marks.append(f'<g fill="none" stroke="{colour}" stroke-linecap="round">{shapes}</g>')
        if one.name:
            x, y = LEFT + named % 3 * 140, HEIGHT + 8 + named // 3 * LEGEND_ROW
            marks.append(f'<circle cx="{x}" cy="{y - 4}" r="4" fill="{colour}"/>')
            marks.append(_text(x + 9, y, one.name[:22], ""))
            named += 1
    height = HEIGHT + math.ceil(named / 3) * LEGEND_ROW
    return Svg(
        f'<svg viewBox="0 0 {WIDTH} {height}" width="100%" style="max-width:640px" role="img" '
        f'aria-label="{escape(title)}" font-size="11" fill="currentColor">{"".join(marks)}</svg>'
    )


def _points(series: Series, log_x: bool) -> list[Point]:
    ys = list(series.y)
    lows = ys if series.low is None else series.low
    highs = ys if series.high is None else series.high
    return [
        (math.log10(x) if log_x else x, y, *((low, high) if math.isfinite(high - low) else (y, y)))
        for x, y, low, high in zip(series.x, ys, lows, highs, strict=True)
        if math.isfinite(x + y) and (x > 0 or not log_x)
    ]


def _axis(
    low: float, high: float, start: float, end: float
) -> tuple[Callable[[float], float], list[float]]:
    """A map from values to pixels, and round values to label."""
    margin = (high - low) * 0.04 or abs(low) * 0.1 or 1.0
    low, high = low - margin, high + margin
    power = 10.0 ** math.floor(math.log10((high - low) / 7))
    step = next(power * m for m in (1, 2, 5, 10) if (high - low) / (power * m) <= 7.001)
    ticks = [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return lambda value: start + (value - low) / (high - low) * (end - start), ticks


def _log_ticks(low: float, high: float) -> list[float]:
    if high - low < 0.8:  # Too narrow to be sure of two ticks at 1, 2 or 5.
        _, values = _axis(10**low, 10**high, 0, 1)
    else:
        multiples = (1,) if high - low > 3 else (1, 2, 5)
        powers = range(math.floor(low), math.ceil(high) + 1)
        values = [multiple * 10.0**power for power in powers for multiple in multiples]
    ticks = map(math.log10, values)
    return [tick for tick in ticks if low - 0.01 <= tick <= high + 0.01] or [low]


def _shapes(
    style: str,
    points: list[Point],
    to_x: Callable[[float], float],
    to_y: Callable[[float], float],
    bar_width: float,
) -> Iterator[str]:
    places = [f"{to_x(x):.1f} {to_y(y):.1f}" for x, y, _, _ in points]
    if style == "bars":
        bars = "".join(f"M{place}V{to_y(0):.1f}" for place in places)
        yield f'<path d="{bars}" stroke-width="{bar_width * 0.88:.1f}" stroke-linecap="butt"/>'
    if style == "line" and places:
        yield f'<path d="M{"L".join(places)}" stroke-width="2" stroke-linejoin="round"/>'
    if style == "points" or (style == "line" and len(places) <= 30):
        dots = "".join(f"M{place}h0" for place in dict.fromkeys(places))
        yield f'<path d="{dots}" stroke-width="{6 if len(places) < 300 else 2.5}" opacity=".75"/>'
    if whiskers := "".join(
        f"M{to_x(x):.1f} {to_y(low):.1f}V{to_y(high):.1f}"
        for x, _, low, high in points
        if high > low
    ):
        yield f'<path d="{whiskers}" opacity=".6"/>'


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _text(x: float, y: float, text: str, attributes: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escape(text)}</text>'
