"""What a clip looks like, in a form that survives re-encoding, scaling and a change of transfer."""

from fractions import Fraction
from functools import cache

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from ingest.core.duplicates import FREQUENCIES, SAMPLES_A_SECOND, SIGNATURE_BYTES, UNIT
from ingest.core.signalling import Orientation

GRID = 96
# In 10-bit full-range codes, where black is 0.
BAR_CODES = 32
FLAT_CODES = 1.5
MOVED_CODES = 12
MOVED_SHARE = 0.002


class Fingerprinter:
    """Takes a clip's frames in order."""

    def __init__(self, orientation: Orientation) -> None:
        self._orientation = orientation
        self._scaler = VideoReformatter()
        self._signatures = bytearray()
        self._first_grid: np.ndarray | None = None
        self.moves = False

    @property
    def fingerprint(self) -> bytes:
        return bytes(self._signatures)

    def add(self, frame: av.VideoFrame, until: Fraction, *, watch_motion: bool) -> None:
        """`until` is when the frame gives way to the next."""
        # Sampling at a fixed rate lines up copies whose frame rates differ.
        due = int(until * SAMPLES_A_SECOND + 0.99) - len(self._signatures) // SIGNATURE_BYTES
        watch_motion = watch_motion and not self.moves
        if due <= 0 and not watch_motion:
            return
        small = self._scaler.reformat(
            frame, GRID, GRID, "gray16le", interpolation="AREA", threads=1
        )
        grid = self._orientation.turn(small.to_ndarray()).astype(np.float32) / 64
        self._signatures += _signature(_without_bars(grid)) * due
        if watch_motion:
            if self._first_grid is None:
                self._first_grid = grid
            self.moves = bool((np.abs(grid - self._first_grid) > MOVED_CODES).mean() > MOVED_SHARE)


def _without_bars(grid: np.ndarray) -> np.ndarray:
    """Black bars would make all letterboxed clips alike."""
    lit = grid > BAR_CODES
    rows, columns = (_between_bars(lit.max(axis=axis)) for axis in (1, 0))
    return grid[rows, columns]


def _between_bars(lit: np.ndarray) -> slice:
    bar = min(int(lit.argmax()), int(lit[::-1].argmax()))
    # One more line goes, because it holds the bar's edge.
    return slice(bar + 1, -bar - 1) if 0 < bar < 0.4 * GRID else slice(None)


def _signature(grid: np.ndarray) -> bytes:
    """The lowest spatial frequencies as a unit vector. A flat frame has none, and gives zeros."""
    if grid.std() < FLAT_CODES:
        return bytes(SIGNATURE_BYTES)
    spectrum = _cosines(grid.shape[0]) @ grid @ _cosines(grid.shape[1]).T
    # Natural pictures fall off as 1/f. Undoing that makes every coefficient count alike.
    spectrum *= np.hypot(*np.indices(spectrum.shape))
    return np.rint(spectrum * UNIT / (np.linalg.norm(spectrum) or 1)).astype(np.int8).tobytes()


@cache
def _cosines(size: int) -> np.ndarray:
    angles = np.outer(np.arange(FREQUENCIES), np.arange(size) + 0.5) * np.pi / size
    return np.cos(angles).astype(np.float32)
