import os
import signal
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from common.refusal import Refusal
from ingest.core.picture import Picture
from tests.support.clips import draw, write_clip
from tests.transcode.reading import decoded, plane, times
from transcode.core.encode import encode_clip
from transcode.core.encoders import Encoding
from transcode.core.metrics import compare
from transcode.core.outputs import CODECS
from transcode.core.verify import FaultyOutput, verify


def scene(frames, size=(128, 72)):
    return [Picture(*draw(1, index, size), "pq") for index in range(frames)]


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize(("frames", "size"), [(1, (16, 16)), (5, (130, 34))])
@pytest.mark.parametrize("kbps", [None, 300])
def test_the_smallest_clips_encode(tmp_path, codec, frames, size, kbps):
    pictures = scene(frames, size)
    clip = encode_clip(iter(pictures), tmp_path / "a.mp4", fps=29.97, codec=codec, kbps=kbps)
    assert (clip.frames, clip.width, clip.height) == (frames, *size)
    assert clip.fps == pytest.approx(29.97)
    assert np.abs(plane(decoded(clip.path)[-1]) - pictures[-1].y).mean() < 25


def test_given_times_are_kept(tmp_path):
    clip = encode_clip(scene(4), tmp_path / "a.mp4", times=[1, 1.1, 1.15, 1.5])
    assert times(clip.path) == [0, Fraction(1, 10), Fraction(3, 20), Fraction(1, 2)]


@pytest.mark.parametrize("codec", CODECS)
def test_a_fault_midway_leaves_no_file(tmp_path, codec):
    with pytest.raises(Refusal, match="changes midway"):
        encode_clip(scene(3) + scene(1, (64, 64)), tmp_path / "a.mp4", codec=codec)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("wrong", "fault"),
    [
        ({"transfer": "hlg"}, "transfer"),
        ({"size": (128, 70)}, "width|height"),
        ({"frames": 4}, "times"),
        ({"fps": 25}, "times"),
    ],
)
def test_verification_catches_a_wrong_output(tmp_path, wrong, fault):
    clip = encode_clip(scene(3), tmp_path / "a.mp4")
    asked = {"transfer": "pq", "size": (128, 72), "frames": 3, "fps": 30} | wrong
    edges = [Fraction(index, asked["fps"]) for index in range(asked["frames"] + 1)]
    with pytest.raises(FaultyOutput, match=fault):
        verify(clip.path, Encoding("av1", asked["size"], Fraction(30)), asked["transfer"], edges)


def test_psnr_agrees_with_its_definition_and_every_metric_falls_with_noise():
    originals, random = scene(3), np.random.default_rng(0)
    results = []
    for strength in (0, 20, 120):
        noise = random.integers(0, strength + 1, (3, 72, 128), dtype=np.uint16)
        noisy = [Picture(p.y + n, p.cb, p.cr, "pq") for p, n in zip(originals, noise, strict=True)]
        results.append(compare(originals, noisy))
    assert results[2]["psnr"] == pytest.approx(10 * np.log10(1023**2 / (noise**2.0).mean()), 1e-4)
    assert (results[0]["psnr"], results[0]["ssim"]) == (72, 1)
    assert results[0]["vmaf"] > 97
    for name in ("psnr", "ssim", "vmaf"):
        assert results[0][name] > results[1][name] > results[2][name]


def test_pictures_are_scaled_for_comparison_but_must_be_as_many():
    assert compare(scene(2), scene(2, (64, 36)), vmaf=False)["psnr"] > 30
    with pytest.raises(ValueError, match="shorter"):
        compare(scene(3), scene(2), vmaf=False)


KILLED_WHILE_ENCODING = """
import sys, time
from pathlib import Path
from ingest.core import decode
from transcode.core.encode import encode_clip

def pictures():
    yield from decode.pictures(sys.argv[1])
    print(flush=True)
    time.sleep(60)

encode_clip(pictures(), Path(sys.argv[1]).with_name("out.mp4"), codec="vp9")
"""


@pytest.mark.faults
@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_the_ffmpeg_child_ends_when_its_worker_is_killed(tmp_path):
    command = [sys.executable, "-c", KILLED_WHILE_ENCODING, write_clip(tmp_path / "clip.mp4")]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as worker:
        worker.stdout.readline()
        [child] = Path(f"/proc/{worker.pid}/task/{worker.pid}/children").read_text().split()
        os.kill(worker.pid, signal.SIGKILL)

    def is_running():
        try:
            return Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        except (FileNotFoundError, ProcessLookupError):
            return False

    deadline = time.monotonic() + 30
    while is_running() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_running()


@pytest.mark.parametrize("codec", ["av1", "hevc"])
def test_steering_a_rung_changes_its_rate_and_no_other_setting(codec):
    def options(asked):
        return Encoding(codec, (1920, 1080), Fraction(30), 3000, asked_kbps=asked).encoder()[1]

    assert options(6000) == options(None) | {"b": "6000k"} != options(None)
