"""The tests that follow the display report: what each asks, and how its answers are judged."""

import math
import random
import statistics
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from annotation.core.gate.device import Device
from annotation.core.gate.fields import field, is_null, number
from annotation.core.gate.requirements import CODECS, Requirements

CLIP_FRAMES = 24
PROBE_BYTES = 4_000_000
CENTRE = 4
BLIND_SPOT_DEGREES = 13.5
NEAREST_HEIGHTS, FARTHEST_HEIGHTS = 1.2, 6.0


class Step(ABC):
    name: ClassVar[str]
    # A step that luck could pass has few attempts; the others can be tried until they work.
    guessable: ClassVar[bool] = False
    lasting: ClassVar[bool] = True

    @property
    def key(self) -> str:
        """What a pass is remembered under."""
        return self.name

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def question(self, seed: str) -> dict[str, Any]:
        """What the browser is told. It never holds the right answer."""

    @abstractmethod
    def measure(self, answer: object, seed: str, device: Device) -> float:
        """One round's result."""

    @abstractmethod
    def faults(self, results: list[float]) -> list[str] | None:
        """The reasons for failing, none for a pass, or None while another round is needed."""


@dataclass(frozen=True)
class Decoding(Step):
    """A browser may play a clip to its end, with no error, and show nothing: so count frames."""

    name = "decoding"
    codec: str

    @property
    def key(self) -> str:
        return f"{self.name}:{self.codec}"

    @property
    def title(self) -> str:
        return f"{CODECS[self.codec]} video"

    def question(self, seed: str) -> dict[str, Any]:
        return {"codec": self.codec, "frames": CLIP_FRAMES}

    def measure(self, answer: object, seed: str, device: Device) -> float:
        decoded, presented = (number(answer, name, 0, 10_000) for name in ("decoded", "presented"))
        # A busy machine drops frames that it has decoded. Each trial's playback is judged apart.
        return max(decoded, presented) if presented else 0

    def faults(self, results: list[float]) -> list[str]:
        return [] if results[0] >= CLIP_FRAMES / 2 else [f"no_{self.codec}"]


@dataclass(frozen=True)
class Bandwidth(Step):
    """The best of up to three downloads, so that one hiccup turns nobody away."""

    name = "bandwidth"
    title = "Connection"
    lasting = False
    min_mbps: float

    def question(self, seed: str) -> dict[str, Any]:
        two_seconds_worth = round(self.min_mbps * 250_000)
        return {"bytes": min(max(two_seconds_worth, 100_000), PROBE_BYTES)}

    def measure(self, answer: object, seed: str, device: Device) -> float:
        megabits = number(answer, "bytes", 0, PROBE_BYTES) * 8 / 1e6
        return megabits / max(number(answer, "seconds", 0, 86_400), 0.001)

    def faults(self, results: list[float]) -> list[str] | None:
        if max(results) >= self.min_mbps:
            return []
        return ["slow_connection"] if len(results) == 3 else None


class Choice(Step):
    """Rounds of picking one cell of a 3 by 3 grid, numbered in reading order. One miss is free."""

    guessable = True
    cells: ClassVar[tuple[int, ...]] = tuple(cell for cell in range(9) if cell != CENTRE)
    rounds: ClassVar[int] = 6
    reason: ClassVar[str]

    def right_cell(self, seed: str) -> int:
        return random.Random(f"cell:{seed}").choice(self.cells)

    def question(self, seed: str) -> dict[str, Any]:
        return {"rounds": self.rounds}

    def measure(self, answer: object, seed: str, device: Device) -> float:
        return float(field(answer, "choice", int, type(None)) == self.right_cell(seed))

    def faults(self, results: list[float]) -> list[str] | None:
        if results.count(0) > 1:
            return [self.reason]
        return [] if len(results) == self.rounds else None


@dataclass(frozen=True)
class Headroom(Choice):
    name = "headroom"
    title = "Bright highlights"
    reason = "no_headroom"
    cells = tuple(range(9))
    codec: str

    def question(self, seed: str) -> dict[str, Any]:
        return {**super().question(seed), "codec": self.codec}


class ColourVision(Choice):
    name = "colour_vision"
    title = "Colour vision"
    reason = "colour_vision"
    rounds = 8


class Acuity(Choice):
    name = "acuity"
    title = "Fine detail"
    reason = "acuity"


class ViewingDistance(Step):
    """The blind spot lies at a known angle, so where a dot vanishes gives the eye's distance."""

    name = "viewing_distance"
    title = "Viewing distance"
    guessable = True
    rounds = 3

    def question(self, seed: str) -> dict[str, Any]:
        # Another start each round, so that repeating a count of key presses does not agree.
        return {"rounds": self.rounds, "start": random.Random(seed).randint(30, 70)}

    def measure(self, answer: object, seed: str, device: Device) -> float:
        """The distance in heights of the screen, held sideways."""
        if is_null(answer, "offset"):
            return 2 * FARTHEST_HEIGHTS
        offset = number(answer, "offset", 1, 50_000) * device.pixel_ratio
        return offset / math.tan(math.radians(BLIND_SPOT_DEGREES)) / max(device.screen_short, 1)

    def faults(self, results: list[float]) -> list[str] | None:
        if len(results) < self.rounds:
            return None
        distance = statistics.median(results)
        if sum(abs(result / distance - 1) <= 0.15 for result in results) < 2:
            return ["distance_unclear"]
        if distance < NEAREST_HEIGHTS:
            return ["too_close"]
        return ["too_far"] if distance > FARTHEST_HEIGHTS else []


def steps_for(needs: Requirements) -> list[Step]:
    """The automatic steps come first, so that most who will fail do so without any effort."""
    headroom = needs.hdr and needs.headroom
    # Imported clips may be in a codec that has no test clip. Their trials still count frames.
    codecs = [codec for codec in needs.codecs if codec in CODECS] or (["av1"] if headroom else [])
    steps: list[Step] = [Decoding(codec) for codec in codecs]
    if needs.min_mbps:
        steps.append(Bandwidth(needs.min_mbps))
    if headroom:
        steps.append(Headroom(codecs[0]))
    optional = (
        (needs.viewing_distance, ViewingDistance()),
        (needs.acuity, Acuity()),
        (needs.colour_vision, ColourVision()),
    )
    return steps + [step for wanted, step in optional if wanted]
