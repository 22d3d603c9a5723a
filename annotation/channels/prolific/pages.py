"""The door and the last page for Prolific's participants."""

import re

from django.http import HttpRequest, HttpResponse

from annotation import sessions
from annotation.channels import entry
from annotation.channels.interface import Declined, ProviderError, Report, Status
from annotation.channels.prolific import client, study
from annotation.channels.prolific.provider import STATUSES, Prolific
from annotation.channels.workers import find_submission, was_turned_down
from annotation.entrances import Ending, Entrance, entrance
from annotation.models import Channel, Session, Submission
from annotation.rating.pages import message_page
from common.refusal import Refusal

RETURN_IT = "Please return your submission on Prolific: that does not count against you."
NOT_OURS = "It is not a submission to this study. Open the study from Prolific."


def arrive(request: HttpRequest, channel: Channel) -> HttpResponse:
    provider = Prolific(channel)
    ids = [request.GET.get(name, "") for name in ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")]
    participant, study_id, submission_id = ids
    listing = provider.listing()
    well_formed = all(re.fullmatch("[0-9a-f]{24}", one) for one in ids)
    if not (well_formed and listing and listing.remote_id == study_id):
        return entry.wrong_link(request, NOT_OURS)
    if session := entry.standing_session(find_submission(channel, submission_id, participant)):
        return entry.to_session(session)
    try:
        if request.method != "POST":
            sessions.check_entry(channel.study, None)
            return entry.welcome(request, channel)
        found = client.call("GET", f"submissions/{submission_id}")
        if (found.get("participant"), found["study_id"]) != (participant, study_id):
            return entry.wrong_link(request, NOT_OURS)
        if STATUSES.get(found["status"]) != Status.WORKING:
            return message_page(request, "This submission has ended", "See it on Prolific.", 409)
        _leave_earlier(channel, participant, submission_id)
        report = Report(submission_id, participant, Status.WORKING, listing)
        return entry.to_session(entry.enter(provider, report))
    except Declined:
        return entry.wrong_link(request, NOT_OURS)
    except ProviderError:
        advice = "Prolific could not confirm your submission. Reload this page in a minute."
        return message_page(request, "Please try again", advice, 503)
    except Refusal as refusal:
        return entry.turn_away(request, refusal, RETURN_IT)


def _leave_earlier(channel: Channel, participant: str, submission_id: str) -> None:
    """Prolific has given them a new submission, so an earlier one is over."""
    earlier = Session.objects.filter(
        submission__channel=channel,
        submission__worker__external_id=participant,
        state=Session.State.ACTIVE,
    ).exclude(submission__remote_id=submission_id)
    for session in earlier:
        with sessions.locked(session.pk) as locked:
            sessions.leave(locked, "left")


@entrance("prolific")
class ProlificEntrance(Entrance):
    def ending(self, session: Session) -> Ending:
        if not (submission := Submission.objects.filter(session=session).first()):
            return Ending()
        channel = submission.channel
        owed = was_turned_down(session) and channel.screen_out_cents
        pay = channel.money(channel.screen_out_cents)
        if session.state == Session.State.FINISHED:
            return _with_code(channel.remote["code"], "Go back to Prolific to be paid.")
        if owed and study.has_screen_out_code(channel):
            note = f"Go back to Prolific to be paid {pay} for your time."
            return _with_code(channel.remote["screen_out_code"], note)
        note = RETURN_IT + (f" You will then get {pay} as a bonus." if owed else "")
        return Ending(note=note, url=f"{client.app_url()}/submissions", button="Back to Prolific")


def _with_code(code: str, note: str) -> Ending:
    url = f"{client.app_url()}/submissions/complete?cc={code}"
    return Ending(code=code, note=note, url=url, button="Back to Prolific")
