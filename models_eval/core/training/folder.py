"""A model folder. docs/models.md lists its files. Only `load` needs torch."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from common.refusal import Refusal
from models_eval.core.training import registry
from models_eval.core.training.settings import with_values

if TYPE_CHECKING:
    from models_eval.core.training.data import Dataset
    from models_eval.core.training.interface import Model

FORMAT = 1
MANIFEST, WEIGHTS, CARD = "model.json", "model.safetensors", "README.md"
HISTORY, PREDICTIONS = "history.jsonl", "predictions.csv"
GRAPH, SOURCES = "model.onnx", "sources.json"
# What only an unfinished run needs.
WORK = "unfinished"

Record = dict[str, Any]


@dataclass(frozen=True)
class ModelFolder:
    path: Path

    @property
    def is_finished(self) -> bool:
        """The manifest is written last."""
        return (self.path / MANIFEST).is_file()

    @cached_property
    def manifest(self) -> dict[str, Any]:
        if not self.is_finished:
            if (self.path / WORK).is_dir():
                raise Refusal(f"{self.path} is not fully trained. Repeat its `nitjury train`.")
            raise Refusal(f"{self.path} is not a model folder. Give one that `nitjury train` made.")
        try:
            manifest = json.loads((self.path / MANIFEST).read_bytes())
            version = int(manifest["format"])
        except (ValueError, KeyError, TypeError) as error:
            raise Refusal(f"{self.path / MANIFEST} is damaged. Copy the model again.") from error
        if version > FORMAT:
            raise Refusal(f"The model has format {version}, from a later version. Upgrade Nitjury.")
        return manifest

    @property
    def config(self) -> Any:
        preset = registry.config_of(self.manifest["model"], self.manifest["preset"])
        return with_values(preset, self.manifest["config"])

    @property
    def labels(self) -> str:
        """Where the scores that it was trained on come from."""
        datasets = [*self.manifest["data"], *self.manifest["earlier_data"]]
        return " ".join(dict.fromkeys(data["labels"] for data in datasets))

    @property
    def weights(self) -> Path:
        return self.path / WEIGHTS

    @property
    def graph(self) -> Path:
        return self.path / GRAPH

    @property
    def learned_sources(self) -> set[str]:
        """Those that it, or a model that it started from, was trained or validated on."""
        try:
            return set(json.loads((self.path / SOURCES).read_bytes()))
        except (ValueError, TypeError, FileNotFoundError) as error:
            raise Refusal(
                f"{self.path / SOURCES} is missing or damaged. "
                "Give a folder as `nitjury train` made it."
            ) from error

    def check_unseen(self, data: "Dataset") -> None:
        """Refuse a test split that this model has learned from."""
        if shared := self.learned_sources & data.sources("test"):
            raise Refusal(
                f"The trained model learned from the source “{min(shared)}”, which “{data.name}” "
                "tests on. Choose a release with other test sources."
            )

    @property
    def results(self) -> dict[str, float]:
        """On the test split, where it has scores."""
        return self.manifest["results"]

    @property
    def history(self) -> list[Record]:
        return self.history_from(0)[0]

    def history_from(self, offset: int) -> tuple[list[Record], int]:
        """The records after a byte offset, and the offset to go on from, while a run writes.

        A record has `stage`, `step`, `done` and `total` (steps of the whole run), and the
        figures of a step under `train` or of a validation under `val`.
        """
        if not (self.path / HISTORY).is_file():
            return [], 0
        with (self.path / HISTORY).open("rb") as file:
            file.seek(offset)
            whole_lines = b"".join(file.read().rpartition(b"\n")[:2])
        return [json.loads(line) for line in whole_lines.splitlines()], offset + len(whole_lines)

    def load(self) -> "Model":
        """The trained model, ready to assess, on a GPU if there is one."""
        model = registry.build(self.manifest["model"], self.config, self.manifest["seed"])
        import torch

        from models_eval.core.training import weights

        weights.load(model, weights.read(self.weights)[0])
        return model.to("cuda" if torch.cuda.is_available() else "cpu").eval().requires_grad_(False)
