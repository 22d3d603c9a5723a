"""Judge one session by itself. A reason reads "Label: what was measured"."""

from collections.abc import Iterator, Sequence
from math import sqrt
from statistics import fmean, median, pstdev
from typing import Any, NamedTuple

from studies.core.design import Design

Measures = dict[str, Any]

# Fewer answers than this can be all alike by chance.
LEAST_ANSWERS = 8
# The mean error of n trials may pass its threshold by this over the root of n, as honest luck can.
# A choice is wholly right or wrong, so it needs more room than a rating.
RATING_MARGIN, CHOICE_MARGIN = 0.5, 1.5


class Answer(NamedTuple):
    role: str
    stimulus: int | None
    other: int | None
    other_first: bool
    score: float
    expected: float | None
    fault: str
    # From the clip's end to the vote. The server's figure includes loading, and the browser's is
    # only its word, so the shorter one counts.
    server_seconds: float | None
    browser_seconds: float | None = None


def measure(design: Design, answers: Sequence[Answer]) -> Measures:
    """Errors and spread are shares of the scale. What could not be measured is left out."""
    scale = design.scale
    asked = [one for one in answers if one.role != "training"]
    rated = [one for one in asked if one.role != "trap"]
    clean = [one for one in rated if not one.fault]
    first = {(one.stimulus, one.other): one.score for one in clean if one.role == "test"}
    # On a slider, any place nearer to the named label than to the next one passes.
    reach = (scale.values[1] - scale.values[0]) / 2
    errors = {
        "trap": [
            float(abs(one.score - one.expected) > reach)
            for one in asked
            if one.role == "trap" and one.expected is not None
        ],
        "golden": [
            abs(one.score - one.expected) / scale.span for one in clean if one.expected is not None
        ],
        "repeat": [
            abs(one.score - first[one.stimulus, one.other]) / scale.span
            for one in clean
            if one.role == "repeat" and (one.stimulus, one.other) in first
        ],
    }
    measures: Measures = {"answers": len(rated), "faults": len(rated) - len(clean)}
    for check, values in errors.items():
        if values:
            measures |= {f"{check}_trials": len(values), f"{check}_error": fmean(values)}
    if len(rated) >= LEAST_ANSWERS:
        pressed = [design.score(one.score, one.other_first) for one in rated]
        measures["spread"] = pstdev(pressed) / scale.span
    clocks = (
        [s for s in (one.server_seconds, one.browser_seconds) if s is not None] for one in rated
    )
    if times := [max(min(both), 0) for both in clocks if both]:
        measures["decision_seconds"] = median(times)
    return measures


def reasons_not_to_pay(design: Design, measures: Measures) -> list[str]:
    """Pay rests only on what has a right answer that the rater was told."""
    if (missed := measures.get("trap_error", 0)) <= design.screening.max_missed_traps:
        return []
    traps = measures["trap_trials"]
    return [f"Missed traps: {missed * traps:.0f} of {traps} clips that said which answer to give."]


def reasons_not_to_use(design: Design, measures: Measures) -> list[str]:
    return [*reasons_not_to_pay(design, measures), *_quality_reasons(design, measures)]


def _quality_reasons(design: Design, measures: Measures) -> Iterator[str]:
    limits = design.screening
    margin = CHOICE_MARGIN if design.protocol == "pair" else RATING_MARGIN
    for check, limit in (("golden", limits.max_golden_error), ("repeat", limits.max_repeat_error)):
        if trials := measures.get(f"{check}_trials"):
            error, allowed = measures[f"{check}_error"], limit + margin / sqrt(trials)
            if error > allowed:
                yield (
                    f"{check.capitalize()} error: off by {error:.0%} of the scale over "
                    f"{trials} trials, where {allowed:.0%} is allowed."
                )
    if (spread := measures.get("spread", 1)) < limits.min_spread:
        yield f"Straight-lining: the answers vary by only {spread:.1%} of the scale."
    seconds = measures.get("decision_seconds")
    if seconds is not None and seconds < limits.min_decision_seconds:
        yield f"Speed: a typical vote came {seconds:.2f} s after the clip's end."
    if measures["faults"] > limits.max_faulty_trials * measures["answers"]:
        yield f"Playback faults: in {measures['faults']} of {measures['answers']} trials."


def reasons_from_agreement(design: Design, measures: Measures) -> list[str]:
    if measures.get("guessing", 0) <= design.screening.max_guessing:
        return []
    return [
        f"Agreement with others: a correlation of {measures['agreement']:.2f}, and a "
        f"{measures['guessing']:.0%} probability that the answers are guesses."
    ]


def label_of(reason: str) -> str:
    return reason.partition(":")[0]
