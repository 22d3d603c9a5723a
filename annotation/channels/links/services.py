"""Invitations, the checking of codes, and payment lists."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TextIO

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Max, Q, QuerySet
from django.db.models.functions import Left
from django.utils import timezone

from annotation.channels import ledger
from annotation.channels.erasure import erase
from annotation.channels.links.pages import CLAIM_DIGITS, MAX_ID, claim_code
from annotation.channels.links.provider import Links
from annotation.channels.sync import settle_links
from annotation.core.costs import units
from annotation.models import Channel, LedgerEntry, Rater, Submission, Worker
from common.refusal import Refusal
from common.tables import write_csv

State = LedgerEntry.State
MAX_INVITATIONS = 10_000


def _links(channel: Channel) -> Links:
    if channel.provider != Channel.Provider.LINKS:
        raise Refusal("Only a link channel has invitations, codes and payment lists.")
    return Links(channel)


def invitations(channel: Channel) -> QuerySet[Worker]:
    return Worker.objects.filter(market=_links(channel).market).order_by("pk")


@transaction.atomic
def invite(channel: Channel, names: Iterable[str]) -> int:
    """One link for each name or address. One that is already invited, in any case, keeps theirs."""
    channel.lock()
    if not channel.invitations_only or channel.state == Channel.State.DRAFT:
        raise Refusal("Invitations need a launched channel that is for invitations only.")
    known = {name.casefold() for name in invitations(channel).values_list("external_id", flat=True)}
    tidy = filter(None, (" ".join(name.split()) for name in names))
    new = list({name.casefold(): name for name in tidy if name.casefold() not in known}.values())
    if len(known) + len(new) > MAX_INVITATIONS:
        raise Refusal(f"A channel takes {MAX_INVITATIONS:,} invitations. Add another channel.")
    if any(len(name) > MAX_ID or not name.isprintable() for name in new):
        raise Refusal(f"A name is up to {MAX_ID} printable characters. Give one on each line.")
    raters = Rater.objects.bulk_create(Rater() for _ in new)
    Worker.objects.bulk_create(
        Worker(market=Links(channel).market, external_id=name, rater=rater)
        for name, rater in zip(new, raters, strict=True)
    )
    return len(new)


def erase_invitation(channel: Channel, name: str, by: User) -> None:
    wanted = " ".join(name.split()).casefold()
    found = (one for one in invitations(channel) if one.external_id.casefold() == wanted)
    if not (worker := next(found, None)):
        raise Refusal("Nobody of that name is invited. Download the invitations to see who is.")
    erase(worker.rater, by)


def write_invitations(channel: Channel, target: TextIO) -> None:
    rows = [
        (worker.external_id, f"{channel.link}?invitation={worker.token}")
        for worker in invitations(channel)
    ]
    _write(rows, ["name", "link"], target)


@dataclass(frozen=True)
class CheckedCode:
    code: str
    submission: Submission | None
    repeated: bool


def check_codes(channel: Channel, text: str) -> list[CheckedCode]:
    settle_links(_links(channel))
    codes = re.findall(r"[^\s,;\"'\0]+", text.upper())
    claims = channel.submissions.annotate(
        code=F("session__code"), digits=Left("remote_id", CLAIM_DIGITS)
    ).filter(Q(code__in=codes) | Q(code="", digits__in=[code[1:].lower() for code in codes]))
    claims = claims.select_related("session").prefetch_related("entries")
    known = {claim_code(one.code, one.remote_id): one for one in claims}
    checked, seen = [], set()
    for code in codes:
        checked.append(CheckedCode(code, known.get(code), code in seen))
        seen.add(code)
    return checked


def _check_not_on_hold(channel: Channel) -> None:
    if channel.on_hold:
        raise Refusal("Payments are on hold after a restore. Have an administrator lift the hold.")


def make_payment_list(channel: Channel, by: User) -> int:
    """Put all that is owed on a new list. No payment is ever on two."""
    settle_links(_links(channel))
    with transaction.atomic():
        channel.lock()
        _check_not_on_hold(channel)
        number = channel.entries.aggregate(last=Max("payment_list", default=0))["last"] + 1
        step = ledger.history_line(State.SENT, f"{by} put it on list {number}.")
        if not channel.entries.filter(state=State.INTENDED).update(
            state=State.SENT, payment_list=number, sent_at=timezone.now(), details={"list": [step]}
        ):
            raise Refusal("Nothing is owed that is not already on a list.")
    return number


@transaction.atomic
def mark_list_paid(channel: Channel, number: int, by: User) -> None:
    channel.lock()
    listed = channel.entries.filter(payment_list=number, state=State.SENT)
    if not (first := listed.first()):
        raise Refusal(f"There is no unpaid list {number}. Choose another.")
    for kind in LedgerEntry.REWARDS:
        ledger.show_verdicts(listed, kind)
    step = ledger.history_line(State.DONE, f"{by} marked list {number} as paid.")
    listed.update(state=State.DONE, details={"list": [*first.details["list"], step]})


def write_payment_list(channel: Channel, number: int, target: TextIO) -> None:
    _check_not_on_hold(channel)
    entries = channel.entries.filter(payment_list=number).order_by("pk")
    found = entries.values_list(
        "pk",
        "submission__worker__external_id",
        "submission__session__code",
        "submission__remote_id",
        "kind",
        "amount_cents",
        "state",
    )
    anonymous, kinds = Links(channel).is_anonymous, dict(LedgerEntry.Kind.choices)
    rows = [
        (
            entry,
            "" if anonymous else name or "",
            claim_code(code, remote_id),
            kinds[kind],
            units(cents),
            channel.currency,
            "yes" if state == State.DONE else "no",
        )
        for entry, name, code, remote_id, kind, cents, state in found
    ]
    if not rows:
        raise Refusal(f"There is no payment list {number}. Make one first.")
    _write(rows, ["entry", "payee", "code", "for", "amount", "currency", "paid"], target)


def _write(rows: list, columns: list[str], target: TextIO) -> None:
    import pandas as pd

    write_csv(pd.DataFrame(rows, columns=columns), target)
