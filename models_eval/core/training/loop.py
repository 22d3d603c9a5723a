"""The training loop: stages, steps, validation and checkpoints."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from common.refusal import Refusal
from models_eval.core.training import weights
from models_eval.core.training.checkpoint import Checkpoint, optimiser_tensors, restore_optimiser
from models_eval.core.training.folder import HISTORY, WORK, ModelFolder, Record
from models_eval.core.training.interface import Figures, Run, Stage, Step
from models_eval.core.training.request import Request

# Each use of random numbers has a stream of its own.
PREPARING, STEPPING, VALIDATING, FINISHING, SHUFFLING = range(5)
GRADIENT_NORM = 1.0


class Loop:
    def __init__(self, run: Run, request: Request, report: Callable[[Record], None]) -> None:
        self.run, self.model, self.accelerator = run, run.model, run.accelerator
        self.request, self.report = request, report
        self.history_path = request.out / HISTORY
        self.checkpoint_path = request.out / WORK / "checkpoint.safetensors"
        on_gpu = self.accelerator.device.type == "cuda"
        automatic = "bf16" if on_gpu and torch.cuda.is_bf16_supported() else "fp32"
        self.precision = automatic if request.precision == "auto" else request.precision
        self.stages = [stage for stage in self.model.stages(run) if stage.steps > 0]
        self.at = self._starting_point()
        self.saved_at = time.monotonic()
        self.began = self.saved_at - self.at.seconds

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    def train(self) -> None:
        while self.at.stage < len(self.stages):
            self._train_stage(self.stages[self.at.stage])
            self.at = Checkpoint(self.at.stage + 1, trained=self.at.trained)
            self._save()
        self._seed(FINISHING)

    def autocast(self, *, enabled: bool = True) -> Any:
        # Cached casts would go stale when a step samples, or updates more than once.
        enabled = enabled and self.model.autocast and self.precision == "bf16"
        return torch.autocast(self.accelerator.device.type, torch.bfloat16, enabled, False)

    def _starting_point(self) -> Checkpoint:
        at = Checkpoint()
        if self.checkpoint_path.exists():
            at = Checkpoint.read(self.checkpoint_path)
        elif self.request.start_from:
            earlier = ModelFolder(self.request.start_from)
            at.model = weights.read(earlier.weights)[0]
            at.trained = list(at.model)
        if at.model:
            weights.load(self.model, at.model)
        for note in at.notes:
            self.run.note(note)
        self.accelerator.wait_for_everyone()
        if self.accelerator.is_main_process:
            with self.history_path.open("ab") as history:
                history.truncate(at.history_bytes)
        return replace(at, model={})

    def _train_stage(self, stage: Stage) -> None:
        at = self.at
        self.model.requires_grad_(False)
        for weight in stage.weights:
            weight.requires_grad_(True)
        names = [name for name, weight in self.model.named_parameters() if weight.requires_grad]
        at.trained = sorted({*at.trained, *names})
        self._seed(PREPARING)
        if stage.prepare:
            stage.prepare()
        optimiser = stage.optimiser()
        rates = [group["lr"] for group in optimiser.param_groups]
        if at.step:
            restore_optimiser(optimiser, at.optimiser)
            for name, tensor in at.state.items():
                stage.state.setdefault(name, tensor).detach().copy_(tensor)
            at.optimiser, at.state = {}, {}
        else:
            self._validate(stage)
        while at.step < stage.steps:
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * (stage.rate(at.step) if stage.rate else 1)
            figures = self._take_step(stage, optimiser)
            at.step += 1
            self._record(stage, "train", figures)
            if at.step == stage.steps or at.step % (stage.validate_every or stage.steps) == 0:
                self._validate(stage)
            if time.monotonic() - self.saved_at >= self.request.checkpoint_seconds:
                self._save(optimiser=optimiser_tensors(optimiser), state=stage.state)
        if stage.finish:
            self._seed(FINISHING)
            self.model.eval()
            stage.finish()

    def _take_step(self, stage: Stage, optimiser: torch.optim.Optimizer) -> Figures:
        pending = False

        def backward(loss: torch.Tensor) -> None:
            nonlocal pending
            pending = True
            with self.autocast(enabled=False):
                self.accelerator.backward(loss)

        def update() -> None:
            nonlocal pending
            pending = False
            self._update(stage, optimiser)

        step = Step(
            index=self.at.step,
            steps=stage.steps,
            random=self._seed(STEPPING, self.at.step, self.accelerator.process_index),
            backward=backward,
            update=update,
            stage_seed=(self.run.seed, self.at.stage, SHUFFLING),
            process=self.accelerator.process_index,
            processes=self.accelerator.num_processes,
        )
        self.model.train()
        with self.autocast():
            figures = {name: _number(value) for name, value in stage.step(step).items()}
        # A process with nothing to learn from must still join the others in their update.
        shared = self.run.share(lambda _: (figures, pending), range(step.processes))
        if any(waits for _, waits in shared) or any(w.grad is not None for w in stage.weights):
            update()
        return {
            name: float(np.mean([theirs[name] for theirs, _ in shared if name in theirs]))
            for name in figures
        }

    def _update(self, stage: Stage, optimiser: torch.optim.Optimizer) -> None:
        if self.accelerator.num_processes > 1:
            self._average_over_processes(stage)
        norm = torch.nn.utils.clip_grad_norm_(stage.weights, GRADIENT_NORM)
        if not norm.isfinite():
            raise Refusal(
                f"Training diverged at step {self.at.step + 1} of “{stage.name}”. "
                "Lower the learning rate."
            )
        with self.autocast(enabled=False):
            optimiser.step()
        self.model.zero_grad()

    def _average_over_processes(self, stage: Stage) -> None:
        """In place of DistributedDataParallel, which allows one forward pass for each backward."""
        used = torch.tensor([float(weight.grad is not None) for weight in stage.weights])
        used = self.accelerator.reduce(used.to(self.accelerator.device), "sum").tolist()
        tensors = []
        for weight, users in zip(stage.weights, used, strict=True):
            if users:
                weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad
                tensors.append(weight.grad)
        tensors += [b for name, b in self.model.named_buffers() if ".running_" in name]
        if tensors:
            flat = torch.cat([tensor.flatten().float() for tensor in tensors])
            means = self.accelerator.reduce(flat, "mean").split([t.numel() for t in tensors])
            for tensor, mean in zip(tensors, means, strict=True):
                tensor.copy_(mean.view_as(tensor))

    def _validate(self, stage: Stage) -> None:
        self._seed(VALIDATING)
        self.model.eval()
        with torch.no_grad():
            figures = (stage.validate or self.run.validate)()
        self._record(stage, "val", figures)

    def _seed(self, *stream: int) -> np.random.Generator:
        random = np.random.default_rng([self.run.seed, self.at.stage, *stream])
        torch.manual_seed(int(random.integers(2**63)))
        return random

    def _record(self, stage: Stage, kind: str, figures: Figures) -> None:
        finite = {name: float(value) for name, value in figures.items() if math.isfinite(value)}
        if not (finite and self.accelerator.is_main_process):
            return
        steps = [one.steps for one in self.stages]
        record: Record = {"stage": stage.name, "step": self.at.step, "total": sum(steps)}
        record |= {"done": sum(steps[: self.at.stage]) + self.at.step, kind: finite}
        with self.history_path.open("a", encoding="utf-8") as history:
            print(json.dumps(record), file=history)
        self.report(record)

    def _save(self, **tensors: Any) -> None:
        if self.accelerator.is_main_process:
            replace(
                self.at,
                seconds=self.seconds,
                history_bytes=self.history_path.stat().st_size,
                notes=self.run.notes,
                model=weights.of(self.model, set(self.at.trained)),
                **tensors,
            ).write(self.checkpoint_path)
        self.saved_at = time.monotonic()


def _number(value: Any) -> float:
    return float(value.detach() if isinstance(value, torch.Tensor) else value)
