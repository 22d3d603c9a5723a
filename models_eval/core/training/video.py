"""The one video loader. Frames stay 10-bit until they become floats.

A clip is decoded once for each `View`. Its frames go to a file in the cache and are mapped from
there, so memory does not grow with the number or the length of the clips.
"""

import hashlib
import json
import tempfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from common.refusal import Refusal
from ingest.core import decode
from ingest.core.colour import convert, to_rgb
from ingest.core.limits import MAX_FRAMES
from ingest.core.picture import Picture, Transfer

# Part of each cache key. Raise it when the same view of a clip comes to give other pixels.
CACHE_VERSION = 1


@dataclass(frozen=True)
class View:
    """Which frames of a clip to keep, and in what form. Frames are upright; sides are even.

    `transfer`: None keeps the clip's own.
    `size`: (width, height), whatever the clip's shape. `short_side` keeps the shape.
    `fragments`: (grid, side) tiles grid x grid unscaled squares, one from the middle of each cell
    of the picture. It applies after `short_side`; a picture too small for it is scaled up.
    `frames`: how many, or None for all. Bursts of `burst` consecutive frames are spread evenly over
    the clip. A short clip's frames are repeated.
    `steady`: count frames at the clip's usual rate, so that one held for longer is repeated.
    """

    transfer: Transfer | None = None
    size: tuple[int, int] | None = None
    short_side: int | None = None
    fragments: tuple[int, int] | None = None
    frames: int | None = None
    burst: int = 1
    steady: bool = False

    def chosen(self, timeline: decode.Timeline) -> tuple[list[int], list[float]]:
        """The numbers of the frames to keep, and when each is shown."""
        times = np.array(timeline.times, float)
        numbers = np.arange(len(times))
        if self.steady and len(times) > 1:
            durations = np.diff(times, append=float(timeline.end))
            tick = max(float(np.median(durations)), 1e-3)
            # Rounding each duration alone keeps a camera's jitter from making repeats.
            repeats = np.maximum(np.rint(durations / tick), 1).astype(int)
            if repeats.sum() > MAX_FRAMES:
                raise Refusal(f"At a steady rate it has over {MAX_FRAMES:,} frames. Trim it.")
            numbers = numbers.repeat(repeats)
            times = np.arange(len(numbers)) * tick
        places = np.arange(len(numbers))
        if self.frames:
            bursts = -(-self.frames // self.burst)
            middles = (np.arange(bursts) + 0.5) * len(places) / bursts
            starts = (middles - (self.burst - 1) / 2).astype(int)
            starts = starts.clip(0, max(len(places) - self.burst, 0))
            places = (starts[:, None] + np.arange(self.burst)).ravel().clip(max=len(places) - 1)
        places = places[: self.frames]
        return numbers[places].tolist(), times[places].tolist()

    def scaled_size(self, displayed: tuple[int, int]) -> tuple[int, int]:
        if self.size:
            return self.size
        short_side = self.short_side or min(displayed)
        if self.fragments:
            short_side = max(short_side, self.fragments[0] * self.fragments[1])
        if short_side == min(displayed):
            return displayed
        width, height = (2 * round(side * short_side / min(displayed) / 2) for side in displayed)
        return width, height


@dataclass(frozen=True, eq=False)
class Video:
    """The frames of one view. `times` are in seconds."""

    width: int
    height: int
    transfer: Transfer
    times: list[float]
    _rows: list[int]
    _codes: np.ndarray

    def __len__(self) -> int:
        return len(self._rows)

    def picture(self, index: int) -> Picture:
        codes, pixels = self._codes[self._rows[index]], self.width * self.height
        cb, cr = codes[pixels:].reshape(2, self.height // 2, -1)
        return Picture(codes[:pixels].reshape(self.height, -1), cb, cr, self.transfer)

    def rgb(self, indices: Iterable[int] | None = None) -> np.ndarray:
        """The R'G'B' signal as float32 (frames, height, width, 3) in 0..1."""
        pictures = [self.picture(i) for i in (range(len(self)) if indices is None else indices)]
        # One tall picture converts faster than many small ones.
        y, cb, cr = map(np.concatenate, zip(*(picture.planes for picture in pictures), strict=True))
        return to_rgb(Picture(y, cb, cr, self.transfer)).reshape(-1, self.height, self.width, 3)


class VideoLoader:
    """Without a `cache` folder it uses a temporary one, which goes when the loader does."""

    def __init__(self, cache: Path | None = None) -> None:
        if cache is None:
            self._temporary = tempfile.TemporaryDirectory(prefix="nitjury-frames-")
            cache = Path(self._temporary.name)
        self.cache = Path(cache)
        self.cache.mkdir(parents=True, exist_ok=True)

    def load(self, clip: Path, view: View) -> Video:
        clip = Path(clip)
        if not clip.is_file():
            raise Refusal(f"{clip}: There is no such file. Check the path.")
        stat = clip.stat()
        identity = CACHE_VERSION, clip.resolve(), stat.st_size, stat.st_mtime_ns, view
        entry = self.cache / hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
        if not entry.with_suffix(".json").exists():
            try:
                self._decode(clip, view, entry)
            except Refusal as refusal:
                raise Refusal(f"{clip}: {refusal}") from refusal
        return _mapped(entry)

    def _decode(self, path: Path, view: View, entry: Path) -> None:
        numbers, times = view.chosen(decode.timeline(path))
        rows = {number: row for row, number in enumerate(sorted(set(numbers)))}
        # Other processes may fill the same entry, so each file appears whole, by a rename.
        with tempfile.TemporaryDirectory(dir=self.cache) as scratch:
            codes, index = Path(scratch, "codes"), Path(scratch, "index")
            with codes.open("wb") as file:
                for picture in _pictures(path, view, rows):
                    file.write(picture.to_bytes())
            facts = {"width": picture.width, "height": picture.height, "times": times}
            facts |= {"transfer": picture.transfer, "_rows": [rows[n] for n in numbers]}
            index.write_text(json.dumps(facts))
            codes.replace(entry)
            index.replace(entry.with_suffix(".json"))


def _pictures(path: Path, view: View, wanted: Collection[int]) -> Iterator[Picture]:
    final = max(wanted)
    with decode.open_clip(path) as clip:
        for number, timed in enumerate(clip.frames()):
            if number in wanted:
                picture = clip.picture(timed.frame, view.scaled_size(clip.display_size))
                if view.fragments:
                    picture = _fragments(picture, *view.fragments)
                yield convert(picture, view.transfer or picture.transfer)
            if number == final:
                return
    raise Refusal("The video is damaged: some frames do not decode. Copy or export it again.")


def _fragments(picture: Picture, grid: int, side: int) -> Picture:
    def kept(chroma_lines: int, step: int) -> np.ndarray:
        edges = np.arange(grid + 1) * chroma_lines // grid
        starts = np.array([(low + high - side // 2) // 2 for low, high in pairwise(edges)])
        return (starts[:, None] * step + np.arange(side // 2 * step)).ravel()

    rows, columns = picture.cb.shape
    y, cb, cr = (
        plane[kept(rows, step)][:, kept(columns, step)]
        for plane, step in zip(picture.planes, (2, 1, 1), strict=True)
    )
    return Picture(y, cb, cr, picture.transfer)


def _mapped(entry: Path) -> Video:
    facts = json.loads(entry.with_suffix(".json").read_bytes())
    codes = np.asarray(np.memmap(entry, np.uint16, "r"))
    return Video(**facts, _codes=codes.reshape(-1, facts["width"] * facts["height"] * 3 // 2))
