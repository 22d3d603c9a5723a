"""Full-reference quality: PSNR and SSIM of 10-bit luma, and VMAF (the model vmaf_v0.6.1)."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from fractions import Fraction
from itertools import chain
from pathlib import Path

from ingest.core import decode
from ingest.core.picture import Picture
from transcode.core.child import Child
from transcode.core.excerpt import Excerpt

# What libvmaf reports for identical 10-bit pictures.
MAX_PSNR = 72.0
VMAF_MIN_SIDE = 34
# Each metric's FFmpeg filter, and the line in which it reports.
FILTERS = {
    "psnr": ("psnr", r"PSNR y:(\S+)"),
    "ssim": ("ssim", r"SSIM Y:(\S+)"),
    "vmaf": ("libvmaf", r"VMAF score: (\S+)"),
}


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
    pairs = zip(reference, distorted, strict=True)
    if (first := next(pairs, None)) is None:
        raise ValueError("There is no picture to compare.")
    size = first[0].width, first[0].height
    names = ["psnr", "ssim", *(["vmaf"] if vmaf and min(size) >= VMAF_MIN_SIDE else [])]
    arguments = ["-filter_complex_threads", "1", "-lavfi", _graph(names), "-f", "null", "-"]
    with closing(Child(size, Fraction(1), arguments)) as child:
        for original, picture in chain([first], pairs):
            child.write(original)
            child.write(picture.resized(size))
        log = child.finish()
    metrics = {name: float(re.findall(FILTERS[name][1], log)[-1]) for name in names}
    return metrics | {"psnr": min(metrics["psnr"], MAX_PSNR)}


def _graph(names: list[str]) -> str:
    """The one pipe carries an original and its distorted picture in turn."""
    originals = "".join(f"[{name}]" for name in names)
    steps = [
        "select='1+mod(n,2)':n=2[even][odd]",
        f"[even]setpts=N,split={len(names)}{originals}",
        "[odd]setpts=N[distorted]",
    ]
    distorted = "[distorted]"
    for name in names:
        passed_on = "" if name == names[-1] else f"[after_{name}]"
        steps.append(f"{distorted}[{name}]{FILTERS[name][0]}{passed_on}")
        distorted = passed_on
    return ";".join(steps)
