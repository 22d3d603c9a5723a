"""A channel's one study on Prolific: its draft, its places and its status."""

import secrets
from html import escape
from typing import Any

from annotation.channels.prolific import client
from annotation.channels.prolific.client import call, items
from annotation.models import Channel, LedgerEntry, Listing

GROUP_NAME = "Nitjury: passed the HDR display check"
PARAMETERS = "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"


def passed_group(channel: Channel) -> str:
    """One for the whole workspace, so that a later study can ask for it."""
    if "group" not in channel.remote:
        workspace = client.workspace()
        groups = items("participant-groups", workspace_id=workspace, active="true")
        found = next((one for one in groups if one["name"] == GROUP_NAME), None) or call(
            "POST", "participant-groups", {"workspace_id": workspace, "name": GROUP_NAME}
        )
        channel.remember(group=found["id"])
    return channel.remote["group"]


def has_screen_out_code(channel: Channel) -> bool:
    return channel.fixed_screen_out and channel.screen_out_cents > 0


def _codes(channel: Channel, screen_outs: int) -> list[dict[str, Any]]:
    # A code is shared by everyone and proves nothing, so it must not approve.
    review = {"action": "MANUALLY_REVIEW"}
    codes = [{"code": channel.remote["code"], "code_type": "COMPLETED", "actions": [review]}]
    if has_screen_out_code(channel):
        pay = {
            "action": "FIXED_SCREEN_OUT_PAYMENT",
            "fixed_screen_out_reward": channel.screen_out_cents,
            "slots": screen_outs,
        }
        code = channel.remote["screen_out_code"]
        codes.append({"code": code, "code_type": "FIXED_SCREENOUT", "actions": [pay]})
    return codes


def _filters(channel: Channel) -> list[dict[str, Any]]:
    filters: list[dict[str, Any]] = []
    if least := channel.min_approval_percent:
        rates = {"lower": least, "upper": 100}
        filters.append({"filter_id": "approval_rate", "selected_range": rates})
    if channel.only_passed:
        group = [passed_group(channel)]
        filters.append({"filter_id": "participant_group_allowlist", "selected_values": group})
    return filters


def new_listing(channel: Channel) -> Listing:
    codes = {name: secrets.token_hex(4).upper() for name in ("code", "screen_out_code")}
    channel.remember(**codes, name=f"Nitjury {channel.pk} {secrets.token_hex(4)}")
    return channel.listings.create()


def draft(entry: LedgerEntry, listing: Listing) -> None:
    """Make the draft that `entry` will publish, or bring one from an earlier try up to date."""
    channel = entry.channel
    study = {
        "name": channel.title,
        "internal_name": channel.remote["name"],
        "description": "".join(
            f"<p>{escape(line)}</p>" for line in channel.description.splitlines() if line
        ),
        "external_study_url": f"{channel.link}?{PARAMETERS}",
        "prolific_id_option": "url_parameters",
        "completion_codes": _codes(channel, entry.screen_outs),
        "total_available_places": entry.places,
        "estimated_completion_time": channel.minutes,
        "maximum_allowed_time": int(channel.time_allowed.total_seconds() // 60),
        "reward": channel.reward_cents,
        "filters": _filters(channel),
        "project": client.project(),
        "submissions_config": {
            "max_submissions_per_participant": channel.study.design.sessions_per_rater
        },
    }
    made = ""
    if not listing.remote_id:
        earlier = items(f"projects/{client.project()}/studies")
        named = (one["id"] for one in earlier if one.get("internal_name") == study["internal_name"])
        found = next(named, "") or (made := call("POST", "studies", study)["id"])
        # Of two workers that each made a draft, both go on with the first one's.
        Listing.objects.filter(pk=listing.pk, remote_id="").update(remote_id=found)
        listing.refresh_from_db(fields=["remote_id"])
    if listing.remote_id != made and status(listing) == "UNPUBLISHED":
        call("PATCH", f"studies/{listing.remote_id}", study)


def add_places(entry: LedgerEntry, listing: Listing) -> None:
    """Publishing cannot happen twice, and later totals are absolute, so a repeat adds nothing."""
    if not listing.places:
        transition(listing, "PUBLISH")
        return
    change: dict[str, Any] = {}
    if entry.places:
        change["total_available_places"] = listing.places + entry.places
    if entry.screen_outs and has_screen_out_code(entry.channel):
        change["completion_codes"] = _codes(entry.channel, listing.screen_outs + entry.screen_outs)
    if change:
        call("PATCH", f"studies/{listing.remote_id}", change)


def has_places(entry: LedgerEntry, listing: Listing) -> bool:
    study = call("GET", f"studies/{listing.remote_id}")
    actions = (one for code in study.get("completion_codes", []) for one in code["actions"])
    slots = [one["slots"] for one in actions if "slots" in one]
    return (
        study["status"] != "UNPUBLISHED"
        and study["total_available_places"] >= listing.places + entry.places
        and all(count >= listing.screen_outs + entry.screen_outs for count in slots)
    )


def status(listing: Listing) -> str:
    return call("GET", f"studies/{listing.remote_id}")["status"]


def transition(listing: Listing, action: str) -> None:
    call("POST", f"studies/{listing.remote_id}/transition", {"action": action})
