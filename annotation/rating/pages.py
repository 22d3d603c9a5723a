"""The open link and the session's page."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_safe

from annotation import sessions, tokens
from annotation.models import ClipReport, Rater, Session
from annotation.rating import limits
from annotation.rating.wording import FAREWELLS
from common.refusal import Refusal
from studies.models import Study

RATER_COOKIE = "nitjury_rater"
RATER_COOKIE_AGE = timedelta(days=365)


def message_page(
    request: HttpRequest, title: str, message: str, status: int, **context: Any
) -> HttpResponse:
    context |= {"title": title, "message": message}
    return render(request, "annotation/message.html", context, status=status)


def refusal_page(
    request: HttpRequest, refusal: Refusal, study: Study, rater: Rater | None
) -> HttpResponse:
    """Say why `sessions.enter` refused, with a way back to the rater's last code."""
    known = FAREWELLS.get(getattr(refusal, "reason", "other"))
    title, message = known or ("You cannot start this study", str(refusal))
    finished = rater and sessions.last_finished(study, rater)
    last_page = tokens.session_path(finished) if finished else ""
    return message_page(request, title, message, 409, last_page=last_page)


def _unknown_link(request: HttpRequest) -> HttpResponse:
    advice = "Check that you have the whole link, or ask the person who sent it."
    return message_page(request, "This link does not work", advice, 404)


@csrf_exempt
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def open_link(request: HttpRequest, public_id: str) -> HttpResponse:
    """Only the button starts a session, so a link previewer or a crawler creates nothing."""
    study = Study.objects.filter(public_id=public_id).first()
    if not study:
        return _unknown_link(request)
    pseudonym = request.get_signed_cookie(RATER_COOKIE, default="")
    rater = Rater.objects.filter(pseudonym=pseudonym).first() if pseudonym else None
    if request.method != "POST":
        return _welcome(request, study, rater)
    if limits.arrivals.exceeded(request.META.get("REMOTE_ADDR", "")):
        return message_page(request, "Too many arrivals", "Wait a minute, then try again.", 429)
    try:
        with transaction.atomic():
            session = sessions.enter(study, rater or Rater.objects.create())
    except Refusal as refusal:
        return refusal_page(request, refusal, study, rater)
    response = HttpResponse(status=303, headers={"Location": tokens.session_path(session)})
    response.set_signed_cookie(
        RATER_COOKIE,
        session.rater.pseudonym,
        max_age=RATER_COOKIE_AGE,
        path="/rate/",
        secure=request.is_secure(),
        httponly=True,
        samesite="Lax",
    )
    return response


def _welcome(request: HttpRequest, study: Study, rater: Rater | None) -> HttpResponse:
    context: dict[str, Any] = {"design": study.design}
    if rater:
        context["resuming"] = rater.sessions.filter(
            study=study, state=Session.State.ACTIVE
        ).exists()
        finished = sessions.last_finished(study, rater)
        context["last_page"] = tokens.session_path(finished) if finished else ""
    if not context.get("resuming"):
        try:
            sessions.check_entry(study, rater)
        except Refusal as refusal:
            return refusal_page(request, refusal, study, rater)
    return render(request, "annotation/welcome.html", context)


@never_cache
@require_safe
def session_page(request: HttpRequest, token: str) -> HttpResponse:
    try:
        session = sessions.find(tokens.session_id(token))
    except Http404:
        return _unknown_link(request)
    context = {"preview": session.preview, "reasons": ClipReport.Reason.choices}
    return render(request, "annotation/session.html", context)
