"""An event only brings the next sync forward, so one that is late, lost or repeated is harmless."""

import base64
import hmac
import json

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from annotation.channels.jobs import queue_sync
from annotation.channels.prolific.client import webhook_secret
from annotation.models import Channel, Listing, Submission


def _is_signed(request: HttpRequest) -> bool:
    secret = webhook_secret()
    signed = request.headers.get("X-Prolific-Request-Timestamp", "").encode() + request.body
    right = base64.b64encode(hmac.digest(secret.encode(), signed, "sha256"))
    given = request.headers.get("X-Prolific-Request-Signature", "").encode()
    return bool(secret) and hmac.compare_digest(right, given)


@csrf_exempt
@require_POST
def receive(request: HttpRequest) -> HttpResponse:
    if not _is_signed(request):
        return HttpResponse(status=403)
    try:
        subject = str(json.loads(request.body)["resource_id"])
    except (ValueError, KeyError, TypeError):
        return HttpResponse(status=400)
    concerned = Q(pk__in=Listing.objects.filter(remote_id=subject).values("channel")) | Q(
        pk__in=Submission.objects.filter(remote_id=subject).values("channel")
    )
    for channel in Channel.objects.filter(concerned, provider=Channel.Provider.PROLIFIC):
        queue_sync(channel)
    return HttpResponse(status=204)
