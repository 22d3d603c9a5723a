"""Let a channel's worker into a session."""

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from annotation import sessions, tokens
from annotation.channels.interface import Provider, Report
from annotation.channels.workers import key_of, worker_for
from annotation.models import Channel, Session, Submission, Worker
from annotation.rating.pages import message_page
from annotation.rating.wording import FAREWELLS
from common.refusal import Refusal
from studies.plan import NoWork

Status = Submission.Status


def check_open(channel: Channel) -> None:
    if channel.state != Channel.State.OPEN:
        raise NoWork("paused")


def active_session(channel: Channel, worker: Worker) -> Session | None:
    return worker.rater.sessions.filter(study=channel.study, state=Session.State.ACTIVE).first()


def standing_session(submission: Submission | None) -> Session | None:
    """The session that a submission leads back to. After an abandoned one they may start anew."""
    session = submission.session if submission else None
    return session if session and session.state != Session.State.ABANDONED else None


@transaction.atomic
def enter(provider: Provider, report: Report) -> Session:
    """One submission, one session, however often its link is opened."""
    channel = provider.channel
    channel.lock()
    worker = worker_for(provider.market, report.worker_id)
    submission, _ = channel.submissions.get_or_create(
        key=key_of(report.remote_id, report.worker_id),
        defaults={"remote_id": report.remote_id, "worker": worker, "listing": report.listing},
    )
    if session := standing_session(submission):
        return session
    if not submission.worker or submission.status in (Status.APPROVED, Status.REJECTED):
        raise Refusal("This submission has already been settled.")
    submission.session = _take_unpaid(provider, worker) or _start(channel, worker)
    submission.entered_at = timezone.now()
    if submission.status != Status.SUBMITTED:
        submission.status = Status.WORKING
    submission.save()
    return submission.session


def _start(channel: Channel, worker: Worker) -> Session:
    if active_session(channel, worker):
        raise Refusal("You have a session under way from another task. Finish or leave that first.")
    # Whoever took a place just before a pause or a close is let in: the place is paid for.
    if channel.closed_at and channel.closed_at + channel.time_allowed < timezone.now():
        raise NoWork("paused")
    return sessions.enter(channel.study, worker.rater, channel.provider)


def _take_unpaid(provider: Provider, worker: Worker) -> Session | None:
    """Work that was finished too late to be paid for can be handed in under a new place."""
    if Status.TIMED_OUT in provider.payable:
        return None
    late = provider.channel.submissions.filter(
        worker=worker, status=Status.TIMED_OUT, session__state=Session.State.FINISHED
    ).first()
    if not late:
        return None
    session, late.session, late.concern = late.session, None, ""
    late.save()
    return session


def to_session(session: Session) -> HttpResponse:
    return HttpResponse(status=303, headers={"Location": tokens.session_path(session)})


def welcome(request: HttpRequest, channel: Channel, **context: object) -> HttpResponse:
    context |= {"channel": channel, "design": channel.study.design, **offer(channel)}
    return render(request, "annotation/channels/welcome.html", context)


def offer(channel: Channel) -> dict[str, str]:
    amounts = {"reward": channel.reward_cents, "screen_out": channel.screen_out_cents}
    return {name: channel.money(cents) for name, cents in amounts.items() if cents}


def turn_away(request: HttpRequest, refusal: Refusal, advice: str) -> HttpResponse:
    known = FAREWELLS.get(getattr(refusal, "reason", "other"))
    title, message = known or ("You cannot start this study", str(refusal))
    return message_page(request, title, f"{message} {advice}", 409)


def wrong_link(request: HttpRequest, advice: str) -> HttpResponse:
    return message_page(request, "This link does not work", advice, 404)
