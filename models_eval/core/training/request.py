"""Everything that one training run is asked to do."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from common.refusal import Refusal
from models_eval.core.training.data import Dataset, read_clips, read_release
from models_eval.core.training.registry import config_of

PRECISIONS = ("auto", "fp32", "bf16")


@dataclass(frozen=True)
class Request:
    """The run is judged on the first release. `start_from` is a model folder to go on from.

    Decoded frames go to `cache`, or else to a folder within `out` that is removed at the end.
    """

    model: str
    preset: str
    out: Path
    releases: tuple[Path, ...] = ()
    clips: Path | None = None
    settings: tuple[str, ...] = ()
    seed: int = 0
    precision: str = "auto"
    processes: int = 1
    start_from: Path | None = None
    cache: Path | None = None
    checkpoint_seconds: float = 60

    @property
    def config(self) -> Any:
        return config_of(self.model, self.preset, self.settings)

    def datasets(self, warn: Callable[[str], None] = lambda line: None) -> list[Dataset]:
        datasets = [read_release(folder) for folder in self.releases]
        datasets += [read_clips(self.clips, warn)] if self.clips else []
        if not datasets:
            raise Refusal("There is nothing to train on. Give --release DIR or --clips DIR.")
        for place, data in enumerate(datasets[1:], start=1):
            datasets[place] = data.without_held_out(datasets[0])
            if count := len(data.stimuli) - len(datasets[place].stimuli):
                warn(f"Left out of “{data.name}”, as the run is judged on their sources: {count}.")
        for data in datasets:
            if not data.train:
                raise Refusal(
                    f"“{data.name}” has no scored clip in its train split. "
                    "Use a release that includes its clips."
                )
            if absent := next((e.clip for e in data.examples if not e.clip.is_file()), None):
                raise Refusal(f"The clip {absent} is missing. Copy the release again.")
        return datasets

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=str)

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        for name in ("out", "clips", "start_from", "cache"):
            stored[name] = stored[name] and Path(stored[name])
        stored["releases"] = tuple(map(Path, stored["releases"]))
        return cls(**stored | {"settings": tuple(stored["settings"])})
