from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Context:
    """What a report can say beyond the votes. A file of votes brings none of it."""

    simulated: bool = False
    procedure: str = ""  # Whole sentences on the protocol and the checks.
    kbps: Mapping[str, float] = field(default_factory=dict)
    rater_names: Mapping[str, str] = field(default_factory=dict)
    sessions: int = 0
    screened_out: Sequence[tuple[str, str]] = ()  # A rater and the reasons, for each session.
    overridden: int = 0  # Sessions whose use a researcher decided.
    warnings: Sequence[str] = ()
