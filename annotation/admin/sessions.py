from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.html import format_html_join

from annotation import screening
from annotation.core.gate.advice import REASONS
from annotation.core.screening import label_of
from annotation.models import Override, Session
from portal.pages import Menu, Operation, OperationForm, Panel, ReadOnlyPage

RULINGS = {"yes": True, "no": False, "screening": None}


def is_screened(session: Session) -> bool:
    return session.state == Session.State.FINISHED and session.trial_count > 0


class OverrideForm(OperationForm):
    decision = forms.ChoiceField(
        choices=[
            (Override.Decision.USE, "Whether the votes are used"),
            (Override.Decision.PAY, "Whether the rater is paid"),
        ],
        widget=forms.RadioSelect,
    )
    ruling = forms.ChoiceField(
        choices=[("yes", "Yes"), ("no", "No"), ("screening", "As screening decides")],
        widget=forms.RadioSelect,
    )
    reason = forms.CharField(max_length=500)


@admin.register(Session)
class SessionPage(ReadOnlyPage):
    menu = Menu("Rating", "rate_review", 20)
    list_display = ["__str__", "study", "rater", "state", "pay", "use", "reasons", "started_at"]
    list_filter = [("study", admin.RelatedOnlyFieldListFilter), "state", "pay", "use"]
    list_select_related = ["study", "rater"]
    search_fields = ["=code", "rater__pseudonym"]
    search_help_text = "A completion code or a pseudonym"
    fields = [
        ("study", "rater"),
        ("state", "stage"),
        ("started_at", "ended_at"),
        ("channel", "code"),
    ]

    def reasons(self, session: Session) -> str:
        labels = map(label_of, session.pay_reasons + session.use_reasons)
        return ", ".join(dict.fromkeys(labels)) or session.end_reason.replace("_", " ")

    @Panel(title="Decisions", when=is_screened, order=10)
    def decisions(self, request: HttpRequest, session: Session) -> str:
        log = session.overrides.select_related("by").order_by("pk")
        return render_to_string("annotation/admin/decisions.html", {"session": session, "log": log})

    @Panel(title="Device", when=lambda session: session.device_check_id is not None, order=20)
    def device_facts(self, request: HttpRequest, session: Any) -> str:
        check = session.device_check
        reasons = [REASONS.get(code, code) for code in check.reasons]
        return render_to_string(
            "annotation/admin/device.html", {"check": check, "reasons": reasons}
        )

    @Panel(title="Votes", when=lambda session: session.trial_count > 0, order=30)
    def cast_votes(self, request: HttpRequest, session: Session) -> str:
        votes = session.votes.select_related("trial", "stimulus", "other").order_by("pk")
        return render_to_string("annotation/admin/votes.html", {"votes": votes})

    @Panel(title="Questionnaire", when=lambda session: bool(session.answers), order=40)
    def questionnaire(self, request: HttpRequest, session: Session) -> str:
        return format_html_join("", "<h3>{}</h3><p>{}</p>", session.answers.items())

    @Operation(title="Override", when=is_screened, form=OverrideForm)
    def override(self, request: Any, session: Session, form: OverrideForm) -> str:
        """Your ruling stands over screening, and is logged with your name. No vote is changed,
        and a payment that has been made is not taken back."""
        given = form.cleaned_data
        ruling = RULINGS[given["ruling"]]
        screening.override(session, given["decision"], ruling, given["reason"], request.user)
        return "Your ruling is logged."
