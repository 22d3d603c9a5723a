"""Steer one-pass encoders to their target bitrates."""

from dataclasses import dataclass, field

TOLERANCE = 0.1
# A shorter clip is mostly its key frame, and is encoded once.
MIN_SECONDS = 4.95
TOO_SHORT = "a clip under 5 s is too short to hold to a bitrate"
MAX_ATTEMPTS = 4
# Below this share of its target, a rung is held back by the content and not by the encoder.
MIN_TELLING_SHARE = 0.6


@dataclass
class RateSearch:
    """What was asked of the encoder and what it gave, for one rung."""

    target: float
    attempts: list[tuple[float, float]] = field(default_factory=list)

    def miss(self, achieved: float) -> float:
        return abs(achieved / self.target - 1)

    @property
    def bias(self) -> float:
        """How much more to ask for. A clip misleads an encoder alike at every size and rate."""
        asked, achieved = self.attempts[0]
        return max(asked / achieved, 0.7) if achieved > MIN_TELLING_SHARE * asked else 1.0

    @property
    def is_over(self) -> bool:
        asked, achieved = self.attempts[-1]
        if self.miss(achieved) <= TOLERANCE * 0.95 or len(self.attempts) == MAX_ATTEMPTS:
            return True
        if len(self.attempts) == 1:
            return False
        asked_before, before = self.attempts[-2]
        is_stuck = abs(achieved / before - 1) < 0.1 * abs(asked / asked_before - 1)
        return is_stuck and self.miss(achieved) > 2 * TOLERANCE

    def next_request(self, bias: float = 1.0) -> float:
        if not self.attempts:
            return self.target * bias
        below = [one for one in self.attempts if one[1] < self.target]
        above = [one for one in self.attempts if one[1] > self.target]
        if below and above:
            (low_ask, low), (high_ask, high) = below[-1], above[-1]
            return low_ask + (high_ask - low_ask) * (self.target - low) / (high - low)
        asked, achieved = self.attempts[-1]
        return asked * min(max(self.target / achieved, 0.4), 2.5)
