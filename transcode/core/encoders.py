"""Each encoder's settings."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from transcode.core.mastering import Mastering
from transcode.core.outputs import Size, ceiling_kbps

# SVT-AV1 prints its settings to standard error unless its environment says otherwise.
os.environ.setdefault("SVT_LOG", "1")

MIN_SIDE = 16
MAX_FPS = 240
# A stimulus has one key frame, because each later one shows as a pulse in quality.
KEY_FRAME_SECONDS = 10.5
# In bits a second for each pixel: the six published rungs are under it, and so are encoded alike.
SVT_COARSE_RATE = 2.5
SVT_MIN_SIDE_FOR_RATE_CONTROL = 64
LARGE_PIXELS = 2560 * 1440


@dataclass(frozen=True)
class Encoding:
    """Encoders see evenly spaced frames at the mean rate, and the muxer gets the true times."""

    codec: str
    size: Size
    fps: Fraction
    kbps: float | None = None
    frames: int | None = None
    mastering: Mastering = field(default_factory=Mastering)
    # What the encoder is told, to make it meet `kbps`. No other setting depends on it.
    asked_kbps: float | None = None

    @property
    def encoder_fps(self) -> Fraction:
        return min(max(self.fps, Fraction(1)), Fraction(MAX_FPS)).limit_denominator(1001)

    @property
    def encoder_kbps(self) -> int:
        kbps = self.asked_kbps or self.kbps or ceiling_kbps(self.size, float(self.fps))
        return min(max(round(kbps * self.encoder_fps / self.fps), 2), 100_000)

    @property
    def key_frame_interval(self) -> int:
        longest = math.ceil(KEY_FRAME_SECONDS * self.encoder_fps)
        frames = self.frames or longest
        return max(math.ceil(frames / math.ceil(frames / longest)), 2)

    @property
    def is_large(self) -> bool:
        """Such an encoder gets fewer frames in flight, to keep a 4K job under 2 GB."""
        return self.size[0] * self.size[1] > LARGE_PIXELS

    @property
    def reordering(self) -> int:
        """By how many frames decoding must run ahead. AV1 and VP9 reorder inside a packet."""
        return 2 if self.codec == "hevc" else 0

    def encoder(self) -> tuple[str, dict[str, str]]:
        """FFmpeg's name for the encoder, and its options."""
        return {"av1": _svt_av1, "hevc": _x265, "vp9": _vp9}[self.codec](self)


def _svt_av1(encoding: Encoding) -> tuple[str, dict[str, str]]:
    is_coarse = 1000 * (encoding.kbps or math.inf) < SVT_COARSE_RATE * math.prod(encoding.size)
    parameters: dict[str, object] = {
        "lp": 1,
        "keyint": encoding.key_frame_interval,
        # Choosing modes in 8 bits saves 40% of the time, and costs more PSNR the finer the rung:
        # from nothing to over 2 dB. Either way the file has 10 bits.
        "hbd-mds": int(not is_coarse),
        "enable-tf": 0,
        **encoding.mastering.svt_parameters(),
    }
    # Preset 10 would leave the reference of a smooth clip worse than its top rung.
    options = {"preset": "9"}
    if encoding.kbps and min(encoding.size) >= SVT_MIN_SIDE_FOR_RATE_CONTROL:
        options["b"] = f"{encoding.encoder_kbps}k"
        parameters |= {"undershoot-pct": 0, "overshoot-pct": 0, "recode-loop": 0}
    else:
        parameters |= {"crf": 8, "mbr": encoding.encoder_kbps}
    # Short groups of frames take less memory, but cost a rung of fast motion over a decibel.
    if encoding.is_large or not encoding.kbps:
        parameters |= {"hierarchical-levels": 3, "lookahead": 0}
    return "libsvtav1", options | {"svtav1-params": _joined(parameters)}


def _x265(encoding: Encoding) -> tuple[str, dict[str, str]]:
    parameters: dict[str, object] = {
        "log-level": "error",
        # The settings, which x265 writes into the file by default, would tell the condition.
        "info": 0,
        # Outputs and sources already run side by side, and one thread does the most for its time.
        "pools": "none",
        "frame-threads": 1,
        # On top of veryfast, these come nearest to medium's PSNR for their cost.
        "psy-rd": 0,
        "me": "dia",
        "ref": 1,
        "min-cu-size": 16,
        "qg-size": 64,
        "ipratio": 1,
        "weightp": 0,
        "bframes": 3,
        "keyint": encoding.key_frame_interval,
        **encoding.mastering.x265_parameters(),
    }
    if encoding.is_large:
        parameters |= {"rc-lookahead": 2, "bframes": 1}
    kbps = encoding.encoder_kbps
    if encoding.kbps:
        parameters |= {"subme": 2, "max-merge": 5, "selective-sao": 2}
        rate = {"preset": "veryfast", "b": f"{kbps}k"}
    else:
        parameters |= {"signhide": 0, "sao": 0}
        rate = {
            "preset": "superfast",
            "crf": "9",
            "maxrate": f"{kbps}k",
            "bufsize": f"{2 * kbps}k",
        }
    return "libx265", {"x265-params": _joined(parameters), **rate}


def _vp9(encoding: Encoding) -> tuple[str, dict[str, str]]:
    options = {
        "b:v": f"{encoding.encoder_kbps}k",
        "g": str(encoding.key_frame_interval),
        "cpu-used": "5",
        "row-mt": "1",
        "threads": "2",
    }
    return "libvpx-vp9", options if encoding.kbps else options | {"crf": "8"}


def _joined(parameters: Mapping[str, object]) -> str:
    return ":".join(f"{key}={value}" for key, value in parameters.items())
