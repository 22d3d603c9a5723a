from bisect import bisect_right
from collections.abc import Iterator
from datetime import timedelta
from math import ceil, inf
from typing import Any

from django.db.models import Q

from annotation.channels import budget, demand, environment, ledger
from annotation.channels.interface import Kind, Provider, Quote, Report, Status
from annotation.channels.prolific import client, study, subscriptions
from annotation.channels.prolific.client import call, items
from annotation.channels.workers import TURNED_DOWN, newly_passed
from annotation.core.costs import BASIS_POINTS, divide_up, units
from annotation.models import Channel, LedgerEntry, Listing, Session, Submission
from common.refusal import Refusal

LEAST_HOURLY_CENTS = {"GBP": 600, "USD": 800}
STATUSES = {
    "RESERVED": Status.WORKING,
    "ACTIVE": Status.WORKING,
    "AWAITING REVIEW": Status.SUBMITTED,
    "APPROVED": Status.APPROVED,
    "REJECTED": Status.REJECTED,
    "RETURNED": Status.RETURNED,
    "TIMED-OUT": Status.TIMED_OUT,
    "SCREENED OUT": Status.SCREENED_OUT,
}
PAID_AS_BONUS = (Kind.BONUS, Kind.SCREEN_OUT)
# The fee is read off the price of this many places, so that rounding does not show in it.
PLACES_PRICED = 100


