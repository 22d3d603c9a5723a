"""Build a small release whose scores are VMAF: a proxy label, not people's opinion.

    python -m benchmarks.proxy_labels [FOLDER]

The ladder is scaled down so that two cores can build it and train on it: references are 360p and
24 frames long. The models' benchmarks call `proxy_release`, which builds it once.
"""

import json
import sys
import tempfile
from itertools import islice
from pathlib import Path

import pandas as pd

from common.tables import write_csv
from ingest.core import decode
from ingest.core.colour import convert
from ingest.core.descriptors import Descriptors
from ingest.core.picture import Picture
from ingest.core.probe import probe
from transcode.core.encode import encode_clip
from transcode.core.metrics import compare

CLIPS = Path(__file__).resolve().parents[2] / "shared" / "data" / "clips"
DEFAULT_FOLDER = Path(tempfile.gettempdir()) / "nitjury-benchmarks" / "vmaf-release"
SHORT_SIDE, FRAMES, MOST_EXCERPTS = 360, 24, 3
# Short side and target kbit/s. In so short a clip the encoder overshoots its target.
RUNGS = ((360, 100), (360, 25), (240, 40), (240, 12), (180, 20), (120, 10))
# Every other source is for training. dv84 and pq_sky show one roof, so they share a split.
HELD_OUT = {
    "val": ("coat_hanger_av1_hdr10p", "hdr10plus_bike", "ferris"),
    "test": (
        "dv84_hlg_rot_editlist",
        "lego_hlg",
        "pq_sky_1080p",
        "underground_cyan_av1_hdr10p",
        "fastvqa_10053703034",
    ),
}
LABELS = (
    "Proxy labels: VMAF (vmaf_v0.6.1) against a 360p reference, not people's ratings. "
    "VMAF was fitted to SDR, and is applied here to the PQ signal of HDR clips."
)


def natural_clips() -> list[Path]:
    return sorted([*(CLIPS / "hdr").iterdir(), *(CLIPS / "sdr").iterdir()])


def split_of(source: Path) -> str:
    return next((split for split, names in HELD_OUT.items() if source.stem in names), "train")


def scaled(size: tuple[int, int], short_side: int) -> tuple[int, int]:
    width, height = (2 * round(side * short_side / min(size) / 2) for side in size)
    return width, height


def ladder_rows(pictures: list[Picture], excerpt: str, folder: Path) -> list[dict]:
    full = pictures[0].width, pictures[0].height
    rows = []
    for short_side, kbps in ((SHORT_SIDE, None), *RUNGS):
        condition = f"{short_side}p_{kbps}k" if kbps else "reference"
        name = f"{excerpt}_{condition}"
        clip = f"clips/{name}.mp4"
        size = scaled(full, short_side)
        encode_clip((picture.resized(size) for picture in pictures), folder / clip, kbps=kbps)
        vmaf = compare(pictures, decode.pictures(folder / clip, threads=1))["vmaf"]
        rows.append(
            {"stimulus": name, "condition": condition, "score": round(vmaf, 3), "clip": clip}
            | {"excerpt": excerpt}
        )
    return rows


def proxy_release(folder: Path = DEFAULT_FOLDER) -> Path:
    if (folder / "release.json").exists():
        return folder
    (folder / "clips").mkdir(parents=True, exist_ok=True)
    stimuli, sources = [], []
    for source in natural_clips():
        facts = probe(source, "any")
        if min(facts.width, facts.height) < SHORT_SIDE:
            continue
        print(f"Encoding {source.name}", file=sys.stderr)
        size = scaled((facts.width, facts.height), SHORT_SIDE)
        count = max(1, min(MOST_EXCERPTS, int(facts.duration)))
        descriptors = Descriptors()
        for index in range(count):
            frames = decode.pictures(source, index * facts.duration / count, size=size, threads=1)
            pictures = [convert(p, "pq" if facts.is_hdr else "sdr") for p in islice(frames, FRAMES)]
            descriptors.add(pictures[FRAMES // 2], pictures[FRAMES // 2 - 1])
            rows = ladder_rows(pictures, f"{source.stem}_{index}", folder)
            stimuli += [row | {"content": source.stem, "split": split_of(source)} for row in rows]
        sources.append({"content": source.stem} | descriptors.result())
    columns = ["stimulus", "content", "condition", "split", "score", "ci_low", "ci_high", "n"]
    table = pd.DataFrame(stimuli).reindex(columns=[*columns, "clip", "excerpt"])
    write_csv(table, folder / "stimuli.csv")
    write_csv(pd.DataFrame(sources), folder / "sources.csv")
    manifest = {"format": 1, "name": "vmaf-release", "task": "quality", "scale": [0, 100]}
    manifest |= {"unit": "VMAF", "simulated": False, "labels": LABELS}
    (folder / "release.json").write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
    return folder


def main() -> None:
    folder = proxy_release(*map(Path, sys.argv[1:2]))
    table = pd.read_csv(folder / "stimuli.csv")
    print(
        f"{LABELS}\n\n| Split | Sources | Clips | Lowest VMAF | Mean VMAF |\n" + "| --- " * 5 + "|"
    )
    for split, rows in table.groupby("split"):
        figures = rows.content.nunique(), len(rows), rows.score.min(), rows.score.mean()
        print("| {} | {} | {} | {:.1f} | {:.1f} |".format(split, *figures))


if __name__ == "__main__":
    main()
