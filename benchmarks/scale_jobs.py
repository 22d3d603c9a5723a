"""The periodic jobs, at rest and after a session has finished, and the scoring that may follow."""

from django.utils.module_loading import autodiscover_modules

import nitjury.workflows  # noqa: F401 (importing declares its jobs)
from aggregation.services.scoring import queue_scoring
from annotation.channels.jobs import queue_sync
from annotation.models import Channel, Screening
from benchmarks.scale_cost import counted
from common.jobs.kinds import KINDS
from common.jobs.runner import run_job
from common.models import Job
from studies.models import Study


def cost_of(job):
    with counted() as cost:
        run_job(job.pk)
    job.refresh_from_db()
    assert job.state == Job.State.SUCCEEDED, job.error
    return cost


def run_all():
    autodiscover_modules("tasks")
    costs = {}
    for name, kind in sorted(KINDS.items()):
        if kind.every:
            title = f"`{name}`, every {kind.every.total_seconds():.0f} s"
            costs[title] = cost_of(kind.enqueue(label=name))
    links = Channel.objects.get(provider="links")
    costs["`annotation.sync_channel`, every 60 s"] = cost_of(queue_sync(links))
    Screening.objects.update(sessions=0)
    screening = KINDS["annotation.screen"].enqueue(label="Screen")
    costs["`annotation.screen`, when a session has finished"] = cost_of(screening)
    costs["`aggregation.score`"] = cost_of(queue_scoring(Study.objects.get()))
    return costs
