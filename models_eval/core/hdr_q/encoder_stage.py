"""Training the HDR encoder to place an HDR frame nearer its caption than its SDR twin."""

from pathlib import Path
from typing import Any

import torch

from ingest.core.picture import Picture
from models_eval.core.hdr_q import frames, objectives
from models_eval.core.hdr_q.captions import Captioner
from models_eval.core.hdr_q.encoder import HdrEncoder
from models_eval.core.training.data import Example
from models_eval.core.training.examples import best_versions
from models_eval.core.training.interface import Figures, Run, Stage, Step
from models_eval.core.training.optimiser import adamw, warm_cosine
from models_eval.core.training.video import View

Frame = tuple[Example, int]


class EncoderTraining:
    def __init__(self, encoder: HdrEncoder, run: Run, size: int, cache: Path | None) -> None:
        self.encoder, self.settings, self.run = encoder, encoder.settings, run
        self.size, self.cache = size, cache
        self.frames: list[Frame] = [
            (example, index)
            for example in best_versions(run.data.train)
            for index in range(self.settings.caption_frames)
        ]

    def stage(self) -> Stage:
        return Stage(
            "encoder",
            self.settings.steps,
            self.encoder.weights,
            adamw((self.encoder.weights, self.settings.rate)),
            self._step,
            rate=warm_cosine(self.settings.steps),
            prepare=self._prepare,
            validate=dict,
        )

    def captions(self) -> list[str]:
        captioner = Captioner(self.settings, self.run.cache, self.encoder.tower.device)

        def caption(frame: Frame) -> str:
            picture = self._picture(frame, self.settings.caption_size)
            return captioner.caption(frames.signal_pixels(frames.sdr_twins([picture])))

        return [caption(frame) for frame in self.frames]

    def records(self) -> list[dict[str, Any]]:
        return [
            {"clip": example.name, "frame": index, "caption": caption}
            for (example, index), caption in zip(self.frames, self.captions(), strict=True)
        ]

    def _picture(self, frame: Frame, size: int) -> Picture:
        view = View(size=(size, size), frames=self.settings.caption_frames)
        return self.run.loader.load(frame[0].clip, view).picture(frame[1])

    def _prepare(self) -> None:
        self.run.note(
            f"The HDR encoder's captions are model-written, by {self.settings.captioner}."
        )
        self._captions = self.captions()
        self._texts, self._scale, self._bias = self.encoder.read_captions(self._captions)

    def _embed(self, pictures: list[Picture]) -> torch.Tensor:
        pixels = [frames.encoder_pixels([picture], self.settings.input) for picture in pictures]
        return torch.cat([self.encoder.embedding(one, self.cache) for one in pixels])

    def _step(self, step: Step) -> Figures:
        chosen = step.batch(range(len(self.frames)), self.settings.batch)
        pictures = [self._picture(self.frames[index], self.size) for index in chosen]
        hdr, texts = self._embed(pictures), self._texts[chosen]
        captions = [self._captions[index] for index in chosen]
        matches = torch.tensor([[a == b for b in captions] for a in captions], device=hdr.device)
        sigmoid = objectives.sigmoid_loss(hdr, texts, matches, self._scale, self._bias)
        hinge = torch.zeros_like(sigmoid)
        # An SDR clip is its own twin.
        if truly := [index for index, picture in enumerate(pictures) if picture.transfer != "sdr"]:
            sdr = self._embed(frames.sdr_twins([pictures[index] for index in truly]))
            hinge = objectives.contrast_hinge(hdr[truly], sdr, texts[truly], self.settings.margin)
        loss = sigmoid + self.settings.contrast_weight * hinge
        step.backward(loss)
        return {"loss": loss.item(), "sigmoid": sigmoid.item(), "hinge": hinge.item()}
