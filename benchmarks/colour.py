"""Colour conversion beside FFmpeg's filters, in 1080p frames a CPU second, without decoding."""

import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import av
import imageio_ffmpeg

from ingest.core.colour import convert
from ingest.core.picture import PIXEL_FORMAT, Picture, Transfer

CLIPS = Path(__file__).resolve().parents[2] / "shared/data/clips/hdr"
NAMES = {
    "pq": ("pq_sky_1080p.mp4", "hdr10plus_bike.mp4", "staircase_av1_hdr10p.mp4"),
    "hlg": ("lego_hlg.mp4", "lightsaber_av1_hlg10.mp4"),
}
SIZE = (1920, 1080)
FRAMES_A_CLIP = 6
ROUNDS = 3

TAGS = "setparams=color_primaries=bt2020:colorspace=bt2020nc:range=tv:color_trc="
CURVES = {"pq": "smpte2084", "hlg": "arib-std-b67"}
TONE_MAP = (
    "zscale=t=linear:npl=100,format=gbrpf32le,zscale=p=bt709,tonemap=hable:desat=0,"
    "zscale=t=bt709:m=bt709:r=tv"
)
CASES: tuple[tuple[Transfer, Transfer, str], ...] = (
    ("pq", "hlg", "10x"),
    ("hlg", "pq", "none"),
    ("pq", "sdr", "2x"),
    ("hlg", "sdr", "2x"),
)


def read(names: tuple[str, ...]) -> list[Picture]:
    pictures = []
    for name in names:
        with av.open(str(CLIPS / name)) as container:
            frames = islice(container.decode(video=0), FRAMES_A_CLIP)
            pictures += [Picture.from_frame(frame, SIZE) for frame in frames]
    return pictures


def our_seconds(pictures: list[Picture], to: Transfer) -> float:
    start = time.process_time()
    for picture in pictures:
        convert(picture, to)
    return time.process_time() - start


def ffmpeg_seconds(raw: Path, transfer: Transfer, filters: str) -> float:
    command = [
        imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-filter_threads", "1",
        "-f", "rawvideo", "-pix_fmt", PIXEL_FORMAT, "-s", "{}x{}".format(*SIZE), "-i", str(raw),
        "-vf", f"{TAGS}{CURVES[transfer]},{filters},format={PIXEL_FORMAT}", "-f", "null", "-",
    ]  # fmt: skip
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def median(measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(ROUNDS))


def main() -> None:
    print("| Conversion | Nitjury | FFmpeg | FFmpeg's filters | Ratio | Target |")
    print("| --- | --- | --- | --- | --- | --- |")
    for source, to, target in CASES:
        label = f"{source.upper()} to {to.upper()}"
        if to == "sdr":
            peer, filters = "zscale and tonemap", TONE_MAP
        else:
            peer, filters = "zscale, accurate", f"zscale=t={CURVES[to]}:npl=1000:agamma=0"
        pictures = read(NAMES[source])
        convert(pictures[0], to)
        ours = median(partial(our_seconds, pictures, to))
        with tempfile.TemporaryDirectory() as folder:
            raw = Path(folder, "frames.yuv")
            raw.write_bytes(b"".join(picture.to_bytes() for picture in pictures))
            run = partial(ffmpeg_seconds, raw, source)
            # Starting FFmpeg and reading the frames is not conversion.
            theirs = median(partial(run, filters)) - median(partial(run, "null"))
        speeds = f"{len(pictures) / ours:.0f} | {len(pictures) / theirs:.1f}"
        print(f"| {label} | {speeds} | {peer} | {theirs / ours:.1f}x | {target} |", flush=True)


if __name__ == "__main__":
    main()
