"""What a model's folder implements, and what the trainer hands to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import torch

from common.refusal import Refusal
from models_eval.core.training.agreement import agreement_on
from models_eval.core.training.assessment import NO_ANCHOR, Assessment
from models_eval.core.training.data import Dataset, Example
from models_eval.core.training.video import VideoLoader

if TYPE_CHECKING:
    from accelerate import Accelerator

Item = TypeVar("Item")
Result = TypeVar("Result")
Figures = dict[str, float]


class Model(torch.nn.Module):
    # Prefixes of the parameters that `build` loads from a hub. They are saved only once trained.
    pretrained: tuple[str, ...] = ()
    # False for a model that chooses its own number formats, whatever the run's precision.
    autocast: bool = True

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def stages(self, run: "Run") -> list["Stage"]:
        """The plan of training. It is made again on resuming, so heavy work goes in `prepare`."""
        raise NotImplementedError

    def assess(self, clip: Path, loader: VideoLoader) -> Assessment:
        """Called in evaluation mode, without gradients."""
        raise NotImplementedError

    def assess_against(self, clip: Path, anchor: Path, loader: VideoLoader) -> Assessment:
        """For a model that can compare a clip with another version of its source."""
        raise Refusal(NO_ANCHOR)

    def anchors_in(self, data: Dataset) -> dict[Path, Path]:
        """The clip to compare each of a release's clips with, for a model that compares."""
        return {}

    def write_graph(self, path: Path) -> dict[str, Any]:
        """For a model with the setting `onnx`. Gives the numbers that its `exported` also needs."""
        raise NotImplementedError

    def write_extras(self, folder: Path) -> None:
        """Add files to the finished model folder."""


@dataclass
class Stage:
    """A run of steps that trains `weights`, and nothing else, with one optimiser.

    `step` calls `Step.backward` and returns figures to log, "loss" among them. `rate` scales the
    optimiser's rates at each step. `validate` replaces `Run.validate`; it runs before the first
    step, after the last and every `validate_every`. `prepare` runs at the start and on resuming.

    Whatever lasts from one step to the next must be in the model or in `state`, and be the same
    in every process. Resuming copies into the tensors of `state` in place, after `prepare`.
    """

    name: str
    steps: int
    weights: list[torch.nn.Parameter]
    optimiser: Callable[[], torch.optim.Optimizer]
    step: Callable[["Step"], Figures]
    rate: Callable[[int], float] | None = None
    validate: Callable[[], Figures] | None = None
    validate_every: int = 0
    prepare: Callable[[], None] | None = None
    finish: Callable[[], None] | None = None
    state: dict[str, torch.Tensor] = field(default_factory=dict)


@dataclass
class Run:
    """`data` is what the run is judged on. `others` are any further releases and clips."""

    model: Model
    data: Dataset
    others: list[Dataset]
    loader: VideoLoader
    seed: int
    accelerator: "Accelerator"
    notes: list[str] = field(default_factory=list)

    @property
    def cache(self) -> Path:
        """A folder for whatever else is worth computing once. Other runs may share it."""
        return self.loader.cache

    def note(self, sentence: str) -> None:
        """Say something on the model card."""
        if sentence not in self.notes:
            self.notes.append(sentence)

    def share(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """`function` of each item, in order. Each process works out a part and gets the whole."""
        from accelerate.utils import gather_object

        places = range(self.accelerator.process_index, len(items), self.accelerator.num_processes)
        results = dict(gather_object([(place, function(items[place])) for place in places]))
        return [results[place] for place in range(len(items))]

    def predict(self, examples: Sequence[Example], *, strict: bool = True) -> list[Assessment]:
        """Unless `strict`, a clip that is refused gets no score, and its reason as "error"."""

        def assess(example: Example) -> Assessment:
            try:
                return self.model.assess(example.clip, self.loader)
            except Refusal as refusal:
                if strict:
                    raise
                return Assessment(None, {"error": str(refusal).replace(f"{example.clip}: ", "")})

        was_training = self.model.training
        self.model.eval()
        with torch.no_grad():
            assessments = self.share(assess, examples)
        self.model.train(was_training)
        return assessments

    def validate(self, data: Dataset | None = None) -> Figures:
        """Agreement with the scores of the validation split."""
        data = data or self.data
        examples = [example for example in data.val if example.score is not None]
        predictions = [assessment.score for assessment in self.predict(examples)]
        return agreement_on(data, examples, predictions)


@dataclass
class Step:
    """One step of a stage. `random` and torch are seeded by the run, stage, step and process.

    `backward` may be called many times. The trainer then averages the gradients over the
    processes and updates the weights; call `update` to do that within a step.
    """

    index: int
    steps: int
    random: np.random.Generator
    backward: Callable[[torch.Tensor], None]
    update: Callable[[], None]
    stage_seed: tuple[int, ...]
    process: int = 0
    processes: int = 1

    @property
    def fraction(self) -> float:
        """0 at the stage's first step and 1 at its last."""
        return self.index / max(self.steps - 1, 1)

    def batch(self, items: Sequence[Item], size: int) -> list[Item]:
        """This process's next `size` items, from shuffled passes over all of them."""
        first = (self.index * self.processes + self.process) * size
        places = [divmod(place, len(items)) for place in range(first, first + size)]
        orders = {
            epoch: np.random.default_rng([*self.stage_seed, epoch]).permutation(len(items))
            for epoch in {epoch for epoch, _ in places}
        }
        return [items[orders[epoch][place]] for epoch, place in places]


def ending_with(finish: Callable[[], None], stages: list[Stage]) -> list[Stage]:
    """The stages that have steps. `finish` follows the last of them, whichever that is."""
    if not (stages := [stage for stage in stages if stage.steps]):
        raise Refusal("Every stage has 0 steps. Give one of them some.")
    stages[-1].finish = finish
    return stages
