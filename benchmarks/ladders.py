"""Both built-in ladders against one FFmpeg process for each output, with x265 at medium.

`python -m benchmarks.ladders [speed|memory]` runs one half.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from imageio_ffmpeg import get_ffmpeg_exe

from ingest.core import decode
from ingest.core.probe import probe
from transcode.core.excerpt import Excerpt
from transcode.core.ladders import BUILT_IN
from transcode.core.metrics import compare
from transcode.core.recipes import LADDER_SECONDS, ladder_outputs

CLIPS = Path(__file__).parents[2] / "shared/data/clips/hdr"
# PQ clips only, because the two sides would convert HLG differently and PSNR would show that.
GROUPS = {
    "Tuned on": [
        "pq_sky_1080p",
        "av1_pq_portrait",
        "motion_floor_to_sky2_av1_hdr10p",
        "coat_hanger_av1_hdr10p",
    ],
    "The others": [
        "hdr10plus_bike",
        "motion_indoor_to_window_av1_hdr10p",
        "staircase_av1_hdr10p",
        "underground_cyan_av1_hdr10p",
    ],
}
TARGETS = {"web": "3x, 0 dB", "beyond8bits": "1.6x, -0.3 dB"}
FFMPEG = [get_ffmpeg_exe(), "-v", "error", "-y"]


@dataclass
class Result:
    cpu_seconds: float
    rungs: list  # Of each: its output, the achieved kbit/s and PSNR-Y.


def run(command):
    """The CPU seconds and peak megabytes of a command."""
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    with process.stderr:
        log = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(log)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def ladder_command(clip, folder, *options):
    return [sys.executable, "-m", "nitjury", "ladder", clip, "--out", folder, *options]


def measured(excerpt, folder):
    rungs = []
    for output in ladder_outputs(excerpt.facts, BUILT_IN["web"])[1:]:
        path = folder / f"{output.name}.mp4"
        originals = (picture for picture, _ in excerpt.pictures("pq"))
        psnr = compare(originals, decode.pictures(path), vmaf=False)["psnr"]
        rungs.append((output, probe(path).kbps, psnr))
    return rungs


def peer(excerpt, folder):
    cpu_seconds = 0
    for output in ladder_outputs(excerpt.facts, BUILT_IN["beyond8bits"]):
        rate = f"-b:v {output.kbps}k" if output.kbps else "-crf 18"
        options = (
            f"-frames:v {excerpt.frames} -an -vf scale={output.size[0]}:{output.size[1]} "
            f"-fps_mode passthrough -c:v libx265 -preset medium {rate} -tag:v hvc1"
        )
        command = [*FFMPEG, "-i", excerpt.path, *options.split(), folder / f"{output.name}.mp4"]
        cpu_seconds += run(command)[0]
    return Result(cpu_seconds, measured(excerpt, folder))


def ours(excerpt, folder, ladder):
    options = "--ladder", ladder, "--seconds", excerpt.seconds
    cpu_seconds, _ = run(ladder_command(excerpt.path, folder, *options))
    return Result(cpu_seconds, measured(excerpt, folder))


def gains(result, baseline):
    """Each rung's PSNR less the peer's at the same size and achieved bitrate."""
    curves = {}
    for output, kbps, psnr in baseline.rungs:
        curves.setdefault(output.size, []).append((np.log(kbps), psnr))
    # A size with one rung borrows the slope of the next size up.
    slope = next(
        np.polyfit(*zip(*points, strict=True), 1)[0] for points in curves.values() if points[1:]
    )
    found = []
    for output, kbps, psnr in result.rungs:
        rate = np.log(kbps)
        (rate_a, psnr_a), *others = sorted(curves[output.size], key=lambda p: abs(p[0] - rate))
        local = (others[0][1] - psnr_a) / (others[0][0] - rate_a) if others else slope
        found.append(psnr - psnr_a - local * (rate - rate_a))
    return found


def worst_miss(result):
    return max((kbps / output.kbps - 1 for output, kbps, _ in result.rungs), key=abs)


def speed(folder):
    print("| Clip | Ladder | CPU s | Peer | Speed | PSNR-Y | Worst rate miss (peer) | Target |")
    print("| --- " * 8 + "|")
    rows = {ladder: {} for ladder in TARGETS}
    for name in (everything := [name for names in GROUPS.values() for name in names]):
        excerpt = Excerpt.of(CLIPS / f"{name}.mp4", 0, LADDER_SECONDS)
        baseline = peer(excerpt, folder)
        for ladder, found in rows.items():
            result = ours(excerpt, folder, ladder)
            found[name] = result.cpu_seconds, baseline.cpu_seconds, np.mean(gains(result, baseline))
            misses = f"{worst_miss(result):+.0%} ({worst_miss(baseline):+.0%})"
            print_row(f"{name}, {float(excerpt.duration):.1f} s", ladder, *found[name], misses, "")
    for title, names in (GROUPS | {"All": everything}).items():
        for ladder, found in rows.items():
            cpu_seconds, peer_seconds, gain = np.mean([found[name] for name in names], axis=0)
            totals = cpu_seconds * len(names), peer_seconds * len(names)
            print_row(title, ladder, *totals, gain, "", TARGETS[ladder])


def print_row(clip, ladder, cpu_seconds, peer_seconds, gain, misses, target):
    print(
        f"| {clip} | {ladder} | {cpu_seconds:.1f} | {peer_seconds:.1f} | "
        f"{peer_seconds / cpu_seconds:.2f}x | {gain:+.2f} dB | {misses} | {target} |",
        flush=True,
    )


def memory(folder):
    print("\n| Source | Ladder | Peak MB | Target |\n| --- | --- | --- | --- |")
    cases = [
        ("320x180", 10, ["web"], ""),
        ("320x180", 30, ["web"], "no growth"),
        ("3840x2160", 2, TARGETS, "2,000"),
    ]
    for size, seconds, ladders, target in cases:
        source = folder / "source.mp4"
        options = (
            f"-t {seconds} -an -vf scale={size.replace('x', ':')} -c:v libx265 -preset ultrafast"
        )
        run([*FFMPEG, "-stream_loop", 30, "-i", CLIPS / "lego_hlg.mp4", *options.split(), source])
        for ladder in ladders:
            _, peak = run(ladder_command(source, folder, "--ladder", ladder, "--seconds", seconds))
            print(f"| {size} HLG, {seconds} s | {ladder} | {peak:,.0f} | {target} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for half in sys.argv[1:] or ["speed", "memory"]:
            {"speed": speed, "memory": memory}[half](Path(scratch))
