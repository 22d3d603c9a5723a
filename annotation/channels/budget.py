"""What a channel has promised, against its cap.

A market pays for any listed place, in the end even without our approval, so there money is
committed when places are listed. By link it is committed when a rater starts.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, Sum

from annotation.models import Channel, LedgerEntry, Session, Submission
from common.refusal import Refusal

State = LedgerEntry.State


class OverBudget(Refusal):
    pass


def committed(channel: Channel) -> int:
    standing = channel.entries.exclude(state=State.CANCELLED)
    # Money comes back only once the provider has confirmed it.
    counted = standing.filter(Q(reserved_cents__gt=0) | Q(state=State.DONE))
    cents = counted.aggregate(cents=Sum("reserved_cents", default=0))["cents"]
    if channel.provider != Channel.Provider.LINKS:
        return cents
    rewarded = standing.filter(submission=OuterRef("pk"), kind__in=LedgerEntry.REWARDS)
    holding = channel.submissions.filter(
        ~Exists(rewarded), status__in=[Submission.Status.WORKING, Submission.Status.SUBMITTED]
    ).exclude(session__state=Session.State.ABANDONED)
    return cents + channel.terms.cost(holding.count())


def room(channel: Channel) -> int:
    return max(channel.budget_cents - committed(channel), 0)


def spent(channel: Channel) -> int:
    done = channel.entries.filter(state=State.DONE)
    return done.aggregate(cents=Sum(F("amount_cents") + F("fee_cents"), default=0))["cents"]


@contextmanager
def capped(channel: Channel) -> Iterator[None]:
    """A transaction under the channel's lock, which is undone if it takes more than is left."""
    with transaction.atomic():
        channel.lock()
        before = committed(channel)
        yield
        if (after := committed(channel)) > max(before, channel.budget_cents):
            short = channel.money(after - channel.budget_cents)
            raise OverBudget(f"That is {short} over the channel's budget. Raise the budget first.")
