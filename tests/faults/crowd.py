"""The demo's raters, made as stubborn as the rater's page."""

import hashlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
from django.db import Error as DatabaseError
from django.db import connection

from annotation.models import Vote
from annotation.tokens import session_id
from nitjury.demo.crowd import SimulatedRater
from studies import services as studies
from tests.support.installation import wait_until

RATERS = 6


def launch(collection, owner, clips_per_session):
    study = studies.create_study(
        collection,
        "Under fire",
        owner,
        simulated=True,
        votes_per_clip=RATERS,
        clips_per_session=clips_per_session,
        **dict.fromkeys(["training_clips", "repeat_rate", "trap_rate"], 0),
        gate={"headroom": False, "min_mbps": 0},
    )
    studies.launch(study)
    return study


class StubbornClient(httpx.Client):
    """Sends each request until it is answered, and each vote twice."""

    def __init__(self, url):
        super().__init__(base_url=url, timeout=30, trust_env=False)
        self.acknowledged, self.clip_sums, self.failures, self.stopped = {}, set(), 0, False

    def request(self, method, url, **options):
        while not self.stopped:
            try:
                reply = super().request(method, url, **options)
                if reply.status_code < 500:
                    return self._note(str(url), reply)
            except httpx.TransportError:
                pass
            self.failures += 1
            time.sleep(0.3)
        raise TimeoutError

    def _note(self, url, reply):
        if "/clips/" in url and reply.is_success:
            self.clip_sums.add(hashlib.sha256(reply.content).hexdigest())
        if url.endswith("/votes") and reply.is_success:
            vote = json.loads(reply.request.content)
            key = session_id(url.split("/")[2]), vote["position"]
            if key not in self.acknowledged:
                self.acknowledged[key] = vote["score"]
                return self.post(url, json=vote)
        return reply


class StubbornRater(SimulatedRater):
    def _answer(self, state):
        while not self.http.stopped:
            try:
                return super()._answer(state)
            except DatabaseError:
                connection.close()
                time.sleep(0.3)
        raise TimeoutError


class Crowd:
    def __init__(self, study, url):
        self.http, self.pool = StubbornClient(url), ThreadPoolExecutor(RATERS)
        # These numbers make no spammer.
        raters = [StubbornRater(study, self.http, number + 2) for number in range(RATERS)]
        self.tasks = [self.pool.submit(rater.take_part) for rater in raters]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.http.stopped = True
        self.pool.shutdown()
        self.http.close()

    def wait_for_votes(self, more=RATERS):
        goal = len(self.http.acknowledged) + more
        wait_until(lambda: len(self.http.acknowledged) >= goal or self._has_ended())

    def wait_for_failures(self):
        seen = self.http.failures
        wait_until(lambda: self.http.failures > seen, seconds=60)

    def _has_ended(self):
        return all(task.done() and task.result() is None for task in self.tasks)

    def assert_every_acknowledged_vote_is_stored_once(self):
        wait_until(self._has_ended, seconds=240)
        stored = list(Vote.objects.values_list("session", "trial__position", "score"))
        assert sorted(stored) == sorted(
            (*key, score) for key, score in self.http.acknowledged.items()
        )
        return len(stored)
