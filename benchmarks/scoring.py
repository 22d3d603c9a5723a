"""`nitjury mos` from a file and the scoring job from the database, up to 15 million votes."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CLIPS, RATERS, VOTES_EACH, RUNGS = 44_276, 6_000, 34, 7
NITJURY = [sys.executable, "-m", "nitjury"]
SELF = [sys.executable, "-m", "benchmarks.scoring"]


def write_votes(path: str, clips: str, raters: str) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv

    random, count = np.random.default_rng(0), int(clips)
    clip = random.permutation(np.repeat(np.arange(count), VOTES_EACH))
    rater = np.sort(random.integers(int(raters), size=len(clip)))
    score = random.normal(55, 15, count)[clip] + random.normal(0, 8, int(raters))[rater]
    score += random.normal(size=len(clip)) * random.uniform(6, 20, int(raters))[rater]
    contents = [f"source_{n:06}" for n in range(count // RUNGS + 1)]
    conditions = [f"720p_{200 * 2**n}k" for n in range(RUNGS)]
    names = [f"{contents[n // RUNGS]}/{conditions[n % RUNGS]}" for n in range(count)]
    coded = pa.DictionaryArray.from_arrays
    table = {
        "rater": coded(rater, [f"r{n:012x}" for n in range(int(raters))]),
        "stimulus": coded(clip, names),
        "content": coded(clip // RUNGS, contents),
        "condition": coded(clip % RUNGS, conditions),
        "score": score.clip(0, 100).round(),
    }
    pyarrow.csv.write_csv(pa.table(table), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def run_sureal(path: str) -> None:
    """The same task with the sureal package, from its own format."""
    from sureal.subjective_model import SubjectMLEModelProjectionSolver2

    SubjectMLEModelProjectionSolver2.from_dataset_file(path).run_modeling()


def run_pandas(path: str) -> None:
    import pandas as pd

    pd.read_csv(path).groupby("stimulus")["score"].agg(["mean", "sem"]).to_csv(sys.stdout)


def run_jobs(path: str) -> None:
    """Import the file, and print the CPU seconds of that job and of the scoring that follows."""
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "nitjury.settings"
    django.setup()
    from django.contrib.auth.models import User
    from django.core.management import call_command

    import aggregation.tasks  # noqa: F401
    from aggregation.services.imports import import_study
    from common.jobs.runner import run_job
    from common.models import Job

    call_command("migrate", verbosity=0)
    study = import_study(Path(path), "Benchmark", User.objects.create_user("benchmark"))
    for kind in ("aggregation.import", "aggregation.score"):
        start = time.process_time()
        run_job(Job.objects.get(kind=kind).pk)
        print(time.process_time() - start)
    assert study.scorings.get().stimuli == CLIPS


def cost(*command: object) -> tuple[float, float]:
    """CPU seconds and peak megabytes of a whole process."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {command}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def row(figure: str, ours: tuple[float, float], peer: str, target: str) -> None:
    print(f"| {figure} | {shown(ours)} | {peer} | {target} |", flush=True)


def shown(measured: tuple[float, float]) -> str:
    return f"{measured[0]:.2f} s, {measured[1]:,.0f} MB"


def main(folder: Path) -> None:
    votes, dataset = folder / "votes.csv", folder / "votes.py"
    print("| Figure (CPU time, peak memory) | Nitjury | Peer | Target |\n| --- | --- | --- | --- |")

    cost(*SELF, "write_votes", votes, 140, 60)
    cost(*NITJURY, "mos", votes, "--to-sureal", dataset)
    small = min(cost(*NITJURY, "mos", votes) for _ in range(3))
    peer = f"sureal: {shown(cost(*SELF, 'run_sureal', dataset))}"
    row("`nitjury mos`, 4,760 votes", small, peer, "under 1 s")

    cost(*SELF, "write_votes", votes, CLIPS, RATERS)
    full = cost(*NITJURY, "mos", votes)
    peer = f"a plain mean in pandas: {shown(cost(*SELF, 'run_pandas', votes))}"
    row("`nitjury mos`, 1.5 million votes", full, peer, "under 5 s and 500 MB")

    # A database of the user's own must not be the one that is filled.
    home = {key: value for key, value in os.environ.items() if not key.startswith("NITJURY_")}
    home |= {"NITJURY_HOME": str(folder / "home")}
    printed = subprocess.check_output([*SELF, "run_jobs", votes], env=home)
    imported, scored = map(float, printed.split())
    print(f"| Import job, 1.5 million votes | {imported:.1f} s | | |")
    print(f"| Scoring job with its report, from SQLite | {scored:.1f} s | | under 15 s |")

    cost(*SELF, "write_votes", votes, 10 * CLIPS, 10 * RATERS)
    tenfold = cost(*NITJURY, "mos", votes)
    ratios = f"{tenfold[0] / full[0]:.1f}x the time, {tenfold[1] / full[1]:.1f}x the memory"
    row(f"`nitjury mos`, 15 million votes: {ratios}", tenfold, "", "at most 12x")


if __name__ == "__main__":
    if sys.argv[1:]:
        globals()[sys.argv[1]](*sys.argv[2:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
