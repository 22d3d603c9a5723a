"""RedVQA's `cpu` preset on unseen sources, its smaller forms, and their speed.

    python -m benchmarks.redvqa [--release DIR] [--work DIR] [accuracy] [heads] [forms] [speed]

The labels are VMAF, a proxy. Models and clips are kept in the work folder, for the next run.
"""

import argparse
import resource
import subprocess
import sys
import time
from dataclasses import replace
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch
from scipy.stats import mannwhitneyu, pearsonr, spearmanr

from benchmarks.proxy_labels import CLIPS, DEFAULT_FOLDER, proxy_release
from ingest.core import decode
from models_eval.core.baselines import RUNG_ONLY, baselines
from models_eval.core.redvqa.distortions import DISTORTIONS
from models_eval.core.redvqa.exported import assessor_of, network_of
from models_eval.core.redvqa.material import Cutter, Scored
from models_eval.core.redvqa.moments import Moments, Sampling
from models_eval.core.training.data import read_release
from models_eval.core.training.folder import ModelFolder
from models_eval.core.training.graph import Graph
from models_eval.core.training.video import VideoLoader
from transcode.core.encode import encode_clip

# Each form's folder, and the command that makes it.
FORMS = {
    "full": ("train", "redvqa", "--preset", "cpu"),
    "full-fp32": ("export", "full"),
    "full-int8": ("export", "full", "--int8"),
    "student": ("compress", "full"),
    "student-int8": ("export", "student", "--int8"),
}
SECONDS, FPS = 10, 30


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def srcc(first, second) -> float:
    return spearmanr(first, second).statistic


def nitjury(*words: object, folder: Path) -> tuple[float, float]:
    """The command's CPU seconds, and its seconds on the clock."""
    before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    command = [sys.executable, "-m", "nitjury", *map(str, words)]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return cpu, time.perf_counter() - start


