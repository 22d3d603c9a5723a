"""Tiny clips, written in a few hundredths of a second.

write_clip(tmp_path / "a.mp4")                       # PQ, 10-bit HEVC, 128x72, 10 frames
write_clip(tmp_path / "b.mp4", "hlg", seed=2, rotation=-90, frames=30)
write_clip(tmp_path / "c.mp4", "sdr")                # 8-bit H.264
"""

import subprocess
from fractions import Fraction

import av
import imageio_ffmpeg
import numpy as np

# Primaries, transfer and matrix, as code points of ITU-T H.273.
TAGS = {"pq": (9, 16, 9), "hlg": (9, 18, 9), "sdr": (1, 1, 1), "untagged": (2, 2, 2)}
P3_1000_NITS = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
TICKS = 90_000


def draw(seed, index, size=(128, 72)):
    """Frame `index` of scene `seed`, as 10-bit planes: smooth waves that drift."""
    random = np.random.default_rng(seed)
    width, height = size
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j].astype(np.float32)

    def waves(count, step):
        across, down, phase, speed = random.uniform(-1, 1, (4, count, 1, 1)).astype(np.float32)
        angle = 14 * (across * x[::step, ::step] + down * y[::step, ::step]) + 3 * phase
        return np.sin(angle + 0.25 * speed * index).sum(axis=0) / count

    planes = 450 + 360 * waves(6, 1), 512 + 40 * waves(2, 2), 512 + 40 * waves(2, 2)
    return [plane.round().astype(np.uint16) for plane in planes]


def write_clip(
    path,
    transfer="pq",
    *,
    size=(128, 72),
    frames=10,
    fps=30,
    seed=0,
    first=0,
    static=False,
    times=None,
    planes=None,
    codec=None,
    bit_depth=None,
    tags=None,
    full_range=False,
    rotation=0,
    mirrored=False,
    mastering=None,
    max_cll=None,
    crf=18,
    keyint=250,
    metadata=None,
    options=None,
):
    """Write a clip and return its path. Clips of different seeds show different scenes.

    `first` starts later in the scene. `times` gives each frame's time in seconds. `planes` gives
    every frame's (y, cb, cr), or one code for each, in place of the scene. `mastering` and
    `max_cll` are as x265 writes them. `options` go to the muxer.
    """
    bit_depth = bit_depth or (10 if transfer in ("pq", "hlg") else 8)
    codec = codec or ("libx265" if bit_depth > 8 else "libx264")
    pixel_format = "yuv420p" if bit_depth == 8 else f"yuv420p{bit_depth}le"
    times = times or [index / Fraction(fps) for index in range(frames)]
    x265 = ["log-level=none", "pools=none", "frame-threads=1", f"keyint={keyint}"]
    # With B-frames, x265 gives a clip of under three frames random decoding times.
    x265 += ["bframes=0"] if len(times) < 3 else []
    x265 += [f"master-display={mastering}"] if mastering else []
    x265 += [f"max-cll={max_cll}"] if max_cll else []
    settings = {
        "libx265": {"preset": "ultrafast", "x265-params": ":".join(x265)},
        "libx264": {"preset": "veryfast", "g": str(keyint)},
    }.get(codec, {})

    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w", container_options=options or {}) as container:
        container.metadata.update(metadata or {})
        stream = container.add_stream(codec, Fraction(fps), {"crf": str(crf), **settings})
        stream.width, stream.height, stream.pix_fmt = *size, pixel_format
        encoder = stream.codec_context
        encoder.color_primaries, encoder.color_trc, encoder.colorspace = tags or TAGS[transfer]
        encoder.color_range = 2 if full_range else 1
        encoder.time_base, encoder.thread_count = Fraction(1, TICKS), 1
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        for index, time in enumerate(times):
            frame = av.VideoFrame(*size, pixel_format)
            codes = planes or draw(seed, first + (0 if static else index), size)
            for plane, values in zip(frame.planes, codes, strict=True):
                rows = np.frombuffer(plane, np.uint8 if bit_depth == 8 else np.uint16)
                rows = rows.reshape(plane.height, -1)
                rows[:, : plane.width] = np.asarray(values) * 2.0 ** (bit_depth - 10)
            frame.pts, frame.time_base = round(time * TICKS), encoder.time_base
            frame.duration = round(TICKS / fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def ffmpeg(*words):
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *map(str, words)]
    return subprocess.run(command, check=True, capture_output=True).stdout
