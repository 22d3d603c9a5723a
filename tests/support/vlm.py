"""Small random backbones, and a stand-in for the trainer's updates."""

import numpy as np
import torch

from models_eval.core.training import registry
from models_eval.core.training.trainer import train
from models_eval.core.vlm.backbone import Backbone
from models_eval.core.vlm.settings import BackboneSettings
from tests.support.clips import write_clip

FAMILIES = ("smolvlm", "qwen", "ovis")


def backbone_of(family, **settings):
    defaults = {"precision": "fp32", "frame_size": 32}
    return Backbone(BackboneSettings(f"random:{family}", **defaults | settings))


class Gradients:
    """Collects gradients, and applies them only if it is given an optimiser."""

    def __init__(self, optimiser=None):
        self.optimiser = optimiser

    def backward(self, loss):
        loss.backward()

    def update(self):
        self.optimiser.step()
        self.optimiser.zero_grad()


def changes_by_stage(monkeypatch, request):
    """Train, and give the names of the parameters whose values each stage changed."""
    models, changes, build = [], {}, registry.build

    def values():
        return {name: weight.detach().clone() for name, weight in models[0].named_parameters()}

    def watched_build(*arguments):
        models.append(build(*arguments))
        before.update(values())
        return models[0]

    def report(record):
        now = values()
        changed = {name for name in now if not torch.equal(now[name], before[name])}
        changes.setdefault(record["stage"], set()).update(changed)
        before.update(now)

    before = {}
    monkeypatch.setattr(registry, "build", watched_build)
    train(request, report)
    return changes


def write_ramp(path, transfer):
    """32 x 32 pixels that hold each 10-bit luma code of the legal range."""
    luma = np.linspace(64, 940, 1024).round().astype(np.uint16).reshape(32, 32)
    grey = np.full((16, 16), 512, np.uint16)
    write_clip(path, transfer, size=(32, 32), frames=2, codec="ffv1", planes=(luma, grey, grey))
    return path


def inputs_of(module):
    """A list that fills with what the module is given."""
    seen = []
    module.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    return seen
