from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string

from annotation.admin.channel_forms import CentsField
from annotation.channels import review
from annotation.channels.erasure import erase
from annotation.channels.jobs import queue_sync
from annotation.channels.providers import provider_of
from annotation.models import LedgerEntry, Rater, Submission
from annotation.models.channels import new_token
from portal.pages import (
    Menu,
    Operation,
    OperationForm,
    Page,
    Panel,
    ReadOnlyPage,
    adds_to,
)

Kind = LedgerEntry.Kind


def is_undecided(submission: Submission) -> bool:
    return submission.status == Submission.Status.SUBMITTED


def needs_review(submission: Submission) -> bool:
    return bool(submission.concern) and not submission.reviewed


def is_known(submission: Submission) -> bool:
    return submission.worker_id is not None


def can_ask_return(submission: Submission) -> bool:
    offered = provider_of(submission.channel).extra_kinds
    return is_undecided(submission) and Kind.ASK_RETURN in offered


def can_block(submission: Submission) -> bool:
    return is_known(submission) and Kind.BLOCK in provider_of(submission.channel).extra_kinds


class MessageForm(OperationForm):
    message = forms.CharField(
        widget=forms.Textarea({"rows": 4}),
        max_length=review.MAX_MESSAGE,
        help_text="The rater reads this, if the provider passes messages on.",
    )


class BonusForm(MessageForm):
    cents = CentsField()
    token = forms.CharField(widget=forms.HiddenInput, initial=new_token)
    field_order = ["cents", "message"]

    def prepare(self) -> None:
        self.fields["cents"].label = f"Amount in {self.subject.channel.currency}"


class ToReview(admin.SimpleListFilter):
    title, parameter_name = "review", "review"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("open", "Waiting for a person")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(reviewed=False).exclude(concern="") if self.value() else queryset


@admin.register(Submission)
class SubmissionPage(ReadOnlyPage):
    menu = Menu("Rating", "assignment_turned_in", 40)
    list_display = ["__str__", "channel", "status", "to_review", "entered_at"]
    list_filter = [ToReview, ("channel", admin.RelatedOnlyFieldListFilter), "status"]
    list_select_related = ["channel"]
    search_fields = ["=worker__external_id", "=remote_id", "=session__code"]
    search_help_text = "A worker's id, a submission's id or a completion code"
    fields = [("channel", "status"), ("worker_name", "remote_id"), ("session", "entered_at")]

    def to_review(self, submission: Submission) -> str:
        return submission.get_concern_display() if needs_review(submission) else ""

    @admin.display(description="Worker")
    def worker_name(self, submission: Submission) -> str:
        return submission.worker_external_id or "Erased"

    @Panel(title="Pay")
    def pay(self, request: HttpRequest, submission: Submission) -> str:
        entries = submission.entries.order_by("pk")
        context = {
            "submission": submission,
            "entries": [(one, submission.channel.money(one.amount_cents)) for one in entries],
            "auto_approval": provider_of(submission.channel).auto_approval,
        }
        return render_to_string("annotation/admin/submission.html", context)

    def _queued(self, submission: Submission) -> str:
        queue_sync(submission.channel)
        return "It is in the ledger."

    @Operation(title="Approve", when=review.can_approve, order=10)
    def approve(self, request: Any, submission: Submission) -> str:
        """Pay the reward. Whether the votes are used is decided apart from this."""
        review.approve(submission, request.user)
        return self._queued(submission)

    @Operation(title="Ask to return", when=can_ask_return, form=MessageForm, order=11)
    def ask_return(self, request: Any, submission: Submission, form: MessageForm) -> str:
        """A returned submission is not paid, and does not count against the participant."""
        review.request(submission, Kind.ASK_RETURN, request.user, form.cleaned_data["message"])
        return self._queued(submission)

    @Operation(title="Reject", when=is_undecided, form=MessageForm, order=12)
    def reject(self, request: Any, submission: Submission, form: MessageForm) -> str:
        """The rater is not paid. On a market a rejection harms their standing, so keep it for clear
        cases. It is logged with your name."""
        review.reject(submission, request.user, form.cleaned_data["message"])
        return self._queued(submission)

    @Operation(title="Pay a bonus", when=is_known, form=BonusForm, order=13)
    def bonus(self, request: Any, submission: Submission, form: BonusForm) -> str:
        """It comes out of the channel's budget, with its fee, and cannot be taken back."""
        review.bonus(submission, request.user, **form.cleaned_data)
        return self._queued(submission)

    @Operation(title="Mark as reviewed", when=needs_review, order=14)
    def dismiss(self, request: HttpRequest, submission: Submission) -> str:
        """Take it off the list to review. Nothing is sent to the provider."""
        review.dismiss(submission)
        return "It is marked as reviewed."

    @Operation(title="Block on MTurk", when=can_block, form=MessageForm, admins_only=True)
    def block(self, request: Any, submission: Submission, form: MessageForm) -> str:
        """The worker can take none of this account's HITs, and may lose their own account. To keep
        someone out of your studies only, block them on their rater's page."""
        review.request(submission, Kind.BLOCK, request.user, form.cleaned_data["message"])
        return self._queued(submission)

    @Operation(title="Unblock on MTurk", when=can_block, form=MessageForm, admins_only=True)
    def unblock(self, request: Any, submission: Submission, form: MessageForm) -> str:
        review.request(submission, Kind.UNBLOCK, request.user, form.cleaned_data["message"])
        return self._queued(submission)

    @Operation(title="Erase the rater", when=is_known, order=90)
    def erase_worker(self, request: HttpRequest, submission: Any) -> str:
        """Delete this worker's id, questionnaire answers and device details, in every study. Votes
        and amounts stay, with nothing that leads to the person. This cannot be undone."""
        erase(submission.worker.rater, request.user)
        return "The rater is erased."


class EraseForm(OperationForm):
    leave_out = forms.BooleanField(label="Also leave out their votes", required=False)


@adds_to(Rater)
class RaterErasure(Page):
    @Operation(title="Erase", form=EraseForm, order=90)
    def erase_rater(self, request: HttpRequest, rater: Rater, form: EraseForm) -> str:
        """Delete this rater's worker id, questionnaire answers and device details. Votes and
        amounts stay, with nothing that leads to the person. This cannot be undone."""
        erase(rater, request.user, leave_out_votes=form.cleaned_data["leave_out"])
        return "The rater is erased."
