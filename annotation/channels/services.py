"""A channel's life cycle. None of it calls a provider: each change queues a sync."""

import hashlib
from math import ceil
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from annotation.channels import budget, demand
from annotation.channels.jobs import queue_sync
from annotation.channels.providers import PROVIDERS, provider_of
from annotation.core import costs
from annotation.models import Channel
from common.refusal import Refusal
from studies.models import Study
from studies.services import workload

State = Channel.State

AVAILABILITY = (
    "MTurk closed on 2026-09-30, so Prolific and the plain link are what a new study can use. "
    "Neither the MTurk nor the Prolific API has been run against its live service."
)
COMMON_TERMS = (
    "title",
    "description",
    "minutes",
    "reward_cents",
    "screen_out_cents",
    "budget_cents",
    "screened_out_percent",
    "unused_percent",
    "rejected_percent",
)
SUGGESTED_HOURLY_CENTS = 1200


def term_names(channel: Channel) -> tuple[str, ...]:
    return COMMON_TERMS + provider_of(channel).options


@transaction.atomic
def create_channel(study: Study, provider: str, **terms: Any) -> Channel:
    """A draft. Terms that are left out get values that suit the study, but the budget is 0."""
    if provider not in PROVIDERS:
        raise Refusal(f"There is no provider “{provider}”. Choose prolific, links or mturk.")
    if study.state == Study.State.CLOSED:
        raise Refusal("A closed study takes no raters. Clone it instead.")
    hdr, minutes = study.design.gate.hdr, min(max(ceil(workload(study).session_minutes), 1), 240)
    needs = " You need an HDR display, with HDR turned on: this is checked first." if hdr else ""
    channel = Channel(
        study=study,
        provider=provider,
        title=f"Rate short videos{' (HDR display needed)' if hdr else ''}",
        description=f"Watch short videos without sound, and say how they look.{needs}",
        minutes=minutes,
        reward_cents=minutes * SUGGESTED_HOURLY_CENTS // 60 if PROVIDERS[provider].is_market else 0,
        screened_out_percent=50 if hdr else 10,
    )
    _apply(channel, terms)
    return channel


@transaction.atomic
def change_terms(channel: Channel, **terms: Any) -> None:
    _require(channel, "given new terms; add another channel instead", State.DRAFT)
    _apply(channel, terms)


def _apply(channel: Channel, terms: dict[str, Any]) -> None:
    if unknown := terms.keys() - set(term_names(channel)):
        raise Refusal(f"This provider has no setting {', '.join(sorted(unknown))}. Leave it out.")
    for name, value in terms.items():
        if name.endswith("_cents") and type(value) is not int:
            raise Refusal(f"{name} is not a whole number of cents. Give one.")
        setattr(channel, name, value)
    _validate(channel)
    provider = provider_of(channel)
    provider.check_terms()
    channel.account, channel.synced_at, channel.notice = "", None, ""
    channel.save()
    if provider.is_market:
        queue_sync(channel)


def _validate(channel: Channel) -> None:
    try:
        channel.clean_fields()
    except ValidationError as error:
        name, messages = next(iter(error.message_dict.items()))
        raise Refusal(f"{name}: {messages[0]}") from None
    if channel.screen_out_cents > channel.reward_cents:
        raise Refusal("The screen-out pay is more than the reward. Lower it.")


def estimate(channel: Channel) -> costs.Estimate:
    return costs.estimate(channel.terms, demand.sessions_wanted(channel.study))


def confirmation(channel: Channel) -> str:
    """Names the terms as they stand. `launch` takes it back, as proof of what was agreed to."""
    names = [*term_names(channel), "currency", "fee_basis_points", "account", "public_id"]
    return hashlib.sha256(repr([getattr(channel, name) for name in names]).encode()).hexdigest()


def may_spend(channel: Channel, user: Any) -> bool:
    return user.is_superuser or not provider_of(channel).is_market


def _check_spender(channel: Channel, user: User) -> None:
    if not may_spend(channel, user):
        raise Refusal("This spends the installation's money. Ask an administrator to do it.")


def check_launch(channel: Channel) -> None:
    provider, study = provider_of(channel), channel.study
    if study.state not in (Study.State.LIVE, Study.State.PAUSED):
        raise Refusal(f"The study is {study.state}. Only a launched study can recruit.")
    if study.simulated:
        raise Refusal("This study's raters are simulated. Recruit for a real study.")
    if channel.only_passed and not study.design.gate.hdr:
        raise Refusal("This study has no HDR check. Open the channel to everyone.")
    if channel.account != provider.account():
        raise Refusal("The provider has not priced these terms yet. Sync, then try again.")
    provider.check_launch()
    terms = channel.terms
    least = terms.cost(1, terms.screen_outs_beside(1) if provider.is_market else 0)
    if channel.budget_cents < least:
        raise Refusal(f"One rater can cost {channel.money(least)}. Set a budget that covers it.")


@transaction.atomic
def launch(channel: Channel, by: User, confirmed: str = "") -> None:
    _require(channel, "launched", State.DRAFT)
    _check_spender(channel, by)
    check_launch(channel)
    if channel.budget_cents and confirmed != confirmation(channel):
        raise Refusal("These terms are not the ones that you confirmed. Read and confirm them.")
    channel.launched_by, channel.launched_at = by, timezone.now()
    _set_state(channel, State.OPEN)


@transaction.atomic
def pause(channel: Channel) -> None:
    _require(channel, "paused", State.OPEN)
    _set_state(channel, State.PAUSED)


@transaction.atomic
def resume(channel: Channel) -> None:
    _require(channel, "resumed", State.PAUSED)
    _set_state(channel, State.OPEN)


@transaction.atomic
def close(channel: Channel) -> None:
    _require(channel, "closed", State.OPEN, State.PAUSED)
    channel.closed_at = timezone.now()
    _set_state(channel, State.CLOSED)


@transaction.atomic
def set_budget(channel: Channel, by: User, cents: int) -> None:
    _require(channel, "given a budget this way", State.OPEN, State.PAUSED, State.CLOSED)
    if cents > channel.budget_cents:
        _check_spender(channel, by)
    if cents < (least := budget.committed(channel)):
        raise Refusal(f"{channel.money(least)} is already committed. Give at least that.")
    channel.budget_cents = cents
    _validate(channel)
    channel.save()
    queue_sync(channel)


def _set_state(channel: Channel, state: Channel.State) -> None:
    channel.state = state
    channel.save()
    queue_sync(channel)


def _require(channel: Channel, done: str, *states: str) -> None:
    channel.lock()
    if channel.state not in states:
        raise Refusal(f"A channel that is {channel.state} cannot be {done}.")
