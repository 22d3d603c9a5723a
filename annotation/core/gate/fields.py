"""Read the values that a browser sent."""

from typing import Any

from common.refusal import Refusal


def field(answer: object, name: str, *kinds: type) -> Any:
    if not isinstance(answer, dict) or name not in answer or type(answer[name]) not in kinds:
        raise Refusal(f"The answer's '{name}' is missing or of the wrong type: reload the page.")
    return answer[name]


def number(answer: object, name: str, low: float, high: float) -> float:
    value = field(answer, name, int, float)
    if not low <= value <= high:
        raise Refusal(f"The answer's '{name}' must be from {low:g} to {high:g}: reload the page.")
    return value


def is_null(answer: object, name: str) -> bool:
    return isinstance(answer, dict) and name in answer and answer[name] is None
