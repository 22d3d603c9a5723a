"""A launched channel with its stand-in, and workers who come through it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from threading import Barrier

from django.db import connection
from django.db.models import F
from django.test import Client

from annotation.channels import services
from annotation.channels.jobs import queue_sync
from annotation.models import Channel, LedgerEntry, Submission
from common.refusal import Refusal
from tests.support.gate import fail_gate
from tests.support.rating import ApiRater, bare_study, playable_collection

REWARD = 150
TERMS = {"minutes": 10, "reward_cents": REWARD, "budget_cents": 100_000}
LONG_REASON = "The clips that said which answer to give were answered otherwise. " * 2


def small_study(owner, sessions=2, **design):
    """Four clips, all of which each rater sees, so it needs exactly so many good sessions."""
    design = {
        "clips_per_session": 4,
        "votes_per_clip": sessions,
        "hidden_reference": False,
    } | design
    return bare_study(owner, collection=playable_collection(owner, sources=1), **design)


def begin(url, client=None):
    client = client or Client()
    response = client.post(url)
    assert response.status_code == 303, response.content
    return ApiRater(response["Location"], client)


def fail_checks(rater):
    fail_gate(rater.client, rater.go_to("gate").state["gate"])
    return rater.refresh()


def pass_time(**duration):
    earlier = timedelta(**duration)
    LedgerEntry.objects.update(sent_at=F("sent_at") - earlier)
    Submission.objects.update(entered_at=F("entered_at") - earlier)
    Channel.objects.update(closed_at=F("closed_at") - earlier, synced_at=F("synced_at") - earlier)


def at_once(count, work):
    barrier = Barrier(count)

    def run(number):
        barrier.wait()
        try:
            return work(number)
        except Refusal as refusal:
            return refusal
        finally:
            connection.close()

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


@dataclass
class Visit:
    worker: str
    remote_id: str
    url: str
    rater: ApiRater | None = None

    @property
    def submission(self):
        return Submission.objects.get(remote_id=self.remote_id, worker__external_id=self.worker)


class Market:
    def __init__(self, provider, site, admin, run_jobs):
        self.provider, self.site, self.admin, self.run_jobs = provider, site, admin, run_jobs

    def draft(self, study, **terms):
        self.study = study
        self.channel = services.create_channel(study, self.provider, **TERMS | terms)
        return self.sync()

    def launch(self, study, *, sync=True, **terms):
        self.draft(study, **terms)
        services.launch(self.channel, self.admin, services.confirmation(self.channel))
        return self.sync() if sync else self

    def sync(self):
        queue_sync(self.channel)
        self.run_jobs()
        self.channel.refresh_from_db()
        return self

    def accept(self, worker=None):
        return Visit(*self.site.accept(worker))

    def start(self, worker=None):
        visit = self.accept(worker)
        visit.rater = begin(visit.url)
        return visit

    def hand_in(self, visit):
        self.site.submit(visit.remote_id, visit.rater.state["ending"]["code"])
        return visit

    def work(self):
        visit = self.start()
        visit.rater.finish()
        return self.hand_in(visit)

    def cheat(self):
        """Submit at the provider without ever coming to the study."""
        visit = self.accept()
        self.site.submit(visit.remote_id)
        return visit

    def entries(self, kind):
        return self.channel.entries.filter(kind=kind).order_by("pk")
