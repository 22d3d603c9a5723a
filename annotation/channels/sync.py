"""One round with a channel's provider: reconcile, pay, and list what the study needs."""

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from annotation.channels import budget, demand, environment, ledger, reconcile, review
from annotation.channels.interface import Provider, Unavailable
from annotation.channels.providers import provider_of
from annotation.models import Channel, LedgerEntry, Submission
from common.database.steps import Writing
from studies.models import Study

Kind, State = LedgerEntry.Kind, LedgerEntry.State


def sync(channel: Channel, writing: Writing = transaction.atomic) -> None:
    provider = provider_of(channel)
    try:
        if channel.state == Channel.State.DRAFT:
            provider.attempt(_price, provider)
        else:
            _round(provider, writing)
    except Unavailable as error:
        provider.problems.append(str(error))
    notice = " ".join(dict.fromkeys(provider.problems))
    Channel.objects.filter(pk=channel.pk).update(notice=notice, synced_at=timezone.now())


def _price(provider: Provider) -> None:
    channel, quote = provider.channel, provider.quote()
    unchanged = Channel.objects.filter(
        pk=channel.pk, state=Channel.State.DRAFT, reward_cents=channel.reward_cents
    )
    unchanged.update(account=provider.account(), **vars(quote))


def _round(provider: Provider, writing: Writing) -> None:
    channel, attempt = provider.channel, provider.attempt
    Channel.objects.filter(pk=channel.pk, study__state=Study.State.CLOSED, closed_at=None).update(
        state=Channel.State.CLOSED, closed_at=timezone.now()
    )
    if not provider.is_market:
        settle_links(provider)
        return
    environment.check_account(channel, provider.account())
    ledger.reconcile(provider)
    attempt(_withdraw_if_unwanted, provider)
    if attempt(reconcile.pull, provider):
        reconcile.end_unpaid_sessions(provider)
        review.decide(provider)
        attempt(lambda: ledger.send_intended(provider, writing, submission__isnull=False))
        attempt(_recruit, provider, writing)
        if not provider.problems:
            _release(channel)
        attempt(provider.tend)
    attempt(_read_balance, provider)


def settle_links(provider: Provider) -> None:
    """By link there is nobody to call, so this can run in a request."""
    reconcile.pull(provider)
    review.decide(provider)


def _sessions_wanted(channel: Channel) -> int:
    channel.refresh_from_db()
    study = Study.objects.get(pk=channel.study_id)
    running = channel.state == Channel.State.OPEN and study.state == Study.State.LIVE
    return demand.sessions_wanted(study) if running and not channel.on_hold else 0


def _withdraw_if_unwanted(provider: Provider) -> None:
    channel = provider.channel
    if not _sessions_wanted(channel):
        for entry in channel.entries.filter(kind=Kind.PLACES, state=State.INTENDED):
            ledger.move(entry, State.CANCELLED, "The places are no longer wanted.")
        provider.withdraw(for_good=channel.state == Channel.State.CLOSED)


def _recruit(provider: Provider, writing: Writing) -> None:
    channel = provider.channel
    with budget.capped(channel):
        if not (wanted := _sessions_wanted(channel)):
            return
        if not channel.entries.filter(kind=Kind.PLACES, state__in=LedgerEntry.UNSETTLED).exists():
            provider.plan_places(max(wanted - demand.free_places(provider), 0))
    ledger.send_intended(provider, writing, kind=Kind.PLACES)
    provider.offer()


@transaction.atomic
def _release(channel: Channel) -> None:
    """Once nobody can still hand in work, the unused places go back to the budget."""
    channel.lock()
    closed_at = channel.closed_at
    if not closed_at or timezone.now() < closed_at + channel.time_allowed or is_busy(channel):
        return
    if (unused := budget.committed(channel) - budget.spent(channel)) > 0:
        note = "The channel is closed."
        ledger.write(channel, Kind.RELEASE, note, state=State.DONE, reserved_cents=-unused)


def is_busy(channel: Channel) -> bool:
    undecided = Q(status__in=[Submission.Status.WORKING, Submission.Status.SUBMITTED])
    return (
        channel.submissions.filter(undecided).exists()
        or channel.entries.filter(state__in=LedgerEntry.UNSETTLED).exists()
    )


def _read_balance(provider: Provider) -> None:
    balance = provider.quote().balance_cents
    Channel.objects.filter(pk=provider.channel.pk).update(balance_cents=balance)