class Prolific(Provider):
    options = ("only_passed", "min_approval_percent", "fixed_screen_out")
    extra_kinds = (Kind.ASK_RETURN,)
    payable = (Status.SUBMITTED, Status.TIMED_OUT)
    screen_out_routes = {Status.RETURNED: Kind.SCREEN_OUT, Status.TIMED_OUT: Kind.SCREEN_OUT}
    least_rejection_message = 100
    auto_approval = timedelta(days=21)

    # The study's status at the start of this sync.
    _status = ""

    def account(self) -> str:
        return f"{client.endpoint()} {client.workspace()}"

    def check_terms(self) -> None:
        if self.channel.screen_out_cents >= self.channel.reward_cents:
            raise Refusal("Prolific needs a reward above the screen-out pay. Change either.")

    def check_launch(self) -> None:
        channel = self.channel
        client.project()
        environment.check_site_is_reachable(client.endpoint())
        least = LEAST_HOURLY_CENTS.get(channel.currency, max(LEAST_HOURLY_CENTS.values()))
        if channel.terms.hourly < least:
            reward = channel.money(divide_up(least * channel.minutes, 60))
            raise Refusal(
                f"Prolific requires {channel.money(least)} an hour. Pay {reward} or more."
            )

    def quote(self) -> Quote:
        funds = call("GET", f"workspaces/{client.workspace()}/balance")
        rate = self.channel.fee_basis_points
        if self.channel.state == Channel.State.DRAFT:
            asked = {"reward": self.channel.reward_cents, "total_available_places": PLACES_PRICED}
            total = ceil(call("POST", "study-cost-calculator", asked)["total_cost"])
            rewards = self.channel.reward_cents * PLACES_PRICED
            rate = divide_up((total - rewards) * BASIS_POINTS, rewards)
        return Quote(funds["currency_code"], rate, funds["available_balance"])

    def listing(self) -> Listing | None:
        return self.channel.listings.exclude(remote_id="").first()

    def _published(self) -> Listing | None:
        return self.channel.listings.filter(places__gt=0).first()

    def reports(self) -> Iterator[Report]:
        if not (listing := self._published()):
            return
        # Read first: a study that then proves to have free places was not completed by filling.
        self._status = study.status(listing)
        for one in items("submissions", study=listing.remote_id, page_size=client.PAGE_SIZE):
            if status := STATUSES.get(one["status"]):
                yield Report(one["id"], one["participant_id"], status, listing)
        if not demand.free_places(self):
            self.channel.remember(filled=True)
        elif self._status == "ACTIVE":
            self.channel.remember(filled=False, halted=False)

    def _screen_outs_left(self, listing: Listing) -> int:
        used = Q(status=Status.SCREENED_OUT)
        if not self.channel.fixed_screen_out:
            used = Q(session__state__in=TURNED_DOWN)
        return max(listing.screen_outs - self.channel.submissions.filter(used).count(), 0)

    def _out_of_screen_outs(self, listing: Listing) -> bool:
        return self.channel.screen_out_cents > 0 and not self._screen_outs_left(listing)

    def _ended_with_free_places(self) -> bool:
        return self._status in ("AWAITING REVIEW", "COMPLETED") and demand.free_places(self) > 0

    def _halted_there(self, listing: Listing) -> bool:
        """Whether someone paused or stopped it on Prolific's site, which no sync may undo."""
        paused = self._status == "PAUSED" and not self._out_of_screen_outs(listing)
        stopped = self._ended_with_free_places() and not self.channel.remote.get("filled")
        return (paused or stopped) and not listing.withdrawn

    def plan_places(self, missing: int) -> None:
        channel, terms, room = self.channel, self.channel.terms, budget.room(self.channel)
        listing = channel.listings.first() or study.new_listing(channel)
        if self._halted_there(listing):
            return
        if self._status == "PAUSED":  # By us, or for want of screen-outs: `offer` may start it.
            _mark(listing, withdrawn=True)
        if self._status == "COMPLETED":  # Only a further place brings it back.
            missing = max(missing, 1)
        free, left = demand.free_places(self), self._screen_outs_left(listing)

        def slots(places: int) -> int:
            if not terms.screen_out or (left and not places):
                return 0
            return max(max(terms.screen_outs_beside(free + places), 1) - left, 0)

        places = bisect_right(range(1, missing + 1), room, key=lambda n: terms.cost(n, slots(n)))
        screen_outs = slots(places)
        if screen_outs and not places:
            screen_outs = min(screen_outs, room // terms.cost(0, 1)) if free else 0
        if places or screen_outs:
            ledger.intend_places(channel, listing, places, screen_outs)

    def offer(self) -> None:
        if not (listing := self._published()):
            return
        before, self._status = self._status, study.status(listing)
        if self._status == before and self._halted_there(listing):
            _mark(listing, withdrawn=True)
            Channel.objects.filter(pk=self.channel.pk, state=Channel.State.OPEN).update(
                state=Channel.State.PAUSED
            )
            self.channel.remember(halted=True)
            return
        if self._out_of_screen_outs(listing):
            self.withdraw(for_good=False)
            return
        restartable = self._status == "PAUSED" and listing.withdrawn
        reopened = self._status == "AWAITING REVIEW" and demand.free_places(self)
        if restartable or reopened:
            study.transition(listing, "START")
        if restartable or self._status == "ACTIVE":
            _mark(listing, withdrawn=False)

    def withdraw(self, for_good: bool) -> None:
        if not (listing := self.listing()):
            return
        status = study.status(listing)
        if status == "ACTIVE" or (for_good and status == "PAUSED"):
            # Marked first, so that after a crash the pause is not taken for someone else's.
            _mark(listing, withdrawn=True)
            study.transition(listing, "STOP" if for_good else "PAUSE")

    def tend(self) -> None:
        if passed := list(newly_passed(self.channel)):
            ids = sorted({one.worker_external_id for one in passed})
            group = study.passed_group(self.channel)
            call("POST", f"participant-groups/{group}/participants", {"participant_ids": ids})
            Submission.objects.filter(pk__in=[one.pk for one in passed]).update(qualified=True)
        if client.webhook_secret() and "subscribed" not in self.channel.remote:
            subscriptions.subscribe()
            self.channel.remember(subscribed=True)

    def prepare(self, entry: LedgerEntry) -> None:
        if entry.listing and not entry.listing.places:
            study.draft(entry, entry.listing)
        elif entry.kind in PAID_AS_BONUS:
            listing = self.listing()
            assert listing
            line = f"{entry.claim.remote_id},{units(entry.amount_cents)}"
            asked = {"study_id": listing.remote_id, "csv_bonuses": line}
            bulk = call("POST", "submissions/bonus-payments", asked)
            entry.details = {"bulk": bulk["id"], "alike_before": _bonuses_alike(entry)}

    def send(self, entry: LedgerEntry) -> bool:
        if entry.listing:
            study.add_places(entry, entry.listing)
            return True
        if entry.kind in PAID_AS_BONUS:
            client.request("POST", f"bulk-bonus-payments/{entry.details['bulk']}/pay")
            return False
        path = f"submissions/{entry.claim.remote_id}"
        if entry.kind == Kind.ASK_RETURN:
            call("POST", f"{path}/request-return", {"request_return_reasons": [entry.message]})
            return True
        action = {"action": "APPROVE"} if entry.kind == Kind.APPROVE else _rejection(entry)
        return _shows(call("POST", f"{path}/transition", action), entry)

    def happened(self, entry: LedgerEntry) -> bool | None:
        if entry.listing:
            return bool(entry.listing.remote_id) and study.has_places(entry, entry.listing)
        if entry.kind in PAID_AS_BONUS:
            # Paying is not idempotent and takes a while, so its absence proves nothing.
            return _bonuses_alike(entry) > entry.details.get("alike_before", inf) or None
        return _shows(call("GET", f"submissions/{entry.claim.remote_id}"), entry)


def _mark(listing: Listing, withdrawn: bool) -> None:
    listing.withdrawn = withdrawn
    listing.save(update_fields=["withdrawn"])


def _bonuses_alike(entry: LedgerEntry) -> int:
    found = call("GET", f"submissions/{entry.claim.remote_id}")
    return (found.get("bonus_payments") or []).count(entry.amount_cents)


def _shows(submission: dict[str, Any], entry: LedgerEntry) -> bool:
    if entry.kind == Kind.ASK_RETURN:
        return bool(submission.get("return_requested"))
    return submission["status"] == ("APPROVED" if entry.kind == Kind.APPROVE else "REJECTED")


def _rejection(entry: LedgerEntry) -> dict[str, str]:
    session = entry.claim.session
    if session and session.state == Session.State.FINISHED:
        category = "OTHER" if session.pay else "FAILED_CHECK"
    else:
        category = "NO_DATA"
    return {"action": "REJECT", "message": entry.message, "rejection_category": category}
