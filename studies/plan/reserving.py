"""Choose a session's clips from the plan, and hold them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from math import ceil, inf
from random import Random
from typing import Literal

from django.db import transaction
from django.db.models import QuerySet

from common.refusal import Refusal
from studies.clips import as_clips, chosen_renditions
from studies.core.design import Design
from studies.core.items import new_items
from studies.core.order import Candidate, PlannedTrial, order_session, trim
from studies.core.preflight import complete_clips
from studies.models import Item, Slot, Study
from studies.plan import slots
from studies.plan.targets import active_items, is_complete

QUEUE = ("-need", "shuffle", "id")
SPARE_CLIPS = 30
GOLDEN_CLIPS_READ = 300

Reason = Literal["finished", "held", "limit", "paused"]
MESSAGES: dict[Reason, str] = {
    "finished": "This study has all the ratings that it needs. Thank you for coming.",
    "held": "Other raters hold all the remaining clips. Try again in a few minutes.",
    "limit": "You have rated as much as one person may in this study. Thank you.",
    "paused": "This study is not open at the moment. Try again later.",
}


class NoWork(Refusal):
    def __init__(self, reason: Reason) -> None:
        super().__init__(MESSAGES[reason])
        self.reason = reason


def check_work(study: Study, rater: int | None = None) -> None:
    """Raise `NoWork` unless the plan has something for this rater, or for a newcomer."""
    if study.state != Study.State.LIVE:
        raise NoWork("finished" if study.state == Study.State.CLOSED else "paused")
    needed = active_items(study).filter(need__gt=0)
    if rater is not None:
        if _shown(study, rater).values("holder").distinct().count() >= (
            study.design.sessions_per_rater
        ):
            raise NoWork("limit")
        if _unseen(study, rater).filter(need__gt=0).exists():
            return
        if needed.exists():
            raise NoWork("limit")
    if not needed.exists():
        raise NoWork("finished" if is_complete(study) else "held")


@transaction.atomic
def reserve(study: Study, holder: int, rater: int, *, training: bool = True) -> list[PlannedTrial]:
    """Hold the neediest clips that the rater has not rated, and put them in order.

    Near the end, clips that have their votes fill the session up: raters get the same work for
    the same pay, and screening gets enough answers to judge.
    """
    study.lock()
    if Slot.objects.filter(holder=holder).exists():
        raise Refusal("This session already has its trials. Resume it.")
    check_work(study, rater)
    unseen = _unseen(study, rater)
    # The head of the queue gets a new number at each use, so it seeds this session alone.
    seed = f"{study.seed}:{unseen.order_by(*QUEUE).values_list('shuffle', flat=True)[0]}"
    trials = _draw(study, unseen, training, seed)
    held = slots.take(study, holder, rater, (one for one in trials if one.role == "test"))
    return [replace(t, slot_id=held[t.item_id]) if t.role == "test" else t for t in trials]


def preview(study: Study, seed: int = 0) -> list[PlannedTrial]:
    """A session as a rater would get it, with nothing held."""
    design = study.design
    if study.state != Study.State.DRAFT and active_items(study).exists():
        return _draw(study, active_items(study), True, seed)
    renditions, random = chosen_renditions(study), Random(seed)
    sources = renditions.order_by("source_id").values_list("source_id", flat=True).distinct()
    few = renditions.filter(source__in=list(sources[: design.clips_per_session]))
    candidates = [
        Candidate(at, clip.content, None, clip.rendition_id, None, other and other.rendition_id)
        for at, (clip, other, _, _) in enumerate(
            new_items(design, complete_clips(design, as_clips(few)), random)
        )
    ]
    if not candidates:
        raise Refusal("The study has no clips to show yet. See its pre-flight check.")
    random.shuffle(candidates)
    tests, spare = candidates[: design.clips_per_session], candidates[design.clips_per_session :]
    several = len({one.content for one in candidates}) > 1
    return order_session(design, trim(tests) if several else tests, spare=spare, seed=seed)


def _shown(study: Study, rater: int) -> QuerySet[Slot]:
    return Slot.objects.filter(study=study, rater=rater).exclude(state=Slot.State.RETURNED)


def _unseen(study: Study, rater: int) -> QuerySet[Item]:
    return active_items(study).exclude(pk__in=_shown(study, rater).values("item_id"))


def _draw(
    study: Study, items: QuerySet[Item], training: bool, seed: int | str
) -> list[PlannedTrial]:
    design = study.design
    queue = items.order_by(*QUEUE)
    tests, spare = _choose(design, queue, ceil(design.clips_per_session / 2))
    contents = {one.content for one in tests}
    if (
        len(contents) == 1
        and not active_items(study).exclude(stimulus__content__in=contents).exists()
    ):
        tests, spare = _choose(design, queue, design.clips_per_session)
    else:
        tests = trim(tests)
    known = active_items(study).filter(expected__isnull=False)
    golden = sorted(_candidates(known[:GOLDEN_CLIPS_READ]), key=lambda one: one.item_id)
    return order_session(design, tests, golden=golden, spare=spare, training=training, seed=seed)


def _choose(
    design: Design, queue: QuerySet[Item], per_source: int
) -> tuple[list[Candidate], list[Candidate]]:
    """The head of the queue, with no source over its share; and some clips from just behind."""
    length, window = design.clips_per_session, design.clips_per_session + SPARE_CLIPS
    tests: dict[int, Candidate] = {}
    counts: Counter[str] = Counter()
    while True:
        full = [content for content, count in counts.items() if count >= per_source]
        head = list(
            _candidates(queue.exclude(pk__in=tests).exclude(stimulus__content__in=full)[:window])
        )
        references = _references(queue, head) if design.hidden_reference else {}
        before = len(tests)
        for one in head:
            both = (references.get(one.content, one), one)
            new = {each.item_id: each for each in both if each.item_id not in tests}
            if len(tests) + len(new) <= length and counts[one.content] + len(new) <= per_source:
                tests |= new
                counts[one.content] += len(new)
        if len(tests) in (length, before) or len(head) < window:
            return list(tests.values()), [one for one in head if one.item_id not in tests]


def _references(queue: QuerySet[Item], head: list[Candidate]) -> dict[str, Candidate]:
    contents = {one.content for one in head}
    rows = queue.filter(stimulus__content__in=contents, stimulus__is_reference=True).order_by()
    return {one.content: one for one in _candidates(rows)}


def _candidates(items: QuerySet[Item]) -> Iterator[Candidate]:
    rows = items.values_list(
        "pk",
        "stimulus__content",
        "stimulus_id",
        "stimulus__rendition_id",
        "other_id",
        "other__rendition_id",
        "expected",
        "lean",
        "stimulus__rendition__target_kbps",
        "stimulus__condition",
    )
    for row in rows:
        yield Candidate(*row[:8], rank=(row[8] or inf, row[9]))
