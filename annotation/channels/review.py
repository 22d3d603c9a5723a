"""Who is owed what. Earned pay is intended at once; all else waits for a person."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, Sum

from annotation.channels import budget, ledger, restored
from annotation.channels.interface import Provider
from annotation.channels.providers import provider_of
from annotation.channels.workers import was_turned_down
from annotation.models import Channel, LedgerEntry, Session, Submission
from annotation.models.channels import MAX_PAYMENT_CENTS
from common.refusal import Refusal

Kind = LedgerEntry.Kind
State = LedgerEntry.State
Status = Submission.Status
Concern = Submission.Concern
MAX_MESSAGE = 1000


def decide(provider: Provider) -> None:
    channel = provider.channel
    overruled = channel.entries.filter(
        kind=Kind.APPROVE, state=State.INTENDED, decided_by=None, submission__session__pay=False
    )
    for entry in overruled:
        ledger.move(entry, State.CANCELLED, "The session is no longer to be paid.")
    verdicts = LedgerEntry.objects.filter(submission=OuterRef("pk"), kind__in=list(ledger.VERDICTS))
    decided = Exists(verdicts.exclude(state=State.CANCELLED))
    undecided = channel.submissions.filter(~decided | ~Q(concern=""), worker__isnull=False)
    for submission in undecided.select_related("session").prefetch_related("entries"):
        due = _due(provider, submission)
        if isinstance(due, Kind):
            due = _pay_earned(provider, submission)
        if due != submission.concern:
            Submission.objects.filter(pk=submission.pk).update(concern=due, reviewed=False)


def _pay_earned(provider: Provider, submission: Submission) -> str:
    try:
        with budget.capped(provider.channel):
            submission.refresh_from_db()
            if isinstance(due := _due(provider, submission), Kind):
                _intend_reward(provider, submission, due, "Earned, by the session's record.")
    except budget.OverBudget:
        return Concern.OVER_BUDGET
    return ""


def _due(provider: Provider, submission: Submission) -> Kind | str:
    """The payment that is due, or a concern, or "" when there is nothing to do."""
    session, status = submission.session, Status(submission.status)
    verdicts = [one for one in submission.entries.all() if one.kind in ledger.VERDICTS]
    if status == Status.WORKING or any(one.state != State.CANCELLED for one in verdicts):
        return ""
    earned = None
    if session and session.state == Session.State.FINISHED:
        if not session.pay:
            return Concern.FAILED_CHECKS if status == Status.SUBMITTED else ""
        if status not in provider.payable:
            return Concern.UNPAYABLE
        earned = Kind.APPROVE
    elif was_turned_down(session) and provider.channel.screen_out_cents:
        earned = provider.screen_out_routes.get(status)
    if earned:
        return Concern.CANCELLED if any(one.kind == earned for one in verdicts) else earned
    return Concern.NO_WORK if status == Status.SUBMITTED else ""


def _intend_reward(
    provider: Provider, submission: Submission, kind: Kind, note: str, by: User | None = None
) -> LedgerEntry:
    channel = provider.channel
    amount = channel.reward_cents if kind == Kind.APPROVE else channel.screen_out_cents
    if kind == Kind.APPROVE:
        listed = provider.is_market and submission.status == Status.SUBMITTED
    else:
        listed = not channel.fixed_screen_out and _screen_outs_left(channel) > 0
    released = channel.entries.filter(kind=Kind.RELEASE).exists()
    reserved = 0 if listed and not released else channel.terms.with_fee(amount)
    fields: dict[str, Any] = {"submission": submission, "decided_by": by}
    entry = ledger.write(channel, kind, note, amount, reserved_cents=reserved, **fields)
    if not amount:
        ledger.move(entry, State.DONE, "There is nothing to pay.")
    else:
        restored.hold_if_restored(entry)
    return entry


def _screen_outs_left(channel: Channel) -> int:
    listed = channel.listings.aggregate(slots=Sum("screen_outs", default=0))["slots"]
    drawn = channel.entries.filter(kind=Kind.SCREEN_OUT, reserved_cents=0)
    return listed - drawn.exclude(state=State.CANCELLED).count()


def can_approve(submission: Submission) -> bool:
    return bool(submission.worker_id) and (
        submission.status in provider_of(submission.channel).payable
    )


def _check_undecided(submission: Submission) -> None:
    standing = submission.entries.exclude(state=State.CANCELLED)
    if standing.filter(kind__in=LedgerEntry.REWARDS).exists():
        raise Refusal("This submission already has its payment. See the ledger.")
    if standing.filter(kind=Kind.REJECT).exclude(state=State.DONE).exists():
        raise Refusal("This submission is being rejected. See the ledger.")


def approve(submission: Submission, by: User) -> LedgerEntry:
    with budget.capped(submission.channel):
        provider = _reread(submission)
        _check_undecided(submission)
        if not can_approve(submission):
            raise Refusal(f"A {submission.status} submission cannot be approved. Pay a bonus.")
        dismiss(submission)
        return _intend_reward(provider, submission, Kind.APPROVE, f"Approved by {by}.", by)


def reject(submission: Submission, by: User, message: str) -> LedgerEntry:
    """The only way in which a rejection comes to be sent."""
    with budget.capped(channel := submission.channel):
        provider = _reread(submission)
        _check_undecided(submission)
        if submission.status != Status.SUBMITTED:
            raise Refusal("Only work that was submitted and is undecided can be rejected.")
        if submission.entries.filter(kind=Kind.REJECT, state=State.DONE).exists():
            raise Refusal("The provider has undone a rejection of this work. Decide it there.")
        freed = 0 if provider.rejection_frees_place else -channel.terms.cost(1)
        message = _message(message, provider.least_rejection_message)
        entry = _ask(submission, Kind.REJECT, by, message, reserved_cents=freed)
        if not provider.is_market:
            ledger.move(entry, State.DONE, "Left off the payment lists.")
        dismiss(submission)
        return entry


def bonus(submission: Submission, by: User, cents: int, message: str, token: str) -> LedgerEntry:
    """`token` names this request: sent again with the same one, it adds no second bonus."""
    if not (isinstance(cents, int) and 0 < cents <= MAX_PAYMENT_CENTS):
        raise Refusal(f"A bonus is from 0.01 to {MAX_PAYMENT_CENTS // 100:,}. Give such an amount.")
    if not 0 < len(token) <= 32 or not (token.isascii() and token.isalnum()):
        raise Refusal("A bonus needs a token of up to 32 letters and digits. Give a new one.")
    with budget.capped(channel := submission.channel):
        _reread(submission)
        if earlier := LedgerEntry.objects.filter(token=token).first():
            if (earlier.submission_id, earlier.amount_cents) != (submission.pk, cents):
                raise Refusal("This form has already paid another bonus. Open it afresh.")
            return earlier
        fields = {"amount": cents, "reserved_cents": channel.terms.with_fee(cents), "token": token}
        return _ask(submission, Kind.BONUS, by, _message(message), **fields)


def request(submission: Submission, kind: Kind, by: User, message: str) -> LedgerEntry:
    """Ask the worker to return the submission, or have the provider block or unblock them."""
    with budget.capped(submission.channel):
        if kind not in _reread(submission).extra_kinds:
            raise Refusal(f"This provider has no “{Kind(kind).label}”.")
        if kind == Kind.ASK_RETURN:
            _check_undecided(submission)
        elif not by.is_superuser:
            raise Refusal("A block holds for the whole account. Ask an administrator.")
        waiting = submission.entries.filter(kind=kind, state__in=LedgerEntry.UNSETTLED)
        return waiting.first() or _ask(submission, kind, by, _message(message))


def dismiss(submission: Submission) -> None:
    """Take a submission off the list to review, until its concern changes."""
    Submission.objects.filter(pk=submission.pk).update(reviewed=True)


def _reread(submission: Submission) -> Provider:
    submission.refresh_from_db(fields=["status", "worker", "session"])
    if not submission.worker_id:
        raise Refusal("This rater was erased, so the provider can be told nothing about them.")
    return provider_of(submission.channel)


def _ask(submission: Submission, kind: Kind, by: User, message: str, **fields: Any) -> LedgerEntry:
    fields |= {"submission": submission, "decided_by": by, "message": message}
    return ledger.write(submission.channel, kind, f"Decided by {by}.", **fields)


def _message(message: str, least: int = 1) -> str:
    if not least <= len(message := message.strip()) <= MAX_MESSAGE:
        raise Refusal(f"The message needs {least} to {MAX_MESSAGE:,} characters. Give the reason.")
    return message
