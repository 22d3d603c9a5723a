"""What a model says of a clip."""

from dataclasses import dataclass, field
from typing import Any

NO_ANCHOR = "This model scores each clip alone. Leave out --anchor."


@dataclass(frozen=True)
class Assessment:
    """`score` is None when the model's answer is malformed. `explanation` is plain JSON."""

    score: float | None
    explanation: dict[str, Any] = field(default_factory=dict)
