"""The checks' JSON API and files. The signed URL is the only credential: no cookie is read."""

import json
import os
from functools import cache

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.cache import cache_control, never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_safe

from annotation.core.gate.requirements import CODECS
from annotation.core.gate.run import Run
from annotation.core.gate.steps import PROBE_BYTES, Bandwidth, Choice
from annotation.gate import clips, public, services
from annotation.gate.public import PublicCheck
from annotation.gate.replies import reply
from common.refusal import Refusal
from ingest.core.standards import Transfer

MESSAGE_BYTES = 2000


@csrf_exempt
@never_cache
@require_http_methods(["GET", "POST"])
def check(request: HttpRequest, token: str) -> HttpResponse:
    if request.method == "GET":
        return JsonResponse(reply(services.find_check(token).as_run(), request.path))
    try:
        return JsonResponse(reply(services.take_message(token, _message(request)), request.path))
    except Refusal as refusal:
        return JsonResponse({"error": str(refusal)}, status=400)


@csrf_exempt
@never_cache
@require_http_methods(["GET", "POST"])
def public_check(request: HttpRequest, token: str) -> HttpResponse:
    visit = PublicCheck.resume(token)
    if request.method == "POST":
        try:
            visit.run.take(_message(request))
        except Refusal as refusal:
            return JsonResponse({"error": str(refusal)}, status=400)
    return JsonResponse(reply(visit.run, visit.url))


def _message(request: HttpRequest) -> object:
    try:
        return json.loads(request.read(MESSAGE_BYTES))
    except (ValueError, RecursionError):
        raise Refusal(f"Send one JSON object of at most {MESSAGE_BYTES} bytes.") from None


@never_cache
@require_safe
def check_file(request: HttpRequest, token: str) -> HttpResponse:
    return _round_file(request, services.find_check(token).as_run())


@never_cache
@require_safe
def public_check_file(request: HttpRequest, token: str) -> HttpResponse:
    return _round_file(request, PublicCheck.resume(token).run)


def _round_file(request: HttpRequest, run: Run) -> HttpResponse:
    if request.GET.get("turn") != str(run.progress.turn):
        raise Http404
    step = run.step
    if isinstance(step, Bandwidth):
        size = step.question(run.seed)["bytes"]
        return HttpResponse(_noise()[:size], content_type="application/octet-stream")
    if not isinstance(step, Choice):
        raise Http404
    from annotation.core.gate.pictures import round_picture

    response = HttpResponse(round_picture(run, step), content_type="image/png")
    response["Cache-Control"] = "no-transform"  # A proxy that compressed it would change its size.
    return response


@cache
def _noise() -> bytes:
    """Bytes that nothing on the way can compress."""
    return os.urandom(PROBE_BYTES)


@require_safe
@cache_control(public=True, max_age=3600)
def clip(request: HttpRequest, kind: str, transfer: Transfer, codec: str) -> HttpResponse:
    if (kind, transfer) not in clips.KINDS or codec not in CODECS:
        raise Http404
    return HttpResponse(clips.clip_bytes(kind, transfer, codec), content_type="video/mp4")


@require_safe
def public_page(request: HttpRequest) -> HttpResponse:
    choices = [
        {"name": CODECS[codec], "url": PublicCheck.begin(codec).url} for codec in public.CODECS
    ]
    return render(request, "annotation/gate/check.html", {"choices": choices})
