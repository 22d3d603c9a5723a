from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string

from annotation.channels import ledger
from annotation.channels.jobs import queue_sync
from annotation.models import LedgerEntry
from portal.pages import Menu, Operation, OperationForm, Panel, ReadOnlyPage

State = LedgerEntry.State


def is_stuck(entry: LedgerEntry) -> bool:
    return entry.state in (State.HELD, State.DECLINED)


def is_mismatched(entry: LedgerEntry) -> bool:
    return bool(entry.mismatch) and not entry.noted


class ResolveForm(OperationForm):
    state = forms.ChoiceField(
        label="What does the provider's site show?",
        choices=[
            (State.DONE, "It was carried out"),
            (State.INTENDED, "It was not carried out: send it again"),
            (State.CANCELLED, "It was not carried out: cancel it"),
        ],
        widget=forms.RadioSelect,
    )
    note = forms.CharField(label="How do you know?", max_length=300)


class ForAPerson(admin.SimpleListFilter):
    title, parameter_name = "attention", "attention"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("open", "Held, declined or mismatched")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(LedgerEntry.FOR_A_PERSON) if self.value() else queryset


@admin.register(LedgerEntry)
class LedgerPage(ReadOnlyPage):
    menu = Menu("Rating", "account_balance", 45)
    list_display = ["__str__", "channel", "kind", "amount", "state", "problem", "created_at"]
    list_filter = [ForAPerson, ("channel", admin.RelatedOnlyFieldListFilter), "kind", "state"]
    list_select_related = ["channel"]
    fields = [
        ("channel", "submission"),
        ("kind", "state"),
        ("amount", "fee"),
        ("from_budget", "decided_by"),
        "message",
    ]

    def amount(self, entry: LedgerEntry) -> str:
        if entry.kind == LedgerEntry.Kind.PLACES:
            return f"Places: {entry.places}, screen-outs: {entry.screen_outs}"
        return entry.channel.money(entry.amount_cents) if entry.amount_cents else ""

    def fee(self, entry: LedgerEntry) -> str:
        return entry.channel.money(entry.fee_cents)

    @admin.display(description="Newly taken from the budget")
    def from_budget(self, entry: LedgerEntry) -> str:
        return entry.channel.money(entry.reserved_cents)

    def problem(self, entry: LedgerEntry) -> str:
        return entry.history[-1]["note"] if is_stuck(entry) else entry.mismatch

    @Panel(title="What happened")
    def steps(self, request: HttpRequest, entry: LedgerEntry) -> str:
        context = {"entry": entry, "history": entry.history + entry.details.get("list", [])}
        return render_to_string("annotation/admin/ledger_entry.html", context)

    @Operation(title="Resolve", when=is_stuck, form=ResolveForm, primary=True, admins_only=True)
    def resolve(self, request: Any, entry: LedgerEntry, form: ResolveForm) -> str:
        """Look on the provider's own site first. A bonus on Prolific that is sent again after it
        was carried out is paid twice. Your answer is logged with your name."""
        ledger.resolve(entry, by=request.user, **form.cleaned_data)
        queue_sync(entry.channel)
        return "Your answer is logged."

    @Operation(title="Mark as seen", when=is_mismatched)
    def note(self, request: HttpRequest, entry: LedgerEntry) -> str:
        """The mismatch stays in the ledger, but no longer asks for attention."""
        ledger.note_mismatch(entry)
        return "It is marked as seen."
