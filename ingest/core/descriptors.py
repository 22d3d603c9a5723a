"""Numbers that describe a clip's light, colour, detail and motion. docs/colour.md defines them."""

from typing import NamedTuple

import numpy as np

from ingest.core.colour import strips, tables
from ingest.core.picture import Picture
from ingest.core.standards import LUMA_SPAN

# ITU-T P.910 gives SI and TI on an 8-bit scale.
_P910_SCALE = 255


class Descriptor(NamedTuple):
    label: str
    unit: str

    def show(self, value: float) -> str:
        """The value for people to read, with its unit."""
        if self.unit == "share":
            return f"{value:.1%}"
        number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 0.01 else "0"
        return f"{number} {self.unit}".strip()


DESCRIPTORS = {
    "peak_luminance": Descriptor("Peak luminance", "nits"),
    "mean_luminance": Descriptor("Mean luminance", "nits"),
    "highlight_share": Descriptor("Highlights", "share"),
    "shadow_variance": Descriptor("Shadow variance", "PQ codes²"),
    "mean_saturation": Descriptor("Mean saturation", ""),
    "midtone_contrast": Descriptor("Mid-tone contrast", "PQ codes"),
    "outside_bt709": Descriptor("Outside BT.709", "share"),
    "si": Descriptor("Spatial information (SI)", ""),
    "ti": Descriptor("Temporal information (TI)", ""),
}


class Descriptors:
    """Accumulates over a clip's pictures, in memory that does not grow with their number."""

    def __init__(self) -> None:
        self._pictures = self._pairs = self._pixels = 0
        self._peak = self._si = self._ti = 0.0
        self._sums = np.zeros(3)
        # For shadows and mid-tones: pixels, and squared deviations from their own frame's mean.
        self._counts, self._scatter = np.zeros(2), np.zeros(2)
        self._last: np.ndarray | None = None

    def add(self, picture: Picture, previous: Picture | None = None) -> None:
        """TI is against the last one added. After skipping frames, pass the true `previous`."""
        from ingest.core.colour.measures import sobel_deviation

        pq, tones, (peak, *sums) = _measure(picture)
        counts, totals, squares = tones.T
        self._pictures += 1
        self._pixels += pq.size
        self._peak = max(self._peak, peak)
        self._sums += sums
        self._counts += counts
        self._scatter += np.maximum(squares - totals**2 / np.maximum(counts, 1), 0)
        self._si += sobel_deviation(pq)
        before = self._last if previous is None else _measure(previous)[0]
        if before is not None and before.shape == pq.shape:
            self._pairs += 1
            self._ti += float((pq - before).std())
        self._last = pq

    def result(self) -> dict[str, float]:
        """A value for each key of `DESCRIPTORS`. Shares are in 0..1."""
        if not self._pictures:
            raise ValueError("Add a picture before asking for its descriptors.")
        light, saturation, outside = self._sums / self._pixels
        shadows, midtones = LUMA_SPAN**2 * self._scatter / np.maximum(self._counts, 1)
        values = {
            "peak_luminance": self._peak,
            "mean_luminance": light,
            "highlight_share": 1 - self._counts.sum() / self._pixels,
            "shadow_variance": shadows,
            "mean_saturation": saturation,
            "midtone_contrast": np.sqrt(midtones),
            "outside_bt709": outside,
            "si": _P910_SCALE * self._si / self._pictures,
            "ti": _P910_SCALE * self._ti / max(self._pairs, 1),
        }
        return {key: float(value) for key, value in values.items()}


def describe(picture: Picture) -> dict[str, float]:
    """The descriptors of one frame. Its TI is 0."""
    descriptors = Descriptors()
    descriptors.add(picture)
    return descriptors.result()


def _measure(picture: Picture) -> tuple[np.ndarray, np.ndarray, tuple[float, ...]]:
    from ingest.core.colour.measures import sum_light

    planes = strips.of_picture(picture)
    pq, tones = np.empty(picture.y.shape, np.float32), np.zeros((2, 3))
    decoder, to_pq = tables.decoder(picture.transfer), tables.encoder("pq").curve
    to_bt709 = tables.gamut("bt2020", "bt709")
    sums = sum_light(*planes, decoder, to_bt709, to_pq, pq, tones, *strips.scratch(planes))
    return pq, tones, sums
