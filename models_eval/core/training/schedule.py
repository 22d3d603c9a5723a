"""How long a stage lasts, and at what rate. Importing it needs no torch."""

import math
from dataclasses import dataclass

from models_eval.core.training.settings import require


@dataclass(frozen=True)
class Schedule:
    """A stage lasts `steps`, or without them `epochs`. `batch` is clips for each process."""

    steps: int | None = None
    epochs: float = 0
    batch: int = 1
    rate: float = 1e-3

    def __post_init__(self) -> None:
        require(self, 0, "steps", "epochs", "rate")
        require(self, 1, "batch")

    def length(self, clips: int, processes: int) -> int:
        by_epochs = math.ceil(self.epochs * clips / (self.batch * processes))
        return by_epochs if self.steps is None else self.steps
