"""The test clips."""

from pathlib import Path

import av
import numpy as np

from annotation.core.gate.steps import CLIP_FRAMES

ENCODERS = {
    "av1": ("libsvtav1", {"preset": "12", "svtav1-params": "lp=1"}),
    "hevc": ("libx265", {"preset": "ultrafast", "x265-params": "log-level=none"}),
    "vp9": ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "8"}),
    "h264": ("libx264", {"preset": "ultrafast"}),
}


def write_clip(path: Path, kind: str, transfer: str, codec: str) -> None:
    name, options = ENCODERS[codec]
    with av.open(path, "w") as container:
        stream = container.add_stream(name, rate=24, options=options)
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = 640, 360
        stream.pix_fmt = "yuv420p10le" if transfer == "pq" else "yuv420p"
        if transfer == "pq":
            context = stream.codec_context
            context.color_primaries, context.color_trc, context.colorspace = 9, 16, 9
        for index in range(CLIP_FRAMES):
            level = 0.9 if kind == "bright" else 0.2 + index / 100
            picture = np.full((360, 640), round(level * 65535), np.uint16)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray16le")))
        container.mux(stream.encode())
