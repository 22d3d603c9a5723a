"""`nitjury evaluate` beside a scipy loop, the paired test's error rate, and a long board."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

BOOTSTRAPS, RUNGS, ENTRIES, TRIALS = 1000, 7, 200, 400
NITJURY = [sys.executable, "-m", "nitjury"]


def write_files(folder: Path, clips: int) -> list[Path]:
    random, number = np.random.default_rng(0), np.arange(clips)
    mos = 30 + 6 * (number % RUNGS) + random.normal(0, 10, clips)[number // RUNGS]
    labels = pd.DataFrame({"video": [f"clip{n}.mp4" for n in number], "mos": mos, "se": 2.5})
    labels.assign(content=number // RUNGS, rung=number % RUNGS).to_csv(
        folder / "l.csv", index=False
    )
    predicted = np.tanh((mos + random.normal(0, 8, clips) - 50) / 30)
    labels[["video"]].assign(prediction=predicted).to_csv(folder / "p.csv", index=False)
    return [folder / "p.csv", folder / "l.csv"]


def scipy_loop(predictions: str, labels: str) -> None:
    """The same six figures and intervals, with the logistic fitted once."""
    from scipy import optimize, special, stats

    def curve(x: np.ndarray, high: float, low: float, centre: float, width: float) -> np.ndarray:
        return low + (high - low) * special.expit((x - centre) / abs(width))

    table = pd.read_csv(predictions).merge(pd.read_csv(labels))
    x, y = table["prediction"].to_numpy(), table["mos"].to_numpy()
    fit = curve(x, *optimize.curve_fit(curve, x, y, [y.max(), y.min(), 0, 0.5], maxfev=10**5)[0])
    sources, random = list(table.groupby("content").indices.values()), np.random.default_rng(0)
    draws = []
    for _ in range(BOOTSTRAPS):
        rows = np.concatenate([sources[n] for n in random.choice(len(sources), len(sources))])
        a, b, mapped = x[rows], y[rows], fit[rows]
        draws.append(
            [stats.spearmanr(a, b)[0], stats.kendalltau(a, b)[0]]
            + [stats.pearsonr(one, b)[0] for one in (a, mapped)]
            + [np.sqrt(np.mean((one - b) ** 2)) for one in (a, mapped)]
        )
    print(np.percentile(draws, [2.5, 97.5], axis=0))


def cpu_seconds(*command: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def error_rates(sources: int) -> tuple[float, float]:
    """How often the SRCC's interval holds the truth, and two equal models are called different."""
    from models_eval.core.evaluation.figures import measure
    from models_eval.core.evaluation.labels import Labels
    from models_eval.core.evaluation.report import compare

    random, number = np.random.default_rng(0), np.arange(sources * RUNGS)
    # The Spearman correlation of a bivariate normal whose Pearson correlation is 1 / sqrt(2).
    truth, held, called = 6 / np.pi * np.arcsin(0.5**0.5 / 2), 0, 0

    def draw() -> np.ndarray:
        return random.normal(size=sources).repeat(RUNGS) + random.normal(size=len(number))

    for _ in range(TRIALS):
        labels = Labels(number, y := draw(), number // RUNGS)
        a, b = (measure(y + draw(), labels, 200, mapped=y) for _ in range(2))
        low, high = a.interval("srcc") or (0, 0)
        held += low <= truth <= high
        called += compare(a, b)["srcc"]["significant"]
    return held / TRIALS, called / TRIALS


def board_milliseconds(home: Path) -> float:
    import django

    os.environ.update(NITJURY_HOME=str(home), DJANGO_SETTINGS_MODULE="nitjury.settings")
    django.setup()
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.test import Client

    from models_eval.services.boards import post_predictions
    from tests.support.boards import predictions_for
    from tests.support.releases import make_release

    call_command("migrate", verbosity=0)
    release = make_release(owner := User.objects.create_user("ada"), sources=50, published=True)
    for number in range(ENTRIES - 1):
        predictions = predictions_for(release, 1 + number / 5, number)
        post_predictions(release, f"Model {number}", predictions, owner)
    client, times = Client(headers={"host": "localhost"}), []
    for _ in range(11):
        start = time.process_time()
        assert client.get("/boards/sample/").text.count("Model ") == ENTRIES - 1
        times.append(time.process_time() - start)
    return 1000 * float(np.median(times))


def main() -> None:
    print("| Figure | Nitjury | Peer | Target |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for clips, target in ((140, "under 1 s"), (8000, "under 3 s")):
            predictions, labels = write_files(Path(folder), clips)
            command = [*NITJURY, "evaluate", predictions, "--labels", labels, "--json"]
            ours = min(cpu_seconds(*command) for _ in range(3))
            peer = cpu_seconds(sys.executable, "-m", "benchmarks.evaluation", predictions, labels)
            figure = f"`nitjury evaluate`, {clips:,} predictions"
            print(
                f"| {figure} | {ours:.2f} s | a scipy loop: {peer:.2f} s | {target} |", flush=True
            )
        page = board_milliseconds(Path(folder, "home"))
        print(f"| A board of {ENTRIES} entries | {page:.0f} ms | | under 200 ms |", flush=True)
    for sources in (4, 10, 40):
        held, called = error_rates(sources)
        print(f"| SRCC intervals that hold the truth, {sources} sources | {held:.1%} | | 95% |")
        print(f"| Equal models called different, {sources} sources | {called:.1%} | | 5% |")


if __name__ == "__main__":
    scipy_loop(*sys.argv[1:]) if sys.argv[1:] else main()
