"""Questions and golden clips as a researcher types them into a text box."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from common.refusal import Refusal
from studies.core.design import Question

NUMBER_AT_END = re.compile(r"[\s,;=]([-+]?\d{1,9}(?:[.,]\d{1,20})?)$")


def write_questions(questions: Iterable[Question]) -> str:
    return "\n\n".join(
        "\n".join(
            [" ".join(question.text.split())]
            + [
                f"{'*' if one == getattr(question, 'answer', None) else '-'} {one}"
                for one in question.options
            ]
        )
        for question in questions
    )


def read_questions(text: str, *, quiz: bool) -> list[dict[str, Any]]:
    """A line is a question, or after "-" an option. In a quiz, "*" marks the right option."""
    questions: list[dict[str, Any]] = []
    right: list[list[str]] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if line[0] not in "-*•":
            questions.append({"text": line, "options": []})
            right.append([])
        elif not questions:
            raise Refusal(f"The option “{line:.40}” has no question. Write one above it.")
        else:
            questions[-1]["options"].append(line[1:].strip())
            if line[0] == "*":
                right[-1].append(line[1:].strip())
    if quiz:
        for question, answers in zip(questions, right, strict=True):
            if len(answers) != 1:
                raise Refusal(f"“{question['text']:.60}” needs one right option. Start it with *.")
            question["answer"] = answers[0]
    return questions


def write_golden(scores: Mapping[str, float]) -> str:
    return "\n".join(f"{name}, {round(score, 4):g}" for name, score in sorted(scores.items()))


def read_golden(text: str) -> dict[str, float]:
    scores: dict[str, float] = {}
    for line in filter(None, map(str.strip, text.splitlines())):
        if not (number := NUMBER_AT_END.search(line)):
            raise Refusal(f"“{line:.60}” does not end in a score. Write: source/condition, score")
        if (name := line[: number.start()].rstrip(" \t,;=")) in scores:
            raise Refusal(f"{name:.60} has two lines. Keep one.")
        scores[name] = float(number[1].replace(",", "."))
    return scores
