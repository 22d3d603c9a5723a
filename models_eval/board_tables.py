"""A board's figures as the rows and columns that its pages show."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from django.utils import timezone

from models_eval.core.evaluation import withheld
from models_eval.core.evaluation.figures import MAIN
from models_eval.core.evaluation.report import TITLES
from models_eval.models import Board, Entry
from models_eval.services.boards import standings

Row = dict[str, Any]


def figure_names(board: Board, names: Iterable[str] = MAIN) -> list[str]:
    return list(withheld.SHOWN if board.release.withheld else names)


def number(value: float | None, board: Board) -> str:
    if value is None:
        return "\N{EN DASH}"
    decimals = withheld.DECIMALS if board.release.withheld else 3
    return f"{value:.{decimals}{'f' if abs(value) < 1e5 else 'e'}}"


def cells(figures: dict[str, Any], board: Board, names: Iterable[str] = MAIN) -> list[Row]:
    intervals = figures.get("intervals", {})
    return [
        {
            "title": TITLES[name],
            "value": number(figures.get(name), board),
            "interval": " to ".join(number(end, board) for end in intervals.get(name) or []),
        }
        for name in figure_names(board, names)
    ]


def ranking(board: Board, sort: str) -> Row:
    """`sort` is a column's key. Its natural order is best first, and a leading "-" turns it."""
    titles = {"rank": "Rank", "name": "Model"}
    titles |= {name: TITLES[name] for name in figure_names(board)} | {"date": "Date"}
    if (key := sort.removeprefix("-")) not in titles:
        sort = key = "rank"
    entries = list(standings(board).select_related("user"))
    shared, zone = Counter(entry.rank for entry in entries), timezone.get_current_timezone()
    entries.sort(key=lambda entry: _order(entry, key))
    if turned := sort != key:
        entries.reverse()
    rises = (key in ("rank", "name", "rmse")) != turned
    return {
        "columns": [
            {
                "title": title,
                "link": f"-{name}" if name == sort else name,
                "sorted": ("ascending" if rises else "descending") if name == key else "",
                "is_figure": name in TITLES,
            }
            for name, title in titles.items()
        ],
        "rows": [
            {
                "id": str(entry.pk),
                "rank": f"{entry.rank}{'=' * (shared[entry.rank] > 1)}",
                "name": entry.name,
                "kind": "" if entry.kind == Entry.Kind.SUBMISSION else entry.get_kind_display(),
                "sender": entry.user.get_username() if entry.user else "",
                "date": entry.created_at.astimezone(zone).date().isoformat(),
                "cells": cells(entry.report, board),
            }
            for entry in entries
        ],
    }


def slices(entry: Entry) -> list[Row]:
    return [
        {"by": key, "rows": [row | {"cells": cells(row, entry.board)} for row in rows]}
        for key, rows in entry.report.get("slices", {}).items()
    ]


def _order(entry: Entry, key: str) -> Any:
    if key == "name":
        return entry.name.casefold()
    if key == "date":
        return -entry.created_at.timestamp()
    if key == "rank":
        return entry.rank
    value = entry.report[key]
    return value if key == "rmse" else -value
