from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from rest_framework import serializers

from annotation.channels import budget, restored, services
from annotation.channels.jobs import queue_sync
from annotation.channels.links import services as links
from annotation.channels.providers import PROVIDERS
from annotation.core.costs import Estimate
from annotation.models import Channel
from annotation.models.channels import MAX_BUDGET_CENTS
from common.refusal import Refusal
from portal.api.fields import columns, showing
from portal.api.views import Count, Rows, download, operation
from studies.models import Study

OPTIONS = (name for provider in PROVIDERS.values() for name in provider.options)
TERM_NAMES = " ".join(dict.fromkeys([*services.COMMON_TERMS, *OPTIONS]))
TERMS = columns(Channel, TERM_NAMES, optional=True)
LIST_NUMBER = {"number": serializers.IntegerField(min_value=1, max_value=10**9 - 1)}
CONFIRMED = serializers.CharField(default="", help_text="The `confirmation` that `costs` gave.")
ChannelShown = showing(
    Channel,
    f"study provider state {TERM_NAMES} fee_basis_points notice synced_at launched_at closed_at",
    link=serializers.CharField(),
    on_hold=serializers.BooleanField(),
)


@dataclass(frozen=True)
class Cost:
    estimate: Estimate
    total_cents: int
    budget_cents: int
    committed_cents: int
    spent_cents: int
    confirmation: str


@dataclass(frozen=True)
class Code:
    code: str
    submission: int | None
    repeated: bool


@dataclass(frozen=True)
class PaymentList:
    number: int


class StudyChannels:
    @operation({**columns(Channel, "provider"), **TERMS}, gives=ChannelShown, status=201)
    def recruit(self, user: User, study: Study, **values: Any) -> Channel:
        return services.create_channel(study, **values)


class Channels(Rows):
    """Ways to find and pay raters. Amounts are whole cents."""

    queryset = Channel.objects.all()
    serializer_class = ChannelShown
    filters = ["study", "provider", "state"]

    invitations = download("invitations", "text/csv")
    payment_list = download("payment_list", "text/csv", LIST_NUMBER)

    @operation(TERMS)
    def partial_update(self, user: User, channel: Channel, **terms: Any) -> None:
        """Change a draft's terms."""
        services.change_terms(channel, **terms)

    @operation()
    @transaction.atomic
    def destroy(self, user: User, channel: Channel) -> None:
        """Delete a draft."""
        channel.lock()
        if channel.state != Channel.State.DRAFT:
            raise Refusal("Only a draft can be deleted. Close the channel instead.")
        channel.delete()

    @operation(gives=Cost, reads=True)
    def costs(self, user: User, channel: Channel) -> Cost:
        """What the work still wanted should cost, and what is committed and spent so far."""
        estimate = services.estimate(channel)
        cents = channel.budget_cents, budget.committed(channel), budget.spent(channel)
        return Cost(estimate, estimate.total, *cents, services.confirmation(channel))

    @operation({"confirmed": CONFIRMED})
    def launch(self, user: User, channel: Channel, confirmed: str) -> None:
        services.launch(channel, user, confirmed)

    @operation()
    def pause(self, user: User, channel: Channel) -> None:
        services.pause(channel)

    @operation()
    def resume(self, user: User, channel: Channel) -> None:
        services.resume(channel)

    @operation()
    def close(self, user: User, channel: Channel) -> None:
        services.close(channel)

    @operation({"cents": serializers.IntegerField(min_value=0, max_value=MAX_BUDGET_CENTS)})
    def set_budget(self, user: User, channel: Channel, cents: int) -> None:
        services.set_budget(channel, user, cents)

    @operation()
    def sync(self, user: User, channel: Channel) -> None:
        queue_sync(channel)

    @operation()
    def lift_hold(self, user: User, channel: Channel) -> None:
        restored.lift_hold(channel, user)
        queue_sync(channel)

    @operation({"names": serializers.ListField(child=serializers.CharField())}, gives=Count)
    def invite(self, user: User, channel: Channel, names: list[str]) -> Count:
        return Count(links.invite(channel, names))

    @operation({"name": serializers.CharField(max_length=200)})
    def erase_invitee(self, user: User, channel: Channel, name: str) -> None:
        links.erase_invitation(channel, name, user)

    @operation({"codes": serializers.ListField(child=serializers.CharField())}, gives=list[Code])
    def check_codes(self, user: User, channel: Channel, codes: list[str]) -> list[Code]:
        """Find the submission of each code that raters handed in. A false code has none."""
        return [
            Code(one.code, one.submission.pk if one.submission else None, one.repeated)
            for one in links.check_codes(channel, " ".join(codes))
        ]

    @operation(gives=PaymentList, status=201)
    def make_payment_list(self, user: User, channel: Channel) -> PaymentList:
        return PaymentList(links.make_payment_list(channel, user))

    @operation(LIST_NUMBER)
    def mark_paid(self, user: User, channel: Channel, number: int) -> None:
        links.mark_list_paid(channel, number, user)
