"""The rater's path on a real `nitjury serve`, with 1.5 million votes and 2,400 raters at once.

`python -m benchmarks.rating [sqlite] [postgres] [browser]` runs the named parts, or all of them.
"""

import argparse
import asyncio
import os
import shutil
import statistics
import time
from collections import deque
from pathlib import Path
from threading import Timer
from urllib.parse import urlparse

import psutil

from benchmarks.scale_data import apart, opened
from tests.support.installation import served, wait_until

CLIPS_IN_BROWSER, WARM_UP_SECONDS = 12, 4
FIGURES = {
    "vote": ("A vote", "p99 250 ms"),
    "clip": ("Fetching the next clip", ""),
    "enter": ("Entering by the link", "100 ms"),
    "step": ("A step of consent, the quiz or the device checks", ""),
    "deal": ("Reserving and ordering a session's trials", "100 ms"),
    "finish": ("Finishing and screening a session", ""),
}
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


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def hold_the_rate(engine, votes_a_second, seconds):
    with opened("full", engine):
        from annotation.models import Vote
        from benchmarks.scale_load import Crowd, raters_of
        from common.models import Job
        from studies.models import Study

        study, latest = Study.objects.get(), Vote.objects.latest("pk").pk
        raters = deque(raters_of(study))
        with serving() as server:
            # Once each periodic job has run, the workers have finished starting.
            wait_until(Job.objects.filter(kind="annotation.screen").exists)
            wait_until(lambda: not Job.objects.filter(state__in=Job.ACTIVE).exists())
            family = psutil.Process(server.process.pid).children(recursive=True)
            web = [process for process in family if "web" in process.cmdline()]
            port, load = urlparse(server.url).port, os.getloadavg()[0]
            asyncio.run(Crowd(port).run(study, raters, votes_a_second / 4, WARM_UP_SECONDS))
            crowd = Crowd(port)
            before = cpu_seconds(web), time.process_time(), psutil.cpu_percent()
            # Screening, the heaviest periodic job, comes once a minute. Make it due in this run.
            Timer(seconds / 4, Job.objects.filter(kind="annotation.screen").delete).start()
            asyncio.run(crowd.run(study, raters, votes_a_second, seconds))
            used = cpu_seconds(web) - before[0], time.process_time() - before[1]
            busy = psutil.cpu_percent()
            screened = Job.objects.filter(kind="annotation.screen", result__studies=1).exists()
        sent = round(votes_a_second * seconds)
        row(f"**{engine}**, {votes_a_second} votes a second for {seconds:g} s", "", "")
        for kind, (figure, target) in FIGURES.items():
            row(figure, spread(crowd.seconds[kind]), target)
        row("Votes acknowledged and stored once", f"{crowd.stored(latest):,} of {sent:,}", "all")
        row("Failed requests", dict(crowd.failures) or "none", "none")
        row("The whole study was screened meanwhile", "yes" if screened else "no", "")
        each = [f"{1000 * cpu / sent:.1f} ms" for cpu in used]
        row("CPU for each vote, with all the above", "web {}, crowd {}".format(*each), "")
        row("The machine", f"{busy:.0f}% busy; load average {load:.1f} at the start", "")


def serving():
    database = os.environ.get("NITJURY_DATABASE_URL", "")
    return served(Path(os.environ["NITJURY_HOME"]), DATABASE_URL=database)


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


def in_a_browser():
    with opened("full"), serving() as server:
        from django.contrib.auth.models import User

        os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"  # Playwright keeps an event loop here.
        gap_between_clips(server, User.objects.get(username="researcher"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["sqlite", "postgres", "browser"])
    parser.add_argument("--rate", type=int, default=200, help="Votes a second.")
    parser.add_argument("--seconds", type=float, default=30, help="Of voting.")
    options = parser.parse_args()
    print("| Figure | Measured | Target |\n| --- | --- | --- |", flush=True)
    for part in options.parts:
        if part == "browser":
            apart(in_a_browser)
        else:
            apart(hold_the_rate, part, options.rate, options.seconds)


if __name__ == "__main__":
    main()
