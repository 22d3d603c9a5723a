"""Roughly how much disk and processor time a batch will take."""

from dataclasses import dataclass

from transcode.core.outputs import Output, ceiling_kbps

# Decoding and verifying included, measured on real clips on one server core.
CPU_SECONDS_PER_MEGAPIXEL = {"av1": 0.02, "hevc": 0.033, "vp9": 0.09}
TRANSPARENT_SHARE_OF_CEILING = 0.5


@dataclass
class Estimate:
    files: int = 0
    size_bytes: float = 0
    cpu_seconds: float = 0

    def add(self, output: Output, fps: float, seconds: float, files: int = 1) -> None:
        """Count files of this kind that last `seconds` in all."""
        kbps = output.kbps or TRANSPARENT_SHARE_OF_CEILING * ceiling_kbps(output.size, fps)
        cost = CPU_SECONDS_PER_MEGAPIXEL[output.codec] * output.pixels / 1e6 * fps
        self.files += files
        self.size_bytes += 125 * kbps * seconds
        self.cpu_seconds += cost * seconds
