"""A release at the size of Beyond8Bits, from simulated votes and without media."""

import resource
import subprocess
import sys
import time

from benchmarks.scale_data import apart, opened

BUILDS = {"open": "Build", "withheld": "Build, test labels withheld"}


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


def main() -> None:
    with opened("full"):
        from django.db import connection

        from studies import services
        from studies.models import Study

        services.close(Study.objects.get())
        connection.close()  # Each step opens its own.
        print("| 44,276 clips, 1.55 million votes | CPU time | Wall time | Memory | Target |")
        print("| --- " * 5 + "|", flush=True)
        for name in BUILDS:
            apart(build, name)
        apart(verify)


if __name__ == "__main__":
    main()
