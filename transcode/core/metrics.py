"""Full-reference quality: PSNR and SSIM of 10-bit luma, and VMAF (the model vmaf_v0.6.1)."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import av
from av.filter import Graph

from ingest.core import decode
from ingest.core.picture import PIXEL_FORMAT, Picture
from transcode.core.excerpt import Excerpt

PEAK = 1023
# What libvmaf reports for identical 10-bit pictures.
MAX_PSNR = 72.0
VMAF_MIN_SIDE = 34


def measure(
    excerpt: Excerpt, encoded: Path, progress: Callable[[float], None] = lambda fraction: None
) -> dict[str, float]:
    """Compare an output with the source's frames, converted to the output's transfer."""
    with decode.open_clip(encoded) as clip:
        transfer = clip.picture(clip.first_frame).transfer

    def originals() -> Iterator[Picture]:
        for index, (picture, _) in enumerate(excerpt.pictures(transfer)):
            progress(index / excerpt.frames)
            yield picture

    return compare(originals(), decode.pictures(encoded, threads=1))


def compare(
    reference: Iterable[Picture], distorted: Iterable[Picture], *, vmaf: bool = True
) -> dict[str, float]:
    """Pair frames in order, with each distorted one scaled to the reference's size.

    PSNR is of the mean squared error, and the others are means over frames. VMAF is left out for
    pictures too small for it. It was fitted to SDR, so on HDR it is a proxy.
    """
    errors, similarities = [], []
    with TemporaryDirectory() as folder:
        log, graph = Path(folder, "vmaf.json"), None
        for index, (original, picture) in enumerate(zip(reference, distorted, strict=True)):
            size = original.width, original.height
            if graph is None:
                vmaf = vmaf and min(size) >= VMAF_MIN_SIDE
                graph = _Comparison(size, log if vmaf else None)
            notes = graph.push(index, original, picture.resized(size))
            errors += [float(note["lavfi.psnr.mse.y"]) for note in notes]
            similarities += [float(note["lavfi.ssim.Y"]) for note in notes]
        if graph is None:
            raise ValueError("There is no picture to compare.")
        notes = graph.finish()
        errors += [float(note["lavfi.psnr.mse.y"]) for note in notes]
        similarities += [float(note["lavfi.ssim.Y"]) for note in notes]
        del graph  # libvmaf writes its log when the graph is freed.
        error = sum(errors) / len(errors)
        metrics = {
            "psnr": min(10 * math.log10(PEAK**2 / error), MAX_PSNR) if error else MAX_PSNR,
            "ssim": sum(similarities) / len(similarities),
        }
        if vmaf:
            metrics["vmaf"] = json.loads(log.read_text())["pooled_metrics"]["vmaf"]["mean"]
    return {name: round(value, 6) for name, value in metrics.items()}
