from decimal import Decimal
from typing import Any

from django import forms
from django.template.loader import render_to_string
from django.utils.html import format_html
from django.utils.text import capfirst

from annotation.channels import budget, services
from annotation.channels.providers import provider_of
from annotation.models import Channel, LedgerEntry
from common.refusal import Refusal
from portal.pages import OperationForm

HELP = {
    "reward_cents": "For one finished session, before fees.",
    "screen_out_cents": "For someone who fails the quiz or the device checks.",
    "budget_cents": "The most that this channel may ever commit, with fees and bonuses.",
}


class CentsField(forms.DecimalField):
    """Typed as 1.50, and given as 150."""

    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_digits=9, decimal_places=2, **options)

    def prepare_value(self, value: Any) -> Any:
        return Decimal(value).scaleb(-2) if isinstance(value, int) else value

    def clean(self, value: Any) -> int:
        return int(super().clean(value) * 100)


def cost_report(channel: Channel) -> str:
    estimate, provider = services.estimate(channel), provider_of(channel)
    try:
        services.check_launch(channel)
        problem = ""
    except Refusal as refusal:
        problem = str(refusal)
    cents = {
        "total": estimate.total,
        "rewards": estimate.rewards,
        "screen_out_pay": estimate.screen_out_pay,
        "fees": estimate.fees,
        "reward": channel.reward_cents,
        "hourly": channel.terms.hourly,
        "budget": channel.budget_cents,
    }
    context = {
        "channel": channel,
        "estimate": estimate,
        "money": {name: channel.money(amount) for name, amount in cents.items()},
        "paid": estimate.used + estimate.unused,
        "fee_percent": channel.fee_basis_points / 100,
        "priced": bool(channel.account) or not provider.is_market,
        "market": provider.is_market,
        "problem": problem,
    }
    return render_to_string("annotation/admin/channel_cost.html", context)


class ProviderForm(OperationForm):
    provider = forms.ChoiceField(
        choices=[
            ("prolific", "Prolific: recruits and pays through its API"),
            ("links", "Link: one open link or personal invitations; you pay from a list"),
            ("mturk", "MTurk (closed): HITs, on the endpoint that the installation sets"),
        ],
        initial="prolific",
        widget=forms.RadioSelect,
    )

    def summary(self) -> str:
        return format_html('<p class="nj-note nj-warn">{}</p>', services.AVAILABILITY)


class TermsForm(OperationForm):
    def prepare(self) -> None:
        for name in services.term_names(self.subject):
            column: Any = Channel._meta.get_field(name)
            if name in HELP:
                field = CentsField(label=capfirst(column.verbose_name), help_text=HELP[name])
            else:
                field = column.formfield(validators=column.validators)
            self.fields[name], self.initial[name] = field, getattr(self.subject, name)
        self.fields["description"].widget.attrs["rows"] = 3

    def summary(self) -> str:
        if not provider_of(self.subject).is_market:
            return ""
        return format_html(
            '<p class="nj-note nj-warn">{}</p><p>Amounts are in the account\'s currency.</p>',
            services.AVAILABILITY,
        )


class LaunchForm(OperationForm):
    confirmed = forms.CharField(widget=forms.HiddenInput)

    def prepare(self) -> None:
        channel = self.subject
        self.initial["confirmed"] = services.confirmation(channel)
        if channel.budget_cents:
            label = f"I agree that this channel spends up to {channel.money(channel.budget_cents)}"
            self.fields["agreed"] = forms.BooleanField(label=label, label_suffix="")

    def summary(self) -> str:
        return cost_report(self.subject)


class BudgetForm(OperationForm):
    cents = CentsField(label="Budget", help_text=HELP["budget_cents"])

    def prepare(self) -> None:
        self.initial["cents"] = self.subject.budget_cents

    def summary(self) -> str:
        committed = self.subject.money(budget.committed(self.subject))
        return format_html("<p>Committed so far: {}.</p>", committed)


class InviteForm(OperationForm):
    names = forms.CharField(widget=forms.Textarea, help_text="A name or address on each line.")


class NameForm(OperationForm):
    name = forms.CharField(max_length=200)


class CodesForm(OperationForm):
    codes = forms.CharField(widget=forms.Textarea, max_length=200_000)


class PaidListForm(OperationForm):
    number = forms.TypedChoiceField(label="List", coerce=int, widget=forms.RadioSelect)

    def prepare(self) -> None:
        unpaid = self.subject.entries.filter(state=LedgerEntry.State.SENT).order_by("payment_list")
        numbers = unpaid.values_list("payment_list", flat=True).distinct()
        field: Any = self.fields["number"]
        field.choices = [(number, f"List {number}") for number in numbers]
