"""The admin's first page."""

from typing import Any

from django.http import HttpRequest

from common.jobs.sweeper import PERIODIC_KEY
from common.models import Job
from ingest.models import Collection
from portal.access import visible
from studies.models import Study

SHOWN = 6


def add_overview(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    jobs = visible(Job.objects.all(), request.user)
    return context | {
        "title": "Overview",
        "collections": visible(Collection.objects.order_by("-id"), request.user)[:SHOWN],
        "studies": visible(Study.objects.order_by("-id"), request.user)[:SHOWN],
        "active_jobs": jobs.filter(state__in=Job.ACTIVE).exclude(key=PERIODIC_KEY).count(),
        "failed_jobs": jobs.filter(state=Job.State.FAILED).count(),
    }
