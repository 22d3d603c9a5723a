"""Bring our submissions into line with the provider's, and write down where they differed."""

from django.db import transaction
from django.utils import timezone

from annotation import sessions
from annotation.channels import ledger
from annotation.channels.interface import Provider, Report
from annotation.channels.workers import key_of, was_turned_down, worker_for
from annotation.models import LedgerEntry, Session, Submission

Kind = LedgerEntry.Kind
State = LedgerEntry.State
Status = Submission.Status

VERDICTS = {status: kind for kind, status in ledger.VERDICTS.items()}
# Someone who never came here and asks for no money is not worth a row of personal data.
NO_CLAIM = (Status.WORKING, Status.RETURNED, Status.TIMED_OUT)


def pull(provider: Provider) -> None:
    known = dict(provider.channel.submissions.values_list("key", "status"))
    for report in provider.reports():
        status = known.get(key_of(report.remote_id, report.worker_id))
        if status != report.status and (status or report.status not in NO_CLAIM):
            _record(provider, report)


@transaction.atomic
def _record(provider: Provider, report: Report) -> None:
    channel, key = provider.channel, key_of(report.remote_id, report.worker_id)
    channel.lock()
    submission = channel.submissions.filter(key=key).first() or channel.submissions.create(
        key=key,
        remote_id=report.remote_id,
        listing=report.listing,
        worker=worker_for(provider.market, report.worker_id),
    )
    standing = submission.entries.exclude(state=State.CANCELLED)
    ours = standing.filter(kind=VERDICTS.get(Status(submission.status), ""), state=State.DONE)
    if contradicted := ours.first():
        if contradicted.sent_at and contradicted.sent_at > timezone.now() - ledger.RETRY_AFTER:
            return  # The provider's lists lag behind its answers.
        ours.update(mismatch=f"The provider now has it as {report.status.label.lower()}.")
    if kind := VERDICTS.get(report.status):
        if not (entry := standing.filter(kind=kind).first()):
            _record_providers_own(provider, submission, kind)
        elif entry.state != State.DONE:
            ledger.move(entry, State.DONE, "Found in the provider's records.")
    if report.status not in (Status.WORKING, Status.SUBMITTED):
        overtaken = standing.filter(state__in=[State.INTENDED, State.DECLINED])
        for entry in overtaken.filter(kind__in=[Kind.REJECT, Kind.ASK_RETURN, Kind.SCREEN_OUT]):
            ledger.move(entry, State.CANCELLED, f"It became {report.status.label.lower()} first.")
    submission.status = report.status
    submission.save(update_fields=["status"])


def _record_providers_own(provider: Provider, submission: Submission, kind: Kind) -> None:
    channel, session = provider.channel, submission.session
    amount, reserved = 0, 0
    if kind == Kind.SCREEN_OUT:
        amount = channel.screen_out_cents
        mismatch = "" if was_turned_down(session) else "Paid as a screen-out, but was not one here."
    elif kind == Kind.APPROVE:
        amount = channel.reward_cents
        earned = "It had earned" if session and session.pay else "It had not earned"
        mismatch = f"Approved at the provider, automatically or by hand. {earned} the reward."
        if submission.status not in (Status.WORKING, Status.SUBMITTED):  # It held no place.
            reserved = channel.terms.cost(1)
    else:
        mismatch = "Rejected at the provider, not from here."
        reserved = 0 if provider.rejection_frees_place else -channel.terms.cost(1)
    ledger.write(
        channel,
        kind,
        "Done by the provider.",
        amount,
        submission=submission,
        state=State.DONE,
        reserved_cents=reserved,
        mismatch=mismatch,
    )


def end_unpaid_sessions(provider: Provider) -> None:
    """Nobody should go on rating for a place that can no longer be paid."""
    lost = {Status.RETURNED, Status.TIMED_OUT} - set(provider.payable)
    for session in Session.objects.filter(
        submission__channel=provider.channel,
        submission__status__in=lost,
        state=Session.State.ACTIVE,
    ):
        with sessions.locked(session.pk) as locked:
            sessions.leave(locked, "left")