class Benchmark:
    def __init__(self, release: Path, work: Path) -> None:
        self.data, self.work = read_release(proxy_release(release)), work.absolute()
        self.loader = VideoLoader(self.work / "frames")
        self.labels = np.array([example.score for example in self.data.test])

    def folder(self, name: str) -> ModelFolder:
        folder, command = ModelFolder(self.work / name), FORMS[name]
        if not folder.is_finished:
            if command[1] in FORMS:
                self.folder(command[1])
            options = "--release", self.data.folder, "--cache", self.loader.cache, "--out", name
            cpu, _ = nitjury(*command, *options, folder=self.work)
            row(f"Making {name}", f"{cpu:.0f} CPU s", "", "2,400" if name == "full" else "")
        return folder

    def predict(self, assessor) -> np.ndarray:
        raws = (assessor.raw_score(example.clip, self.loader) for example in self.data.test)
        return np.array([assessor.readout.calibrated(raw) for raw in raws])

    @cached_property
    def model(self):
        return self.folder("full").load()

    def accuracy(self) -> None:
        assessor, test, labels = self.model.assessor, self.data.test, self.labels
        ours = self.predict(assessor)
        peers = {
            name: np.array([scores[example.name] for example in test])
            for name, scores in baselines(self.data).items()
        }
        contents = np.array([example.content for example in test])
        sources = [np.flatnonzero(contents == content) for content in np.unique(contents)]
        figures = {
            "SRCC": lambda scores: srcc(scores, labels),
            "PLCC, raw": lambda scores: pearsonr(scores, labels).statistic,
            "RMSE, raw": lambda scores: np.sqrt(np.mean((scores - labels) ** 2)),
            "SRCC within sources": lambda s: np.mean(
                [srcc(s[one], labels[one]) for one in sources]
            ),
        }
        for title, figure in figures.items():
            theirs = "; ".join(f"{name}: {figure(scores):.3f}" for name, scores in peers.items())
            target = "Above rung only" if title == "SRCC" else ""
            row(f"{title}, test sources", f"{figure(ours):.3f}", theirs, target)
        draws = np.random.default_rng(0).integers(len(sources), size=(500, len(sources)))
        samples = [np.concatenate([sources[number] for number in draw]) for draw in draws]
        gains = [srcc(ours[s], labels[s]) - srcc(peers[RUNG_ONLY][s], labels[s]) for s in samples]
        interval = "{:+.3f} to {:+.3f}".format(*np.percentile(gains, [2.5, 97.5]))
        row("SRCC less rung only's, 95% interval by source", interval, "", "")
        for title, share in (("network", 0), ("network and detail", 0.65)):
            readout = replace(assessor.readout, detail_share=share, encoding_share=0)
            part = replace(assessor, readout=readout)
            raws = [part.raw_score(example.clip, self.loader) for example in test]
            row(f"SRCC from pixels only: {title}", f"{srcc(raws, labels):.3f}", "", "")

    def heads(self) -> None:
        """On synthetic distortions of the test sources' references."""
        cutter, random = Cutter(self.model.config, self.loader), np.random.default_rng(0)
        clean = cycle(example for example, _ in Scored.of(self.data).cleanest(self.data.test))
        inputs, truths = zip(*(cutter.spoiled(e, random) for e in islice(clean, 400)), strict=True)
        _, logits, maps, curves = map(np.array, zip(*map(self.model.heads, inputs), strict=True))
        types, quality = map(np.array, zip(*truths, strict=True))
        for kind, scores, present in zip(DISTORTIONS, logits.T, types.T == 1, strict=True):
            wins = mannwhitneyu(scores[present], scores[~present]).statistic
            row(f"AUC, {kind}", f"{wins / present.sum() / (~present).sum():.2f}", "Chance: 0.5", "")
        for title, ours, true in (("map", maps, quality), ("curve", curves, quality.mean((2, 3)))):
            row(f"PLCC, {title}", f"{pearsonr(ours.ravel(), true.ravel())[0]:.2f}", "Chance: 0", "")

    def forms(self) -> None:
        """Each export's SRCC, and its network's time for one segment on one thread."""
        clip, config = self.data.test[0].clip, self.folder("full").config
        video = self.loader.load(clip, Sampling.of(clip, config).view)
        inputs = Moments.of(video, [0, 1, 2, 3] * 2).inputs(config.cell)
        folders = {name: self.folder(name) for name in FORMS if FORMS[name][0] == "export"}
        graphs = {name: network_of(Graph(folder.graph, 1)) for name, folder in folders.items()}
        times: dict[str, list[float]] = {name: [] for name in graphs}
        for name, graph in [*graphs.items()] * 15:
            start = time.process_time()
            graph(inputs)
            times[name].append(1000 * (time.process_time() - start))
        full = srcc(self.predict(assessor_of(folders["full-fp32"])), self.labels)
        for name, folder in folders.items():
            ours = srcc(self.predict(assessor_of(folder)), self.labels)
            size, taken = folder.graph.stat().st_size / 1e6, np.median(times[name])
            figure = f"SRCC {ours:.3f} ({ours - full:+.3f}), {size:.2f} MB, {taken:.0f} CPU ms"
            figure += f" ({np.median(times['full-fp32']) / taken:.2f}x as fast)"
            row(name, figure, "", "Costs at most 0.01 SRCC" if name == "full-int8" else "")

    def speed(self) -> None:
        """The whole `nitjury score` command, start-up and decoding included."""
        clip = self.work / "ten_seconds.mp4"
        if not clip.exists():
            source = CLIPS / "hdr" / "motion_floor_to_sky2_av1_hdr10p.mp4"
            second = list(islice(decode.pictures(source, size=(1920, 1080)), FPS))
            pictures = islice(cycle(second + second[::-1]), SECONDS * FPS)
            encode_clip(pictures, clip, fps=FPS, kbps=8000)
        start = time.process_time()
        frames = sum(1 for _ in decode.frames(clip))
        peer = f"Decoding its {frames} frames: {time.process_time() - start:.1f} CPU s"
        for name in ("full-int8", "full-fp32", "full"):
            command = "score", clip, "--model", self.folder(name).path, "--json"
            cpu, wall = np.median([nitjury(*command, folder=self.work) for _ in range(3)], 0)
            megabits = clip.stat().st_size * 8 / SECONDS / 1e6
            figure = f"{cpu:.1f} CPU s, {wall:.1f} s on the clock"
            row(f"10 s of 1080p AV1 at {megabits:.1f} Mbit/s, {name}", figure, peer, "Under 10 s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, default=DEFAULT_FOLDER)
    parser.add_argument("--work", type=Path, default=DEFAULT_FOLDER.with_name("redvqa"))
    parser.add_argument("parts", nargs="*", default=["accuracy", "heads", "forms", "speed"])
    options = parser.parse_args()
    torch.set_num_threads(1)
    benchmark = Benchmark(options.release, options.work)
    print(f"{benchmark.data.labels}\n")
    row("Figure", "Nitjury", "Peer", "Target")
    row(*["---"] * 4)
    for part in options.parts:
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()
