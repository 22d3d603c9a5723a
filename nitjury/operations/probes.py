"""What a load balancer and a Prometheus server ask."""

from collections.abc import Iterator

from django.conf import settings
from django.db import Error as DatabaseError
from django.db.models import Count, Max, Min
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache

from annotation.models import LedgerEntry, Session, Vote
from common.jobs.queues import Queue
from common.jobs.sweeper import PERIODIC_KEY
from common.models import Job


@never_cache
def health(request: HttpRequest) -> JsonResponse:
    try:
        Job.objects.exists()
    except DatabaseError:
        return JsonResponse({"status": "no database"}, status=503)
    return JsonResponse({"status": "ok"})


@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    sent = request.headers.get("Authorization", "").removeprefix("Bearer ")
    if not settings.METRICS_TOKEN or not constant_time_compare(sent, settings.METRICS_TOKEN):
        raise Http404
    lines = "".join(f"nitjury_{name} {value}\n" for name, value in _gauges())
    return HttpResponse(lines, content_type="text/plain; version=0.0.4")


def _gauges() -> Iterator[tuple[str, float]]:
    rows = Job.objects.order_by().values_list("queue", "state").annotate(count=Count("pk"))
    counts = {(queue, state): count for queue, state, count in rows}
    for queue in Queue:
        for state in Job.State.values:
            yield f'jobs{{queue="{queue}",state="{state}"}}', counts.get((queue, state), 0)
    for queue in Queue:
        yield f'longest_wait_seconds{{queue="{queue}"}}', longest_wait(queue)
    yield "scheduler_silence_seconds", scheduler_silence()
    yield "active_sessions", Session.objects.filter(state=Session.State.ACTIVE).count()
    yield "latest_vote_id", Vote.objects.aggregate(id=Max("pk"))["id"] or 0
    yield "payments_for_review", LedgerEntry.objects.filter(LedgerEntry.FOR_A_PERSON).count()


def longest_wait(queue: str) -> float:
    waiting = Job.objects.filter(queue=queue, state=Job.State.QUEUED)
    since = waiting.aggregate(at=Min("not_before"))["at"]
    return max((timezone.now() - since).total_seconds(), 0) if since else 0


def scheduler_silence() -> float:
    """Seconds since a periodic job was last queued."""
    latest = Job.objects.filter(key=PERIODIC_KEY).aggregate(at=Max("created_at"))["at"]
    return (timezone.now() - latest).total_seconds() if latest else float("inf")
