"""A restored database can be older than payments that were already made."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from annotation.channels import ledger
from annotation.models import Channel, LedgerEntry, Submission
from common.refusal import Refusal

State = LedgerEntry.State


@transaction.atomic
def hold_for_review() -> None:
    """Pause every channel, and let none send or list a payment until `lift_hold`."""
    last = Submission.objects.aggregate(last=Max("pk", default=0))["last"]
    for channel in Channel.objects.order_by("pk"):
        channel.remember(on_hold=True, restored_up_to=last)
        for entry in channel.entries.filter(state__in=[State.INTENDED, State.DECLINED]):
            _hold(entry)
    Channel.objects.filter(state=Channel.State.OPEN).update(state=Channel.State.PAUSED)


def hold_if_restored(entry: LedgerEntry) -> None:
    """A reward intended now, for work that is in the backup, may have been paid since."""
    if entry.claim.pk <= entry.channel.remote.get("restored_up_to", 0):
        _hold(entry)


def _hold(entry: LedgerEntry) -> None:
    # A market itself refuses to approve twice, and each sync reads its verdicts first.
    if entry.kind != LedgerEntry.Kind.APPROVE or entry.channel.provider == Channel.Provider.LINKS:
        note = "The database was restored, and this may have been done since the backup."
        ledger.move(entry, State.HELD, note, sent_at=timezone.now())


def lift_hold(channel: Channel, by: User) -> None:
    if not by.is_superuser:
        raise Refusal("Payments are on hold after a restore. Ask an administrator to check them.")
    channel.remember(on_hold=False)
