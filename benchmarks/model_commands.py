"""The commands that use a `tiny` model, as whole processes, beside their libraries' imports."""

import sys
import tempfile
from pathlib import Path

from benchmarks.evaluation import NITJURY, cpu_seconds
from models_eval.core.training.trainer import train
from tests.support.clips import write_clip
from tests.support.training import tiny_request, write_release

TASKS = {"flunet": "fluency", "redvqa": "quality", "hdr-q": "quality", "hdr-vlm": "grading"}
IMPORTS = ("torch", "timm", "transformers.models.idefics3.modeling_idefics3")


def row(title: str, *command: object, times: int = 3) -> None:
    print(f"| {title} | {min(cpu_seconds(*command) for _ in range(times)):.2f} s |", flush=True)


def main() -> None:
    print("| Command (target: 1 s) | CPU time |\n| --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        clip = write_clip(folder / "clip.mp4", frames=30)
        releases = {task: write_release(folder / task, task) for task in set(TASKS.values())}
        for model, task in TASKS.items():
            train(tiny_request(model, folder / model, releases[task]))
            row(f"`score`, {model}", *NITJURY, "score", clip, "--model", folder / model, "--json")
        redvqa, page = folder / "redvqa", folder / "why.html"
        row("`explain`, redvqa", *NITJURY, "explain", clip, "--model", redvqa, "--out", page)
        row("`export`", *NITJURY, "export", redvqa, "--out", folder / "onnx", times=1)
        options = "--release", releases["quality"], "--steps", 1, "--out", folder / "small"
        row("`compress --steps 1`", *NITJURY, "compress", redvqa, *options, times=1)
    for module in IMPORTS:
        script = f"import gc; gc.disable(); import {module}; gc.freeze()"
        row(f"Importing `{module}`, with the collector off", sys.executable, "-c", script, times=2)


if __name__ == "__main__":
    main()
