"""HIT types, HITs and qualifications."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any
from xml.sax.saxutils import escape

from django.utils import timezone

from annotation.channels.mturk.client import call, items
from annotation.core.costs import units
from annotation.models import Channel, LedgerEntry, Listing

# A HIT with ten assignments or more pays the fee twice.
BATCH = 9
# Renewed by each sync, so the HITs of an installation that has died go away by themselves.
LIFETIME = timedelta(hours=6)
AUTO_APPROVAL = timedelta(days=30)
APPROVAL_RATE, HITS_APPROVED, LOCALE = (
    "000000000000000000L0",
    "00000000000000000040",
    "00000000000000000071",
)
PASSED_NAME = "Nitjury: passed the HDR display check"
QUESTION_SCHEMA = (
    "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2006-07-14/"
    "ExternalQuestion.xsd"
)


def countries(channel: Channel) -> list[str]:
    return re.findall(r"[^\s,;]+", channel.countries.upper())


def passed_qualification(channel: Channel) -> str:
    """One for the whole account, so that a later study can ask for it."""
    if "qualification" not in channel.remote:
        owned = items(
            "list_qualification_types",
            "QualificationTypes",
            Query="Nitjury",
            MustBeRequestable=False,
            MustBeOwnedByCaller=True,
        )
        found = next((one for one in owned if one["Name"] == PASSED_NAME), None)
        if not found:
            found = call(
                "create_qualification_type",
                Name=PASSED_NAME,
                Description="Granted to workers whose display passed our HDR check.",
                QualificationTypeStatus="Active",
            )["QualificationType"]
        channel.remember(qualification=found["QualificationTypeId"])
    return channel.remote["qualification"]


def _requirements(channel: Channel) -> list[dict[str, Any]]:
    least = {APPROVAL_RATE: channel.min_approval_percent, HITS_APPROVED: channel.min_approved}
    wanted: dict[str, dict[str, Any]] = {
        name: {"Comparator": "GreaterThanOrEqualTo", "IntegerValues": [value]}
        for name, value in least.items()
        if value
    }
    if codes := countries(channel):
        wanted[LOCALE] = {"Comparator": "In", "LocaleValues": [{"Country": one} for one in codes]}
    if channel.only_passed:
        wanted[passed_qualification(channel)] = {"Comparator": "Exists"}
    return [{"QualificationTypeId": name, **rule} for name, rule in wanted.items()]


def hit_type(channel: Channel) -> str:
    """MTurk gives the same id for the same values, so a repeat makes nothing new."""
    if "hit_type" not in channel.remote:
        made = call(
            "create_hit_type",
            Title=channel.title,
            Description=channel.description,
            Keywords="video, quality, rating",
            Reward=units(channel.reward_cents),
            AssignmentDurationInSeconds=int(channel.time_allowed.total_seconds()),
            AutoApprovalDelayInSeconds=int(AUTO_APPROVAL.total_seconds()),
            QualificationRequirements=_requirements(channel),
        )
        channel.remember(hit_type=made["HITTypeId"])
    return channel.remote["hit_type"]


def create(entry: LedgerEntry, listing: Listing) -> None:
    question = (
        f'<ExternalQuestion xmlns="{QUESTION_SCHEMA}">'
        f"<ExternalURL>{escape(entry.channel.link)}</ExternalURL>"
        "<FrameHeight>0</FrameHeight></ExternalQuestion>"
    )
    made = call(
        "create_hit_with_hit_type",
        HITTypeId=entry.channel.remote["hit_type"],
        MaxAssignments=entry.places,
        LifetimeInSeconds=int(LIFETIME.total_seconds()),
        Question=question,
        RequesterAnnotation=entry.token,
        UniqueRequestToken=entry.token,
    )
    _adopt(listing, made["HIT"])


def find(entry: LedgerEntry, listing: Listing) -> bool:
    for hit in items("list_hits", "HITs"):
        if hit.get("RequesterAnnotation") == entry.token:
            _adopt(listing, hit)
            return True
    return False


def _adopt(listing: Listing, hit: dict[str, Any]) -> None:
    _update(listing, remote_id=hit["HITId"], listed_until=hit["Expiration"])


def renew(listing: Listing) -> None:
    now = timezone.now()
    if listing.listed_until is None or listing.listed_until < now + LIFETIME / 2:
        # Each mark is cleared before the call and set after it, so a crash leads to a repeat.
        _update(listing, withdrawn=False)
        call("update_expiration_for_hit", HITId=listing.remote_id, ExpireAt=now + LIFETIME)
        _update(listing, listed_until=now + LIFETIME)


def expire(listing: Listing) -> None:
    _update(listing, listed_until=None)
    long_ago = datetime(2020, 1, 1, tzinfo=UTC)
    call("update_expiration_for_hit", HITId=listing.remote_id, ExpireAt=long_ago)
    _update(listing, withdrawn=True)


def _update(listing: Listing, **fields: Any) -> None:
    Listing.objects.filter(pk=listing.pk).update(**fields)
