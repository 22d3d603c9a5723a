import hashlib
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q
from rest_framework import serializers

from annotation.channels import ledger, review
from annotation.channels.erasure import erase
from annotation.channels.jobs import queue_sync
from annotation.models import LedgerEntry, Submission
from annotation.models.channels import MAX_PAYMENT_CENTS
from portal.api.fields import Username, showing
from portal.api.listing import FlagFilter
from portal.api.views import Rows, operation

Kind, State = LedgerEntry.Kind, LedgerEntry.State
MESSAGE = {"message": serializers.CharField(max_length=review.MAX_MESSAGE)}
BONUS = {
    "cents": serializers.IntegerField(min_value=1, max_value=MAX_PAYMENT_CENTS),
    "key": serializers.CharField(
        max_length=100, help_text="Your name for this bonus. Sending it again pays nothing more."
    ),
}
ANSWER = {
    "state": serializers.ChoiceField([State.DONE, State.INTENDED, State.CANCELLED]),
    "note": serializers.CharField(max_length=300, help_text="How you know."),
}


def flag(test: Q) -> FlagFilter:
    return FlagFilter(method=lambda rows, _, wanted: rows.filter(test if wanted else ~test))


class Submissions(Rows):
    """Raters' claims to a reward. Each decision on one is written to the ledger."""

    queryset = Submission.objects.select_related("worker")
    serializer_class = showing(
        Submission,
        "channel session status concern reviewed remote_id entered_at",
        worker=serializers.CharField(source="worker_external_id"),
    )
    filters = ["channel", "channel__study", "session", "status"]
    own_filters = {"to_review": flag(Q(reviewed=False) & ~Q(concern=""))}
    search_fields = ["=worker__external_id", "=remote_id", "=session__code"]

    @operation()
    def approve(self, user: User, submission: Submission) -> None:
        review.approve(submission, user)
        queue_sync(submission.channel)

    @operation(MESSAGE)
    def reject(self, user: User, submission: Submission, message: str) -> None:
        review.reject(submission, user, message)
        queue_sync(submission.channel)

    @operation({**BONUS, **MESSAGE})
    def bonus(self, user: User, submission: Submission, key: str, **values: Any) -> None:
        # A token is unique in the whole ledger, and a key only has to be so for one submission.
        token = hashlib.sha256(f"{submission.channel.public_id} {submission.pk} {key}".encode())
        review.bonus(submission, user, token=token.hexdigest()[:32], **values)
        queue_sync(submission.channel)

    @operation(MESSAGE)
    def ask_return(self, user: User, submission: Submission, message: str) -> None:
        _request(submission, Kind.ASK_RETURN, user, message)

    @operation(MESSAGE)
    def block(self, user: User, submission: Submission, message: str) -> None:
        _request(submission, Kind.BLOCK, user, message)

    @operation(MESSAGE)
    def unblock(self, user: User, submission: Submission, message: str) -> None:
        _request(submission, Kind.UNBLOCK, user, message)

    @operation()
    def dismiss(self, user: User, submission: Submission) -> None:
        review.dismiss(submission)

    @operation()
    def erase_worker(self, user: User, submission: Any) -> None:
        erase(submission.worker.rater, user)


def _request(submission: Submission, kind: Any, user: User, message: str) -> None:
    review.request(submission, kind, user, message)
    queue_sync(submission.channel)


class Ledger(Rows):
    """Each thing asked of a provider, written down before it is asked. Amounts are whole cents."""

    queryset = LedgerEntry.objects.select_related("decided_by")
    serializer_class = showing(
        LedgerEntry,
        "channel submission kind state amount_cents fee_cents reserved_cents places screen_outs "
        "message payment_list history mismatch noted created_at sent_at",
        decided_by=Username(read_only=True, allow_null=True),
    )
    filters = ["channel", "channel__study", "submission", "kind", "state"]
    own_filters = {"needs_attention": flag(LedgerEntry.FOR_A_PERSON)}

    @operation(ANSWER)
    def resolve(self, user: User, entry: LedgerEntry, **answer: Any) -> None:
        ledger.resolve(entry, by=user, **answer)
        queue_sync(entry.channel)

    @operation()
    def note(self, user: User, entry: LedgerEntry) -> None:
        ledger.note_mismatch(entry)
