"""The door and the last page of a link channel."""

from django.http import HttpRequest, HttpResponse

from annotation import sessions, tokens
from annotation.channels import budget, entry
from annotation.channels.links.provider import Links
from annotation.channels.workers import key_of, worker_for
from annotation.entrances import Ending, Entrance, entrance
from annotation.models import Channel, Session, Submission, Worker
from annotation.models.channels import new_token
from annotation.rating.pages import RATER_COOKIE_AGE, refusal_page
from common.refusal import Refusal

COOKIE = "nitjury_visitor"
MAX_ID = 200
CLAIM_DIGITS = 11


def arrive(request: HttpRequest, channel: Channel) -> HttpResponse:
    links = Links(channel)
    market = links.market
    if not (external_id := _identify(request, links)):
        return entry.wrong_link(request, "It must be your own, whole link. Ask who sent it.")
    worker = Worker.objects.filter(market=market, external_id=external_id).first()
    try:
        if request.method != "POST":
            return _welcome(request, channel, worker)
        response = entry.to_session(_enter(channel, market, external_id))
    except Refusal as refusal:
        full = isinstance(refusal, budget.OverBudget)
        shown = Refusal("Every paid place is taken. Try again later.") if full else refusal
        return refusal_page(request, shown, channel.study, worker.rater if worker else None)
    if links.is_anonymous:
        response.set_signed_cookie(
            COOKIE,
            external_id,
            max_age=RATER_COOKIE_AGE,
            path=request.path,
            secure=request.is_secure(),
            httponly=True,
            samesite="Lax",
        )
    return response


def _identify(request: HttpRequest, links: Links) -> str:
    channel = links.channel
    if links.is_anonymous:
        return request.get_signed_cookie(COOKIE, default="") or f"visitor-{new_token()}"
    given = request.GET.get(channel.id_parameter or "invitation", "").strip()
    if len(given) > MAX_ID or not given.isprintable():
        return ""
    if channel.id_parameter:
        return given
    invited = Worker.objects.filter(market=links.market, token=given).first()
    return invited.external_id if invited else ""


def _welcome(request: HttpRequest, channel: Channel, worker: Worker | None) -> HttpResponse:
    resuming = worker and entry.active_session(channel, worker)
    if not resuming:
        entry.check_open(channel)
        sessions.check_entry(channel.study, worker.rater if worker else None)
    finished = worker and sessions.last_finished(channel.study, worker.rater)
    last_page = tokens.session_path(finished) if finished else ""
    return entry.welcome(request, channel, resuming=resuming, last_page=last_page)


def _enter(channel: Channel, market: str, external_id: str) -> Session:
    with budget.capped(channel):
        worker = worker_for(market, external_id)
        if session := entry.active_session(channel, worker):
            return session
        entry.check_open(channel)
        session = sessions.enter(channel.study, worker.rater, channel.provider)
        # Erasure clears this random id, and so cuts the key off from the worker's.
        visit = new_token()
        channel.submissions.create(
            key=key_of(visit, external_id), remote_id=visit, worker=worker, session=session
        )
        return session


@entrance("links")
class LinkEntrance(Entrance):
    def ending(self, session: Session) -> Ending:
        if not (submission := Submission.objects.filter(session=session).first()):
            return Ending()
        channel, worker_id = submission.channel, submission.worker_external_id
        owed = session.state != Session.State.ABANDONED and channel.screen_out_cents
        # Someone anonymous who was screened out needs something to claim their pay with.
        code = claim_code(session.code, submission.remote_id) if owed else session.code
        url = Links(channel).redirect(code=code, id=worker_id, status=session.state)
        return Ending(code=code, url=url)


def claim_code(session_code: str | None, remote_id: str) -> str:
    """Only a finished session has a code of its own. An erased rater has none at all."""
    return session_code or (remote_id and "S" + remote_id[:CLAIM_DIGITS].upper())
