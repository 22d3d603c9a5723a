"""How many votes the plan wants, and how far it has come."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from django.db import transaction
from django.db.models import F, QuerySet, Sum
from django.db.models.functions import Greatest, Least

from common.refusal import Refusal
from studies.core.preflight import some
from studies.models import Item, Study

IDS_PER_QUERY = 10_000


@dataclass(frozen=True)
class Progress:
    """Votes, with `wanted = done + held + open`. Those beyond a clip's target do not count."""

    wanted: int
    done: int
    held: int
    open: int


def active_items(study: Study) -> QuerySet[Item]:
    return Item.objects.filter(study=study, active=True)


def progress(study: Study) -> Progress:
    sums = active_items(study).aggregate(
        all=Sum("wanted", default=0),
        counted=Sum(Least("done", "wanted"), default=0),
        open=Sum(Greatest("need", 0), default=0),
    )
    held = sums["all"] - sums["counted"] - sums["open"]
    return Progress(sums["all"], sums["counted"], held, sums["open"])


def is_complete(study: Study) -> bool:
    if study.state == Study.State.DRAFT or (study.design.adaptive and not study.sampling_finished):
        return False
    return not active_items(study).filter(done__lt=F("wanted")).exists()


def add_votes(study: Study, votes: Mapping[str, int]) -> None:
    """Ask for so many more votes on each named stimulus than it has or is already due."""
    ids = dict(study.items.values_list("stimulus__name", "pk"))
    if unknown := votes.keys() - ids.keys():
        raise Refusal(f"The study has no clip {some(unknown)}. Name clips as source/condition.")
    add_to_items(study, {ids[name]: int(count) for name, count in votes.items()})


def add_pairs(study: Study, pairs: Iterable[tuple[str, str, str]]) -> None:
    """Ask for one more answer on each (content, condition, condition)."""
    rows = study.items.values_list(
        "stimulus__content", "stimulus__condition", "other__condition", "pk"
    )
    ids = {(content, frozenset((one, other))): pk for content, one, other, pk in rows}
    counts: Counter[int] = Counter()
    for content, one, other in pairs:
        if (pk := ids.get((content, frozenset((one, other))))) is None:
            raise Refusal(
                f"{content} has no pair of {one} and {other}. Name two of its conditions."
            )
        counts[pk] += 1
    add_to_items(study, counts)


@transaction.atomic
def add_to_items(study: Study, counts: Mapping[int, int]) -> None:
    study.lock()
    groups = defaultdict(list)
    for pk, count in counts.items():
        if count > 0:
            groups[count].append(pk)
    for count, ids in groups.items():
        # Votes beyond the old target are known to whoever asks, so they do not meet the request.
        more = count + Greatest(F("done") - F("wanted"), 0)
        for start in range(0, len(ids), IDS_PER_QUERY):
            batch = Item.objects.filter(pk__in=ids[start : start + IDS_PER_QUERY])
            batch.update(wanted=F("wanted") + more, need=F("need") + more)
    if groups:
        finish_sampling(study, False)


def finish_sampling(study: Study, finished: bool = True) -> None:
    """Say that an adaptive study will ask for nothing more."""
    study.sampling_finished = finished
    study.save(update_fields=["sampling_finished"])
