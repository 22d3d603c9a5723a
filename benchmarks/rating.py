"""The rater's path on a real `nitjury serve`, with 44,276 stimuli and 1.5 million votes."""

import http.client
import json
import os
import shutil
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlparse

from nitjury.commands.database import open_database
from tests.support.installation import served

SOURCES, RATERS, VOTES_EACH = 11_069, 6_000, 250
SESSIONS, CLIPS_A_SESSION, VOTES_A_SECOND = 100, 40, 200
CLIPS_IN_BROWSER = 12
NOTE_GAPS = """
window.gaps = [];
addEventListener("submit",
  ({ target }) => (window.votedAt = target.score && performance.now()), true);
addEventListener("playing", ({ target }) => target.requestVideoFrameCallback(
  () => window.votedAt && gaps.push(performance.now() - votedAt)), true);
"""


def row(figure, measured, target):
    print(f"| {figure} | {measured} | {target} |", flush=True)


def spread(seconds):
    slowest = statistics.quantiles(seconds, n=100, method="inclusive")[-1]
    return f"median {1000 * statistics.median(seconds):.0f} ms, p99 {1000 * slowest:.0f} ms"


def large_study(owner):
    from django.db import connection, transaction

    from annotation.models import Rater, Session
    from tests.support.studies import live_study, make_collection

    # The clips are a moment long, so that the server's clock lets the votes come at any rate.
    collection = make_collection(owner, SOURCES, duration=0.001)
    gate = {"headroom": False}
    design = {"clips_per_session": CLIPS_A_SESSION, "trap_rate": 0, "training_clips": 0}
    study = live_study(owner, collection=collection, gate=gate, questionnaire=[], **design)
    stimuli = list(study.stimuli.values_list("pk", flat=True))
    raters = Rater.objects.bulk_create(Rater() for _ in range(RATERS))
    sessions = Session.objects.bulk_create(
        Session(study=study, rater=rater, state="finished", use=True) for rater in raters
    )
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.executemany(
            "INSERT INTO annotation_vote (session_id, stimulus_id, score, role, fault, cast_at) "
            "VALUES (%s, %s, %s, 'test', '', CURRENT_TIMESTAMP)",
            (
                (session.pk, stimuli[(session.pk * VOTES_EACH + n) * 7919 % len(stimuli)], n % 101)
                for session in sessions
                for n in range(VOTES_EACH)
            ),
        )
    return study


def request(server, path, body=None):
    connection = http.client.HTTPConnection(urlparse(server.url).netloc)
    started = time.perf_counter()
    connection.request("GET" if body is None else "POST", path, body and json.dumps(body))
    response = connection.getresponse()
    assert response.status in (200, 303), response.read()
    response.read()
    connection.close()
    return time.perf_counter() - started, response


def start_sessions(server, study):
    """Times the two requests that start a session. The steps between them run in this process."""
    from django.test import Client

    from tests.support.gate import pass_gate
    from tests.support.rating import ApiRater

    raters, entering, dealing = [], [], []
    for _ in range(SESSIONS):
        seconds, response = request(server, f"/rate/{study.public_id}/", {})
        entering.append(seconds)
        rater = ApiRater(response.headers["Location"], Client(HTTP_HOST="localhost"))
        pass_gate(rater.client, rater.go_to("gate").state["gate"])
        dealing.append(request(server, rater.path + "state")[0])
        raters.append(rater.refresh())
    row("Entering by the link", spread(entering), "100 ms")
    row("Reserving and ordering a session's trials", spread(dealing), "100 ms")
    return raters


def hold_the_rate(server, raters):
    """Votes are due at a fixed rate, and each is timed from when it was due."""
    from annotation.models import Vote

    ballots = [(rater.path, rater.ballot(0), rater.session.trial_count) for rater in raters]
    start = time.perf_counter() + 0.5

    def rate(index):
        path, ballot, count = ballots[index]
        delays = []
        for position in range(count):
            # Sessions begin at different times, so that they do not all end in the same second.
            due = start + ((position + index % 10) * len(raters) + index) / VOTES_A_SECOND
            time.sleep(max(due - time.perf_counter(), 0.002))
            request(server, path + "votes", ballot | {"position": position, "score": 2 * position})
            delays.append(time.perf_counter() - due)
        return delays

    with ThreadPoolExecutor(len(raters)) as pool:
        delays = [delay for some in pool.map(rate, range(len(raters))) for delay in some]
    stored = Vote.objects.filter(trial__isnull=False).count()
    measured = f"{spread(delays)}; {stored:,} of {len(delays):,} stored"
    row(f"A vote, at {VOTES_A_SECOND} a second", measured, "p99 250 ms, none lost")


def read_votes(study):
    from annotation.votes import used_ratings

    started = time.perf_counter()
    count = len(used_ratings(study))
    row(f"Reading {count:,} used votes", f"{time.perf_counter() - started:.1f} s", "a few seconds")


def gap_between_clips(server, owner):
    from playwright.sync_api import sync_playwright

    from tests.support.rating import PageRater, bare_study, playable_collection

    collection = playable_collection(owner, width=1920, height=1080, frames=30, fps=30)
    design = {"clips_per_session": CLIPS_IN_BROWSER, "screening": {"max_replays": 0}}
    study = bare_study(owner, collection=collection, **design)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=os.environ.get("NITJURY_CHROMIUM") or shutil.which("chromium"),
            args=["--force-color-profile=hdr10"],
            ignore_default_args=["--force-color-profile=srgb"],
        ).new_page()
        page.add_init_script(NOTE_GAPS)
        rater = PageRater(page).arrive(f"{server.url}/rate/{study.public_id}/").go_to("vote")
        while rater.screen() == "vote":
            time.sleep(1)  # Nobody decides faster.
            rater.vote()
        gaps = [milliseconds / 1000 for milliseconds in page.evaluate("gaps")]
    row("From a vote to the next 1080p clip's first frame", spread(gaps), "200 ms")


def main():
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"NITJURY_HOME": home, "DJANGO_ALLOW_ASYNC_UNSAFE": "true"}
        open_database()
        from django.contrib.auth.models import User

        owner = User.objects.create_user("researcher")
        study = large_study(owner)
        print("| Figure | Measured | Target |\n| --- | --- | --- |")
        read_votes(study)
        with served(Path(home)) as server:
            time.sleep(10)  # The workers are still importing.
            hold_the_rate(server, start_sessions(server, study))
            gap_between_clips(server, owner)


if __name__ == "__main__":
    main()
