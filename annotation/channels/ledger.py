"""Record the intent, call, record the result. Nothing is sent again before the provider is asked.

No call is made inside a transaction: the row says "sent" on disk before the request leaves.
"""

from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from annotation.channels import budget
from annotation.channels.interface import Declined, Provider, Unanswered, Unavailable
from annotation.core import costs
from annotation.models import Channel, LedgerEntry, Listing, Submission
from common.database.steps import Writing
from common.refusal import Refusal

Kind = LedgerEntry.Kind
State = LedgerEntry.State
Status = Submission.Status

VERDICTS = {
    Kind.APPROVE: Status.APPROVED,
    Kind.REJECT: Status.REJECTED,
    Kind.SCREEN_OUT: Status.SCREENED_OUT,
}
# Well above the clients' time-outs, so that a request still on its way has landed.
RETRY_AFTER = timedelta(minutes=2)
# Prolific pays a bonus "in the following minutes".
HOLD_AFTER = timedelta(minutes=30)
RETRY_DECLINED_AFTER = timedelta(hours=1)
MAX_ATTEMPTS = 5


def history_line(state: str, note: str) -> dict[str, str]:
    return {"at": f"{timezone.now():%Y-%m-%d %H:%M:%S} UTC", "state": state, "note": note}


def write(channel: Channel, kind: Kind, note: str, amount: int = 0, **fields: Any) -> LedgerEntry:
    """Add an entry. The caller holds the channel's lock, by `budget.capped` if it reserves."""
    return channel.entries.create(
        kind=kind,
        amount_cents=amount,
        fee_cents=costs.fee(amount, channel.fee_basis_points),
        history=[history_line(fields.get("state", State.INTENDED), note)],
        **fields,
    )


def intend_places(channel: Channel, listing: Listing, places: int, screen_outs: int = 0) -> None:
    write(
        channel,
        Kind.PLACES,
        "The study needs more raters.",
        listing=listing,
        places=places,
        screen_outs=screen_outs,
        reserved_cents=channel.terms.cost(places, screen_outs),
    )


@transaction.atomic
def move(entry: LedgerEntry, state: State, note: str, **fields: Any) -> bool:
    """Change the state, unless someone else has moved the entry since it was read."""
    entry.channel.lock()
    fields |= {"state": state, "history": [*entry.history, history_line(state, note)][-50:]}
    as_read = LedgerEntry.objects.filter(pk=entry.pk, state=entry.state, attempts=entry.attempts)
    if not as_read.update(**fields):
        return False
    for name, value in fields.items():
        setattr(entry, name, value)
    if state == State.DONE:
        _take_effect(entry)
    return True


def _take_effect(entry: LedgerEntry) -> None:
    if entry.kind == Kind.PLACES:
        Listing.objects.filter(entries=entry).update(
            places=F("places") + entry.places, screen_outs=F("screen_outs") + entry.screen_outs
        )
    else:
        show_verdicts(LedgerEntry.objects.filter(pk=entry.pk), Kind(entry.kind))


def show_verdicts(entries: QuerySet[LedgerEntry], kind: Kind) -> None:
    """Give submissions the status that these entries lead to."""
    submissions = Submission.objects.filter(pk__in=entries.filter(kind=kind).values("submission"))
    if kind == Kind.SCREEN_OUT:  # Paid as a bonus, it leaves a returned submission returned.
        submissions = submissions.filter(status=Status.SUBMITTED)
    if kind in VERDICTS:
        submissions.update(status=VERDICTS[kind])


def _entries(provider: Provider, *states: State) -> QuerySet[LedgerEntry]:
    entries = provider.channel.entries.filter(state__in=states).order_by("pk")
    return entries.select_related("submission__worker", "listing")


