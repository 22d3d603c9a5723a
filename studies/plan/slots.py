"""Slots change state here and nowhere else, so that their items' counts stay true."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from django.db import transaction
from django.db.models import F

from studies.core.items import SHUFFLE_STEP, SHUFFLES
from studies.core.order import PlannedTrial
from studies.models import Item, Slot, Study

TAKEN = (Slot.State.HELD, Slot.State.DONE)


def take(study: Study, holder: int, rater: int, tests: Iterable[PlannedTrial]) -> dict[int, int]:
    """Hold a slot for each test, under the study's lock. Gives each item's slot."""
    slots = Slot.objects.bulk_create(
        Slot(study=study, item_id=t.item_id, holder=holder, rater=rater, other_first=t.other_first)
        for t in tests
    )
    _recount((slot, Slot.State.RETURNED) for slot in slots)
    # A new place in the queue, or the same clips would meet in session after session.
    taken = Item.objects.filter(pk__in=[slot.item_id for slot in slots])
    taken.update(shuffle=F("shuffle") * SHUFFLE_STEP % SHUFFLES)
    return {slot.item_id: slot.pk for slot in slots}


def give_back(holder: int, seen: Collection[int | None] = ()) -> None:
    """Reissue what a holder still holds. The rater does not get the `seen` slots' clips again."""

    def state_of(slot: Slot) -> int:
        if slot.state != Slot.State.HELD:
            return slot.state
        return Slot.State.DISCARDED if slot.pk in seen else Slot.State.RETURNED

    _move(holder, state_of)


def settle(holder: int, used: Collection[int | None]) -> None:
    """Count exactly these of a holder's slots as done, and reissue the rest. It can be redone."""

    def state_of(slot: Slot) -> int:
        if slot.pk in used:
            return Slot.State.DONE
        return Slot.State.DISCARDED if slot.state in TAKEN else slot.state

    _move(holder, state_of)


@transaction.atomic
def _move(holder: int, state_of: Callable[[Slot], int]) -> None:
    slots = Slot.objects.filter(holder=holder)
    if (study_id := slots.values_list("study_id", flat=True).first()) is None:
        return
    Study(pk=study_id).lock()
    moved, arrivals = [], defaultdict(list)
    for slot in slots:
        if (state := state_of(slot)) != slot.state:
            moved.append((slot, slot.state))
            arrivals[state].append(slot.pk)
            slot.state = state
    for state, ids in arrivals.items():
        Slot.objects.filter(pk__in=ids).update(state=state)
    _recount(moved)


def _recount(moved: Iterable[tuple[Slot, int]]) -> None:
    """Takes each slot with its state before. One holder's slots are all on different items."""
    changes = defaultdict(list)
    for slot, before in moved:
        taken = (slot.state in TAKEN) - (before in TAKEN)
        done = (slot.state == Slot.State.DONE) - (before == Slot.State.DONE)
        changes[taken, done, taken if slot.other_first else -taken].append(slot.item_id)
    for (taken, done, lean), ids in changes.items():
        Item.objects.filter(pk__in=ids).update(
            need=F("need") - taken, done=F("done") + done, lean=F("lean") + lean
        )
