"""A small grading release from the real HDR clips, with known faults as proxy labels."""

import json
import sys
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import proxy_labels
from common.tables import write_csv
from ingest.core import decode
from ingest.core.colour import from_light, to_light
from ingest.core.descriptors import describe
from ingest.core.probe import probe
from models_eval.core.hdr_vlm.grading import regrade
from transcode.core.encode import encode_clip

DEFAULT_FOLDER = proxy_labels.DEFAULT_FOLDER.with_name("grading-release")
EXCERPTS, FRAMES, SHORT_SIDE, CROP = 4, 2, 240, 176
FAULTS = {"dark": "exposure", "clipped": "highlights", "milky": "shadows", "pale": "saturation"}
STRENGTHS = ((0.15, 0.4), (0.4, 0.7), (0.7, 1.0))
LABELS = (
    "Proxy labels, not people's ratings: the SDR anchor is 0, the HDR master is 8, and a "
    "synthetic grading fault of strength s is 8 - 12 s."
)


def versions(light: list[np.ndarray], random: np.random.Generator):
    """Each version's condition, score and frames."""
    yield "sdr", 0, [from_light(frame, "sdr") for frame in light]
    yield "master", 8, [from_light(frame, "pq") for frame in light]
    for (fault, dimension), (level, bounds) in product(FAULTS.items(), enumerate(STRENGTHS, 1)):
        strength = random.uniform(*bounds)
        frames = [from_light(regrade(frame, dimension, -strength), "pq") for frame in light]
        yield f"{fault}_{level}", round(8 - 12 * strength, 2), frames


def grading_release(folder: Path = DEFAULT_FOLDER) -> Path:
    if (folder / "release.json").exists():
        return folder
    (folder / "clips").mkdir(parents=True, exist_ok=True)
    random, stimuli, sources = np.random.default_rng(0), [], []
    for source in sorted((proxy_labels.CLIPS / "hdr").iterdir()):
        print(f"Grading {source.name}", file=sys.stderr)
        facts = probe(source)
        size = proxy_labels.scaled((facts.width, facts.height), SHORT_SIDE)
        for index in range(EXCERPTS):
            start, excerpt = index * facts.duration / EXCERPTS, f"{source.stem}_{index}"
            pictures = list(islice(decode.pictures(source, start, size=size, threads=1), FRAMES))
            left, top = (random.integers(side - CROP) for side in size)
            light = [to_light(p)[top : top + CROP, left : left + CROP] for p in pictures]
            for condition, score, frames in versions(light, random):
                name = f"{excerpt}_{condition}"
                encode_clip(frames, folder / "clips" / f"{name}.mp4")
                stimuli.append(
                    {"stimulus": name, "content": source.stem, "condition": condition}
                    | {"split": proxy_labels.split_of(source), "score": score}
                    | {"clip": f"clips/{name}.mp4", "excerpt": excerpt}
                )
        sources.append({"content": source.stem} | describe(pictures[0]))
    write_csv(pd.DataFrame(stimuli), folder / "stimuli.csv")
    write_csv(pd.DataFrame(sources), folder / "sources.csv")
    manifest = {"format": 1, "name": folder.name, "task": "grading", "scale": [-6, 10]}
    manifest |= {"unit": "JOD", "simulated": False, "labels": LABELS}
    (folder / "release.json").write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
    return folder
