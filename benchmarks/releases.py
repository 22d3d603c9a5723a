"""A release at the size of Beyond8Bits, from simulated votes and without media."""

import multiprocessing
import os
import resource
import subprocess
import sys
import time
from functools import partial
from statistics import median
from typing import Any

import django

from benchmarks.studies import CONDITIONS, FULL_CLIPS, FULL_SOURCES, cpu_seconds, fill

BUILDS = {"open": "Build", "withheld": "Build, test labels withheld"}


def make_study() -> None:
    from django.contrib.auth.models import User

    from ingest.core.descriptors import DESCRIPTORS
    from ingest.core.facts import ClipFacts
    from studies import services
    from tests.support.studies import live_study, make_collection
    from transcode.models import Rendition

    owner = User.objects.create_user("benchmark", is_staff=True)
    collection = make_collection(owner, FULL_SOURCES, CONDITIONS)
    facts = ClipFacts(codec="hevc", bit_depth=10, width=1920, height=1080, fps=30).to_json()
    collection.sources.update(facts=facts, descriptors=dict.fromkeys(DESCRIPTORS, 1 / 3))
    surplus = Rendition.objects.filter(condition="1080p").values("pk")
    Rendition.objects.filter(pk__in=surplus[: 7 * FULL_SOURCES - FULL_CLIPS]).delete()
    fill(study := live_study(owner, collection=collection, simulated=True))
    services.close(study)


def build(name: str) -> None:
    from aggregation.services.releases import Options, queue_release
    from common.jobs.runner import run_job
    from studies.models import Study

    study, start = Study.objects.get(), time.perf_counter()
    job = queue_release([study], name, study.owner, options=Options(withhold=name == "withheld"))
    run_job(job.pk)
    job.refresh_from_db()
    assert job.result, job.error
    report(BUILDS[name], resource.RUSAGE_SELF, time.perf_counter() - start, "30 s, 1 GB")


def verify() -> None:
    from aggregation.models import Release

    folder, start = Release.objects.get(name="open").folder, time.perf_counter()
    command = [sys.executable, "-m", "nitjury", "release", "verify", str(folder)]
    subprocess.run(command, check=True, capture_output=True)
    report("`nitjury release verify`", resource.RUSAGE_CHILDREN, time.perf_counter() - start, "")


def report(what: str, who: int, wall: float, target: str) -> None:
    used = resource.getrusage(who)
    cpu, megabytes = used.ru_utime + used.ru_stime, used.ru_maxrss / 1024
    print(f"| {what} | {cpu:.1f} s | {wall:.1f} s | {megabytes:.0f} MB | {target} |", flush=True)


def pages() -> None:
    from django.test import Client

    from aggregation.models import Release
    from portal.pages import admin_url

    release, client = Release.objects.get(name="open"), Client(SERVER_NAME="localhost")
    client.force_login(release.owner)

    def page(address: str) -> None:
        assert client.get(address).status_code == 200, address

    for title, address in {
        "Public page": "/releases/open/",
        "Clip browser, searched and sorted": "/releases/open/clips/?q=720p&order=best&page=300",
        "Admin page": admin_url(release),
        "Admin form “Make release”": admin_url(release.studies.get(), "make_release"),
    }.items():
        seconds = median(cpu_seconds(partial(page, address)) for _ in range(5))
        print(f"| {title} | {seconds * 1000:.0f} ms | | | 300 ms |", flush=True)


def apart(work: Any, *arguments: str) -> None:
    """Run in a process of its own, so that its time and its peak memory are its own."""
    from django.db import connections

    connections.close_all()
    process = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(process.exitcode)


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    os.environ.pop("NITJURY_DATABASE_URL", None)
    django.setup()
    from django.core.management import call_command

    call_command("migrate", verbosity=0)
    apart(make_study)
    print(f"| {FULL_CLIPS:,} clips, 1.55 million votes | CPU time | Wall time | Memory | Target |")
    print("| --- " * 5 + "|", flush=True)
    for name in BUILDS:
        apart(build, name)
    apart(verify)
    apart(pages)


if __name__ == "__main__":
    main()