def send_intended(provider: Provider, writing: Writing = transaction.atomic, **which: Any) -> None:
    if provider.channel.on_hold:
        return
    for entry in _entries(provider, State.INTENDED).filter(**which):
        # One call at a time for a submission, or the provider's record could not tell two bonuses
        # apart. A reward shows in the status, so it never waits behind a held bonus.
        in_doubt = _entries(provider, State.SENT, State.HELD).filter(submission=entry.submission)
        if entry.kind in (Kind.PLACES, Kind.APPROVE) or not in_doubt.exists():
            _send(provider, entry, writing)


def _send(provider: Provider, entry: LedgerEntry, writing: Writing) -> None:
    try:
        provider.prepare(entry)
    except Declined as error:
        move(entry, State.DECLINED, str(error))
        return
    except Unanswered as error:  # Nothing is in doubt yet, so the others' pay need not wait.
        provider.problems.append(str(error))
        return
    with writing():
        claim = {"attempts": entry.attempts + 1, "sent_at": timezone.now()}
        # Of two workers that hold the same entry, only one matches the row as it was read.
        if not move(entry, State.SENT, "Calling.", details=entry.details, **claim):
            return
    try:
        done = provider.send(entry)
    except Unavailable as error:
        move(entry, State.INTENDED, str(error))
        raise
    except Unanswered as error:
        move(entry, State.SENT, str(error))
        raise
    except Declined as error:
        move(entry, State.DECLINED, str(error))
        _look_up(provider, entry)  # An earlier call, or the provider itself, may have done it.
    else:
        outcome = (State.DONE, "Confirmed.") if done else (State.SENT, "Accepted, not yet paid.")
        move(entry, *outcome)


def _look_up(provider: Provider, entry: LedgerEntry) -> bool | None:
    try:
        happened = provider.happened(entry)
    except Declined:
        return None
    if happened:
        move(entry, State.DONE, "Found in the provider's records.")
    return happened


def reconcile(provider: Provider) -> None:
    """Ask the provider about each call whose outcome is not recorded."""
    for entry in _entries(provider, State.SENT, State.HELD):
        provider.attempt(_reconcile, provider, entry)
    # The usual cause is an empty account, and no provider approves one submission twice.
    due = timezone.now() - RETRY_DECLINED_AFTER
    for entry in _entries(provider, State.DECLINED).filter(kind=Kind.APPROVE, sent_at__lt=due):
        move(entry, State.INTENDED, "A declined reward is tried again each hour.")


def _reconcile(provider: Provider, entry: LedgerEntry) -> None:
    assert entry.sent_at
    age = timezone.now() - entry.sent_at
    happened = _look_up(provider, entry)
    if entry.state != State.SENT:
        return
    if happened is None and age > HOLD_AFTER:
        move(entry, State.HELD, "The provider does not show it, and a retry could pay twice.")
    elif happened is False and age > RETRY_AFTER:
        if entry.attempts < MAX_ATTEMPTS:
            move(entry, State.INTENDED, "The provider has no record of it.")
        else:
            move(entry, State.HELD, f"No answer in {entry.attempts} attempts.")


def resolve(entry: LedgerEntry, state: str, by: User, note: str) -> None:
    """A person's word on a held or declined entry: done, intended (send again) or cancelled."""
    if not by.is_superuser:
        raise Refusal("A wrong answer pays twice, beyond the budget. Ask an administrator.")
    if state not in (State.DONE, State.INTENDED, State.CANCELLED) or not note.strip():
        raise Refusal("Choose done, intended or cancelled, and say how you know.")
    if state == State.DONE and entry.kind == Kind.PLACES:
        raise Refusal("Places count once the provider shows them. Send again, or cancel.")
    with budget.capped(entry.channel):
        open_to_a_person = entry.state in (State.HELD, State.DECLINED)
        if not (open_to_a_person and move(entry, State(state), f"{by}: {note}")):
            raise Refusal("This entry is no longer held or declined. Look at it again.")


def note_mismatch(entry: LedgerEntry) -> None:
    LedgerEntry.objects.filter(pk=entry.pk).update(noted=True)
