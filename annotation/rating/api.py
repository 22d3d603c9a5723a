"""The JSON API under a session's address. Each call answers with the session's state.

A reply leaves only after its transaction has committed, and every call is safe to send again.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import Http404, HttpRequest, HttpResponseBase, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from annotation import clips, sessions, steps, tokens, trials
from annotation.rating import bodies, limits, replies
from common import storage
from common.refusal import Refusal

View = Callable[..., HttpResponseBase]
STATUS = {trials.OutOfTurn: 409, trials.TooEarly: 425}


def _error(message: str, status: int) -> JsonResponse:
    return JsonResponse({"error": message}, status=status)


def endpoint(method: str) -> Callable[[View], View]:
    """Give a view the id of the session whose token is in the address."""

    def decorate(view: View) -> View:
        def answer(request: HttpRequest, token: str, **parts: Any) -> HttpResponseBase:
            try:
                session_id = tokens.session_id(token)
                if limits.session_requests.exceeded(token):
                    return _error("Too many requests. Wait a minute.", 429)
                return view(request, session_id, **parts)
            except Http404:
                return _error("Nothing is at this address. Open the study's link again.", 404)
            except Refusal as refusal:
                return _error(str(refusal), STATUS.get(type(refusal), 400))

        # The token is no cookie, so another site cannot make a browser send it.
        @csrf_exempt
        @require_http_methods([method])
        @wraps(view)
        def uncached(request: HttpRequest, token: str, **parts: Any) -> HttpResponseBase:
            response = answer(request, token, **parts)
            response["Cache-Control"] = "no-store"
            return response

        return uncached

    return decorate


def _action(change: Callable[..., None], body: type[bodies.Body]) -> View:
    @endpoint("POST")
    def act(request: HttpRequest, session_id: int) -> JsonResponse:
        sent = body.read(request)
        with sessions.locked(session_id) as session:
            change(session, **sent)
        return JsonResponse(replies.state(session))

    return act


resume = _action(steps.resume, bodies.ResumeBody)
consent = _action(steps.consent, bodies.ConsentBody)
quiz = _action(steps.answer_quiz, bodies.QuizBody)
report = _action(trials.report, bodies.ReportBody)
questionnaire = _action(steps.answer_questionnaire, bodies.QuestionnaireBody)
leave = _action(lambda session: sessions.leave(session, "left"), bodies.Body)


@endpoint("GET")
def state(request: HttpRequest, session_id: int) -> JsonResponse:
    session = sessions.find(session_id)
    if steps.current(session) == "gate":
        with sessions.locked(session_id) as session:
            steps.follow_check(session)
    return JsonResponse(replies.state(session))


@endpoint("POST")
def vote(request: HttpRequest, session_id: int) -> JsonResponse:
    sent = bodies.VoteBody.read(request)
    session = sessions.find(session_id, only=trials.READ_FOR_A_VOTE)
    trial = trials.cast(session, sent["position"], sent["score"], sent["playback"], sent["display"])
    return JsonResponse(replies.state(session) | replies.feedback(session, trial, sent["score"]))


@endpoint("GET")
def clip(request: HttpRequest, session_id: int, position: int, index: int) -> HttpResponseBase:
    trial = trials.playable(session_id, position)
    if not trial or index >= len(trial.clips):
        raise Http404
    return storage.serve(request, clips.file_of(trial, index), "video/mp4")
