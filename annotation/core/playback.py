"""Whether a clip was played well enough for its vote to be used."""

from dataclasses import dataclass

# A player's clock may run a little ahead of the server's.
LEAST_SHARE_OF_DURATION = 0.95
MAX_DRIFT_SECONDS = 0.1


@dataclass(frozen=True, kw_only=True)
class Playback:
    """The last showing of a trial, as the browser measured it."""

    frames: int
    dropped: int = 0
    stalls: int = 0
    hidden: int = 0
    drift: float = 0

    def fault(self, max_dropped_share: float) -> str:
        if self.hidden:
            return "hidden"
        if self.stalls:
            return "stalled"
        if not self.frames or self.dropped > max_dropped_share * (self.frames + self.dropped):
            return "dropped_frames"
        return "out_of_sync" if self.drift > MAX_DRIFT_SECONDS else ""
