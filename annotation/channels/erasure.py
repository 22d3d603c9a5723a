"""Erase what ties a rater's votes and payments to a person."""

from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from annotation import screening
from annotation.models import (
    Channel,
    ClipReport,
    DeviceCheck,
    LedgerEntry,
    Rater,
    Session,
    Submission,
    Worker,
)
from annotation.models.raters import new_pseudonym
from common.refusal import Refusal
from portal.access import visible

Status = Submission.Status


@transaction.atomic
def erase(rater: Rater, by: Any, *, leave_out_votes: bool = False) -> None:
    """Votes and amounts stay, with nothing that leads from them to the person or to each other."""
    submissions = Submission.objects.filter(worker__rater=rater)
    channels = Channel.objects.filter(pk__in=submissions.values("channel")).order_by("pk")
    for channel in channels:
        channel.lock()
    rater.refresh_from_db(from_queryset=Rater.objects.select_for_update())
    sessions = rater.sessions.all()
    if any(rows.count() != visible(rows, by).count() for rows in (sessions, channels)):
        raise Refusal("This rater also took part in others' studies. Ask an administrator.")
    entries = LedgerEntry.objects.filter(submission__in=submissions)
    paid = entries.filter(submission=OuterRef("pk"), kind__in=LedgerEntry.REWARDS)
    earned = Q(session__pay=True) | ~Q(concern="")
    undecided = Q(status__in=[Status.WORKING, Status.SUBMITTED]) | Q(
        earned, ~Exists(paid), reviewed=False
    )
    if (
        sessions.filter(state=Session.State.ACTIVE).exists()
        or submissions.filter(undecided).exists()
        or entries.filter(state__in=LedgerEntry.UNSETTLED).exists()
    ):
        raise Refusal("This rater is at work or may be owed money. Settle that, then erase them.")

    if leave_out_votes:
        for session in screening.screened_sessions().filter(rater=rater):
            screening.override(session, "use", False, "The rater was erased.", by)
    entries.update(message="")
    entries.filter(payment_list=None).update(details={})
    # The key stays, or the next sync would fetch the worker's id again.
    submissions.update(worker=None, session=None, remote_id="", concern="")
    Worker.objects.filter(rater=rater).delete()
    ClipReport.objects.filter(trial__session__rater=rater).update(comment="")
    DeviceCheck.objects.filter(session__rater=rater).update(fingerprint="", progress={})
    sessions.update(device="", answers={}, code="")
    # A browser's cookie holds the old pseudonym, and an imported one may be a name.
    rater.pseudonym = new_pseudonym()
    rater.save()
