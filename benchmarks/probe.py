"""Probing, the full check and the search for near duplicates, in CPU seconds."""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import combinations, cycle, islice
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from ingest.core.duplicates import SIGNATURE_BYTES, UNIT, near_duplicates, similarity
from ingest.core.examine import examine

CLIPS = Path(__file__).resolve().parents[2] / "shared/data/clips"
PROBE = (sys.executable, "-m", "nitjury", "probe", "--json", "--profile", "any")
FFMPEG = (imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-y")
SOURCES, PLANTED = 6861, 200
SMALLER = "scale=360:360:force_original_aspect_ratio=decrease:force_divisible_by=2"
COPIES = {
    "trimmed": "trim=start=0.37,fps=24,scale=trunc(iw/4)*2:-2",
    "boxed": "pad=640:400:-1:-1",
}


def run(*command: object) -> tuple[float, float, bytes]:
    """CPU seconds, peak memory in MB, and the output."""
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE)
    assert child.stdout
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output


def row(figure: str, ours: str, peer: str = "", target: str = "") -> None:
    print(f"| {figure} | {ours} | {peer} | {target} |", flush=True)


def speed() -> None:
    hdr = sorted(CLIPS.glob("hdr/*"))
    decoding = sum(run(*FFMPEG, "-i", clip, "-an", "-f", "null", "-")[0] for clip in hdr)
    peer = f"{decoding / len(hdr):.2f} s"
    seconds, _, output = run(*PROBE, *islice(cycle(hdr), 100))
    assert sum(json.loads(line)["accepted"] for line in output.splitlines()) == 100
    row("Probe 100 HDR clips, each", f"{seconds / 100:.3f} s", peer, "under 0.2 s")
    row("Probe one clip, with start-up", f"{run(*PROBE, hdr[0])[0]:.2f} s", "", "under 1 s")
    seconds = run(*PROBE, "--descriptors", "--duplicates", *hdr)[0]
    row("Full check, each", f"{seconds / len(hdr):.2f} s", peer)


def memory(folder: Path) -> None:
    clip, long = folder / "4k.mp4", folder / "long.mp4"
    encoding = ("-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=none")
    source = ("-i", CLIPS / "hdr/pq_sky_1080p.mp4", "-an", "-frames:v", 15)
    run(*FFMPEG, *source, "-s", "3840x2160", *encoding, clip)
    run(*FFMPEG, "-stream_loop", 5, "-i", clip, "-c", "copy", long)
    short_mb, long_mb = (run(*PROBE, "--descriptors", one)[1] for one in (clip, long))
    row(
        "Full check of 4K, 15 and 90 frames",
        f"{short_mb:.0f} and {long_mb:.0f} MB",
        "",
        "under 2 GB",
    )


def accuracy(folder: Path) -> None:
    prints = {}
    for clip in sorted(CLIPS.glob("[hs]dr/*")):
        small, copy = folder / "small.mp4", folder / "copy.mp4"
        quick = ("-map", "0:v:0", "-preset", "veryfast")
        run(*FFMPEG, "-t", 3, "-i", clip, *quick, "-vf", SMALLER, "-crf", 16, small)
        prints[clip, "original"] = examine(clip, "any", describe=False).fingerprint
        for kind, filters in COPIES.items():
            run(*FFMPEG, "-i", small, *quick, "-vf", filters, "-crf", 35, copy)
            prints[clip, kind] = examine(copy, "any", describe=False).fingerprint
    pairs, found = set(combinations(prints, 2)), set(near_duplicates(prints))
    true = {(first, second) for first, second in pairs if first[0] == second[0]}
    likeness = {pair: similarity(prints[pair[0]], prints[pair[1]]) for pair in pairs}
    least, most = min(likeness[p] for p in true), max(likeness[p] for p in pairs - true)
    row(
        "Pairs of copies found",
        f"{len(found & true)} of {len(true)} (likeness {least:.2f} or more)",
    )
    unrelated = f"{len(found - true)} of {len(pairs - true):,} (likeness {most:.2f} or less)"
    row("Unrelated pairs reported", unrelated)


def scale() -> None:
    random = np.random.default_rng(0)
    prints = {}
    for number in range(SOURCES - PLANTED):
        steps = random.normal(0, 0.15, (150, SIGNATURE_BYTES))
        walk = random.normal(size=SIGNATURE_BYTES) + steps.cumsum(axis=0)
        prints[number] = _as_fingerprint(walk)
        if number < PLANTED:
            prints[-number - 1] = _as_fingerprint(
                walk[40:70] + random.normal(0, 0.3, steps[:30].shape)
            )
    started = time.process_time()
    found = near_duplicates(prints)
    seconds = time.process_time() - started
    right = sum(second == -first - 1 for first, second in found)
    outcome = f"{seconds:.1f} s; {right} of {PLANTED} trims found, {len(found) - right} false"
    row(f"Compare {SOURCES:,} synthetic 10 s fingerprints", outcome)


def _as_fingerprint(vectors: np.ndarray) -> bytes:
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.rint(UNIT * unit).astype(np.int8).tobytes()


if __name__ == "__main__":
    print("| Figure | Nitjury | FFmpeg, decoding to count frames | Target |")
    print("| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        speed()
        memory(Path(scratch))
        accuracy(Path(scratch))
        scale()
