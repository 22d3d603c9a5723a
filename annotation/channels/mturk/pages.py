"""The page in MTurk's frame. A frame has no full screen, so rating opens in its own window."""

import re

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from annotation import sessions, tokens
from annotation.channels import entry
from annotation.channels.interface import Report, Status, Unavailable
from annotation.channels.mturk.client import worker_sites
from annotation.channels.mturk.provider import MTurk
from annotation.channels.workers import find_submission, was_turned_down
from annotation.entrances import Ending, Entrance, entrance
from annotation.models import Channel, Session, Submission
from annotation.rating.pages import message_page
from common.refusal import Refusal

PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
RETURN_IT = "Please return the HIT: that does not count against you."


def arrive(request: HttpRequest, channel: Channel) -> HttpResponse:
    try:
        sites = " ".join(worker_sites())
    except Unavailable:
        return message_page(request, "This study is not available", RETURN_IT, 503)
    response = _respond(request, channel)
    response.xframe_options_exempt = True
    response["Content-Security-Policy"] = (
        f"default-src 'self'; img-src 'self' data:; base-uri 'none'; "
        f"form-action 'self' {sites}; frame-ancestors {sites}"
    )
    return response


def _respond(request: HttpRequest, channel: Channel) -> HttpResponse:
    assignment, worker, hit, submit_to = (
        request.GET.get(name, "") for name in ("assignmentId", "workerId", "hitId", "turkSubmitTo")
    )
    if assignment == PREVIEW:
        return _frame(request, channel, phase="preview")
    well_formed = re.fullmatch(
        r"[A-Z0-9]{1,64} A[A-Z0-9]{1,63} \w+", f"{assignment} {worker} {hit}"
    )
    listing = channel.listings.filter(remote_id=hit).first() if well_formed else None
    if not listing or submit_to.rstrip("/") not in worker_sites():
        return entry.wrong_link(request, "It is not one of this study's HITs. Open it from MTurk.")

    session = entry.standing_session(find_submission(channel, assignment, worker))
    phase = _phase(channel, session)
    if "phase" in request.GET:
        return JsonResponse({"phase": phase})
    try:
        if request.method == "POST":
            report = Report(assignment, worker, Status.WORKING, listing)
            return entry.to_session(entry.enter(MTurk(channel), report))
        # Anyone can name any worker here, so only what holds for everyone is checked and told.
        if not session and not _may_hand_in_late(channel, worker):
            sessions.check_entry(channel.study, None)
    except Refusal as refusal:
        return entry.turn_away(request, refusal, RETURN_IT)
    return _frame(
        request,
        channel,
        phase=phase,
        session_path=tokens.session_path(session) if session else "",
        submit_url=f"{submit_to.rstrip('/')}/mturk/externalSubmit",
        assignment=assignment,
        code=session and (session.code or session.state),
    )


def _may_hand_in_late(channel: Channel, worker: str) -> bool:
    return channel.submissions.filter(
        worker__external_id=worker, status=Status.TIMED_OUT, session__state=Session.State.FINISHED
    ).exists()


def _phase(channel: Channel, session: Session | None) -> str:
    if not session:
        return "start"
    if session.state == Session.State.ACTIVE:
        return "rating"
    return "submit" if _earned(channel, session) else "return"


def _earned(channel: Channel, session: Session) -> bool:
    paid_anyway = was_turned_down(session) and channel.screen_out_cents > 0
    return session.state == Session.State.FINISHED or paid_anyway


def _frame(request: HttpRequest, channel: Channel, **context: object) -> HttpResponse:
    context |= {"channel": channel, "design": channel.study.design, **entry.offer(channel)}
    return render(request, "annotation/channels/frame.html", context | {"return_it": RETURN_IT})


@entrance("mturk")
class MTurkEntrance(Entrance):
    def ending(self, session: Session) -> Ending:
        submission = Submission.objects.filter(session=session).first()
        if not (submission and _earned(submission.channel, session)):
            return Ending(note=f"Go back to MTurk. {RETURN_IT}")
        if submission.status == Status.TIMED_OUT:
            return Ending(note="The HIT has expired. Accept another of ours to hand this work in.")
        return Ending(code=session.code, note="Go back to the MTurk window, and submit the HIT.")
