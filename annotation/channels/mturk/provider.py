import re
from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone

from annotation.channels import budget, demand, environment, ledger
from annotation.channels.interface import (
    Declined,
    Kind,
    Provider,
    Quote,
    Report,
    Status,
    Unanswered,
)
from annotation.channels.mturk import client, hits
from annotation.channels.mturk.client import call, items
from annotation.channels.workers import newly_passed
from annotation.core.costs import units
from annotation.models import LedgerEntry, Listing, Submission
from common.refusal import Refusal

FEE_BASIS_POINTS = 2000
# Each open HIT is polled, so a large study is listed a part at a time.
MOST_FREE_PLACES = 10 * hits.BATCH
POLL_SETTLED_HITS = timedelta(hours=6)
STATUSES = {"Submitted": Status.SUBMITTED, "Approved": Status.APPROVED, "Rejected": Status.REJECTED}


class MTurk(Provider):
    options = ("only_passed", "min_approval_percent", "min_approved", "countries")
    extra_kinds = (Kind.BLOCK, Kind.UNBLOCK)
    payable = (Status.SUBMITTED, Status.REJECTED)
    screen_out_routes = {Status.SUBMITTED: Kind.APPROVE}
    rejection_frees_place = False
    auto_approval = hits.AUTO_APPROVAL

    def account(self) -> str:
        return client.endpoint()

    def check_terms(self) -> None:
        channel, codes = self.channel, hits.countries(self.channel)
        if not channel.reward_cents:
            raise Refusal("A HIT needs a reward. Give one.")
        if channel.screen_out_cents not in (0, channel.reward_cents):
            raise Refusal("MTurk pays a whole reward or none. Set the screen-out pay to either.")
        if len(codes) > 30 or not all(re.fullmatch("[A-Z]{2}", code) for code in codes):
            raise Refusal("Countries are up to 30 two-letter codes. Write them like US, GB.")

    def check_launch(self) -> None:
        environment.check_site_is_reachable(client.endpoint())

    def quote(self) -> Quote:
        balance = Decimal(call("get_account_balance")["AvailableBalance"])
        return Quote("USD", FEE_BASIS_POINTS, int(balance * 100))

    def _hits(self, *statuses: Status) -> QuerySet[Any]:
        taken = Count("submissions", Q(submissions__status__in=statuses))
        return self.channel.listings.filter(places__gt=0).annotate(taken=taken).order_by("pk")

    def _unfilled(self) -> QuerySet[Listing]:
        return self._hits(*STATUSES.values()).filter(taken__lt=F("places"))

    def reports(self) -> Iterator[Report]:
        now = timezone.now()
        stale = Q(polled_at=None) | Q(polled_at__lt=now - POLL_SETTLED_HITS)
        for hit in self._hits(Status.APPROVED, Status.REJECTED).filter(
            Q(taken__lt=F("places")) | stale
        ):
            try:
                for one in items("list_assignments_for_hit", "Assignments", HITId=hit.remote_id):
                    status = STATUSES[one["AssignmentStatus"]]
                    yield Report(one["AssignmentId"], one["WorkerId"], status, hit)
            except Declined as error:  # One deleted HIT must not hold up the others' pay.
                self.problems.append(str(error))
            Listing.objects.filter(pk=hit.pk).update(polled_at=now)
        # MTurk lists only what was submitted, so the clock tells what never will be.
        overdue = self.channel.submissions.filter(
            status=Status.WORKING, entered_at__lt=now - self.channel.time_allowed
        )
        for late in overdue.select_related("worker"):
            yield Report(late.remote_id, late.worker_external_id, Status.TIMED_OUT)

    def plan_places(self, missing: int) -> None:
        channel = self.channel
        affordable = budget.room(channel) // channel.terms.cost(1)
        places = min(missing, affordable, MOST_FREE_PLACES - demand.free_places(self))
        short = channel.listings.filter(places__range=(1, hits.BATCH - 1)).last()
        while places > 0:
            listing = short or channel.listings.create()
            batch = min(places, hits.BATCH - listing.places)
            ledger.intend_places(channel, listing, batch)
            places, short = places - batch, None

    def offer(self) -> None:
        for listing in self._unfilled():
            self.attempt(hits.renew, listing)

    def withdraw(self, for_good: bool) -> None:
        for listing in self._unfilled().filter(withdrawn=False):
            self.attempt(hits.expire, listing)

    def tend(self) -> None:
        # Until MTurk lists the assignment, the worker's id is only a claim in an address.
        for submission in newly_passed(self.channel).filter(status__in=STATUSES.values()):
            self.attempt(self._qualify, submission)

    def _qualify(self, submission: Submission) -> None:
        call(
            "associate_qualification_with_worker",
            QualificationTypeId=hits.passed_qualification(self.channel),
            WorkerId=submission.worker_external_id,
            IntegerValue=1,
            SendNotification=False,
        )
        submission.qualified = True
        submission.save(update_fields=["qualified"])

    def prepare(self, entry: LedgerEntry) -> None:
        if entry.kind == Kind.PLACES:
            hits.hit_type(self.channel)

    def send(self, entry: LedgerEntry) -> bool:
        try:
            if entry.listing:
                self._send_places(entry, entry.listing)
            else:
                self._send_about_worker(entry)
        except client.AlreadyDone:
            if entry.listing and not entry.listing.places and not hits.find(entry, entry.listing):
                raise Unanswered("MTurk has made the HIT, but does not list it yet.") from None
        return True

    def _send_places(self, entry: LedgerEntry, listing: Listing) -> None:
        if not listing.places:
            hits.create(entry, listing)
            return
        call(
            "create_additional_assignments_for_hit",
            HITId=listing.remote_id,
            NumberOfAdditionalAssignments=entry.places,
            UniqueRequestToken=entry.token,
        )

    def _send_about_worker(self, entry: LedgerEntry) -> None:
        assignment, worker = entry.claim.remote_id, entry.claim.worker_external_id
        match entry.kind:
            case Kind.APPROVE:
                overturn = entry.claim.status == Status.REJECTED and bool(entry.decided_by_id)
                call("approve_assignment", AssignmentId=assignment, OverrideRejection=overturn)
            case Kind.REJECT:
                call("reject_assignment", AssignmentId=assignment, RequesterFeedback=entry.message)
            case Kind.BONUS:
                call(
                    "send_bonus",
                    AssignmentId=assignment,
                    WorkerId=worker,
                    BonusAmount=units(entry.amount_cents),
                    Reason=f"{entry.message} {_reference(entry)}",
                    UniqueRequestToken=entry.token,
                )
            case Kind.BLOCK:
                call("create_worker_block", WorkerId=worker, Reason=entry.message)
            case Kind.UNBLOCK:
                call("delete_worker_block", WorkerId=worker, Reason=entry.message)

    def happened(self, entry: LedgerEntry) -> bool:
        if listing := entry.listing:
            if not listing.places:
                return hits.find(entry, listing)
            hit = call("get_hit", HITId=listing.remote_id)["HIT"]
            return hit["MaxAssignments"] >= listing.places + entry.places
        assignment = entry.claim.remote_id
        if entry.kind == Kind.BONUS:
            paid = items("list_bonus_payments", "BonusPayments", AssignmentId=assignment)
            return any(_reference(entry) in one.get("Reason", "") for one in paid)
        if entry.kind in (Kind.APPROVE, Kind.REJECT):
            found = call("get_assignment", AssignmentId=assignment)["Assignment"]
            return found["AssignmentStatus"] == (
                "Approved" if entry.kind == Kind.APPROVE else "Rejected"
            )
        return False  # A block or an unblock can be repeated.


def _reference(entry: LedgerEntry) -> str:
    """MTurk does not list a bonus's token, so its reason carries it."""
    return f"(ref. {entry.token})"
