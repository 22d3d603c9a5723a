"""The trials of one session and their order: a pure function of its inputs and a seed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from math import ceil
from random import Random

from studies.core.design import Design

# A hidden repeat should come this many trials after its first showing, where the session allows.
REPEAT_DISTANCE = 6
ORDERS_TRIED = 30


@dataclass(frozen=True)
class Candidate:
    """An item of the plan, as far as ordering needs to know it."""

    item_id: int
    content: str
    stimulus_id: int | None
    rendition_id: int
    other_id: int | None = None
    other_rendition_id: int | None = None
    expected: float | None = None
    # How many more times the other clip has come first than second.
    lean: int = 0
    # Sorts conditions from one end of their range to the other.
    rank: tuple[float, str] = (0, "")


@dataclass(frozen=True)
class PlannedTrial:
    role: str
    item_id: int
    content: str
    stimulus_id: int | None
    other_id: int | None
    other_first: bool
    rendition_ids: tuple[int, ...]
    expected: float | None
    slot_id: int | None = None


def separable(contents: Iterable[str]) -> bool:
    """Whether some order has no source twice in a row."""
    counts = Counter(contents)
    return 2 * max(counts.values(), default=0) <= counts.total() + 1


def trim(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Drop the last clips of a source that has too many to keep apart."""
    kept = list(candidates)
    while not separable(one.content for one in kept):
        [(crowded, _)] = Counter(one.content for one in kept).most_common(1)
        kept.remove(next(one for one in reversed(kept) if one.content == crowded))
    return kept


def order_session(
    design: Design,
    tests: Sequence[Candidate],
    *,
    golden: Sequence[Candidate] = (),
    spare: Sequence[Candidate] = (),
    training: bool = True,
    seed: int | str = 0,
) -> list[PlannedTrial]:
    """Training, then the tests mixed with golden clips, hidden repeats and traps.

    `golden` and `spare` are clips beyond the tests to draw on. No source comes twice in a row,
    unless the tests themselves cannot be kept apart, as in a study of one source.
    """
    random = Random(seed)
    apart = separable(one.content for one in tests) and any(
        one.content != tests[0].content for one in (*tests, *golden, *spare)
    )
    chosen = list(tests)

    def add(pool: Sequence[Candidate], rate: float) -> list[Candidate]:
        added: list[Candidate] = []
        for one in random.sample(pool, len(pool)):
            if len(added) >= round(rate * len(tests)):
                break
            if not apart or separable(other.content for other in (*chosen, one)):
                added.append(one)
                chosen.append(one)
        return added

    tested = {one.item_id for one in tests}
    add([one for one in golden if one.item_id not in tested], design.gold_rate)
    add(tests, design.repeat_rate)

    trials, shown = [], set()
    for one in _mix(chosen, apart, random):
        role = "gold" if one.item_id not in tested else "repeat" if one in shown else "test"
        trials.append(_trial(design, one, role, random))
        shown.add(one)
    _insert_traps(design, trials, tests, random)
    if not training:
        return trials
    unseen = [one for one in dict.fromkeys((*golden, *spare)) if one not in shown]
    pool = unseen if len(unseen) >= design.training_clips else [*unseen, *tests]
    practice = _training(pool, design.training_clips, trials[0].content if apart else None, random)
    return [_trial(design, one, "training", random) for one in practice] + trials


def _mix(chosen: list[Candidate], apart: bool, random: Random) -> list[Candidate]:
    best, best_distance = chosen, -1
    for _ in range(ORDERS_TRIED):
        order = _shuffle_apart(chosen, random) if apart else random.sample(chosen, len(chosen))
        first: dict[int, int] = {}
        gaps = [at - first.setdefault(one.item_id, at) for at, one in enumerate(order)]
        distance = min(filter(None, gaps), default=REPEAT_DISTANCE)
        if distance > best_distance:
            best, best_distance = order, distance
        if distance >= REPEAT_DISTANCE:
            break
    return best


def _shuffle_apart(chosen: list[Candidate], random: Random) -> list[Candidate]:
    waiting, order = random.sample(chosen, len(chosen)), list[Candidate]()
    counts, previous = Counter(one.content for one in chosen), None
    most = max(counts.values())
    while waiting:
        # A source that holds over half of what is left has to go now.
        urgent = 2 * most > len(waiting) and next(
            ((name,) for name, count in counts.items() if 2 * count > len(waiting)), None
        )
        at = next(
            at
            for at, one in enumerate(waiting)
            if (one.content in urgent if urgent else one.content != previous)
        )
        order.append(waiting.pop(at))
        previous = order[-1].content
        counts[previous] -= 1
    return order


def _trial(design: Design, one: Candidate, role: str, random: Random) -> PlannedTrial:
    other_first = one.other_rendition_id is not None
    if design.compares:
        other_first = one.lean < 0 if role == "test" and one.lean else random.random() < 0.5
    shown = [one.rendition_id]
    if one.other_rendition_id is not None:
        shown.insert(0 if other_first else 1, one.other_rendition_id)
    return PlannedTrial(
        role,
        one.item_id,
        one.content,
        one.stimulus_id,
        one.other_id,
        other_first,
        tuple(shown),
        one.expected,
    )


def _insert_traps(
    design: Design, trials: list[PlannedTrial], tests: Sequence[Candidate], random: Random
) -> None:
    """One in each equal part of the session. Their answers differ, so no fixed answer passes."""
    count, length = ceil(round(design.trap_rate * len(tests), 6)), len(trials)
    answers = cycle(random.sample(design.scale.values, len(design.scale.values)))
    for part in reversed(range(count)):
        cover = replace(random.choice(tests), lean=-1, expected=next(answers))
        trap = replace(_trial(design, cover, "test", random), role="trap")
        trials.insert(1 + int((part + random.random()) * length / count), trap)


def _training(
    pool: Sequence[Candidate], count: int, following: str | None, random: Random
) -> list[Candidate]:
    """Clips from across the range, and with a known score where there are enough for feedback."""
    known = [one for one in pool if one.expected is not None]
    pool = known if len(known) >= count else pool
    ranked = sorted(
        random.sample(pool, len(pool)),
        key=lambda one: (one.expected or 0 if pool is known else 0, one.rank),
    )
    picked: list[Candidate] = []
    for step in range(count):
        allowed = [at for at, one in enumerate(ranked) if one.content != following]
        if not allowed:
            break
        aim = step / max(count - 1, 1) * (len(ranked) - 1)
        picked.insert(0, ranked.pop(min(allowed, key=lambda at: abs(at - aim))))
        following = None if following is None else picked[0].content
    return picked
