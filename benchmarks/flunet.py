"""FluNet: the speed of T-PSA, the `cpu` preset on unseen sources, and a step of `paper`.

    python -m benchmarks.flunet [attention] [stutter] [paper]

Encoded stutter is kept in the temporary folder, for the next run.
"""

import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from scipy.stats import spearmanr

from benchmarks.proxy_labels import DEFAULT_FOLDER, natural_clips, split_of
from models_eval.core.baselines import repeated_share
from models_eval.core.flunet.attention import WindowAttention
from models_eval.core.flunet.config import PRESETS
from models_eval.core.training import registry
from models_eval.core.training.request import Request
from models_eval.core.training.trainer import train
from models_eval.core.training.video import VideoLoader
from transcode.core.excerpt import Excerpt
from transcode.core.recipes import stutter_outputs
from transcode.core.render import render
from transcode.core.stutter import LEVELS

STUTTER = DEFAULT_FOLDER.with_name("stutter")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def attention() -> None:
    """A plain and a shifted block of the first stage, on a sixteenth of its picture."""
    paper = PRESETS["paper"]
    tokens = torch.randn(1, paper.frames // paper.patch[0], 14, 14, paper.width)
    blocks = {
        compression: [
            WindowAttention(paper.width, paper.heads[0], paper.window, compression, shifted=shifted)
            for shifted in (False, True)
        ]
        for compression in (1, paper.compression)
    }
    for title, training in (("forward", False), ("forward and backward", True)):
        seconds: dict[int, list[float]] = {compression: [] for compression in blocks}
        for _ in range(5):
            for compression, pair in blocks.items():
                start = time.process_time()
                for block in pair:
                    with torch.set_grad_enabled(training):
                        output = block(tokens)
                    if training:
                        output.sum().backward()
                seconds[compression].append(time.process_time() - start)
        plain, ours = map(np.median, seconds.values())
        figure = f"{ours:.2f} CPU s, {plain / ours:.2f}x faster"
        row(f"T-PSA, {title}", figure, f"Plain attention: {plain:.2f} CPU s", "1.7x")


def encoded_levels(source: Path) -> list[Path]:
    """What `nitjury stutter` makes of the whole source, at its full size."""
    files = [STUTTER / source.stem / f"level_{level}.mp4" for level in range(LEVELS + 1)]
    if not all(file.exists() for file in files):
        files[0].parent.mkdir(parents=True, exist_ok=True)
        excerpt = Excerpt.of(source, profile="any")
        list(render(excerpt, stutter_outputs(excerpt.facts), files[0].parent))
    return files


def stutter() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        clips = Path(scratch, "clips")
        clips.mkdir()
        for source in natural_clips():
            if split_of(source) == "train":
                shutil.copy(source, clips)
        start = time.process_time()
        folder = train(Request("flunet", "cpu", Path(scratch, "model"), clips=clips))
        row("`cpu` preset, training", f"{time.process_time() - start:.0f} CPU s", "", "2,400")
        trained = folder.load()
    untrained, loader = registry.build("flunet", PRESETS["cpu"], 0).eval(), VideoLoader()
    scorers = (
        lambda file: trained.assess(file, loader).score,
        lambda file: untrained.assess(file, loader).score,
        lambda file: -repeated_share(file),
    )
    for split in ("val", "test"):
        results, pooled = {}, []
        for source in natural_clips():
            if split_of(source) == split:
                files = encoded_levels(source)
                with torch.no_grad():
                    scores = [[-scorer(file) for file in files] for scorer in scorers]
                pooled.append(scores)
                results[source.stem] = [spearmanr(s, range(len(files))).statistic for s in scores]
        results[f"mean of {split}"] = list(np.mean(list(results.values()), axis=0))
        levels = np.tile(range(LEVELS + 1), len(pooled))
        results[f"{split} sources pooled"] = [
            spearmanr(scores, levels).statistic for scores in np.hstack(pooled)
        ]
        for name, (ours, before, repeats) in results.items():
            peers = f"Repeated frames: {repeats:.3f}; untrained: {before:.3f}"
            row(f"Stutter SRCC, {name}", f"{ours:.3f}", peers, "0.9" if "mean" in name else "")


def paper() -> None:
    """One ranking step at the published sizes, on two of the eight levels of one clip."""
    with tempfile.TemporaryDirectory() as scratch:
        clips = Path(scratch, "clips")
        clips.mkdir()
        shutil.copy(next(c for c in natural_clips() if c.stem.startswith("fastvqa")), clips)
        settings = "rank.steps=1", "rank.batch=1", "levels=2"
        request = Request("flunet", "paper", Path(scratch, "model"), clips=clips, settings=settings)
        start = time.process_time()
        folder = train(request)
        seconds = time.process_time() - start
        before = registry.build("flunet", request.config, request.seed).parameters()
        pairs = list(zip(before, folder.load().cpu().parameters(), strict=True))
    changed = sum(not torch.equal(*pair) for pair in pairs)
    millions = sum(weight.numel() for weight, _ in pairs) / 1e6
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    figure = f"{seconds:.0f} CPU s, {memory:.1f} GiB; {changed} of {len(pairs)} tensors changed"
    row(f"`paper` preset ({millions:.1f} M weights), one step", figure, "", "Takes a step")


def main() -> None:
    parts = {part.__name__: part for part in (attention, stutter, paper)}
    row("Figure", "Nitjury", "Peer", "Target")
    row(*["---"] * 4)
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
