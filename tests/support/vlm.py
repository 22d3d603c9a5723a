"""Small random backbones, and a stand-in for the trainer's updates."""

from models_eval.core.vlm.backbone import Backbone
from models_eval.core.vlm.settings import BackboneSettings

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
