"""The bundled models. Importing this module, or a model's `config`, does not load torch."""

import gc
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from common.loading import loading
from common.refusal import Refusal
from models_eval.core.training.settings import with_settings

if TYPE_CHECKING:
    from models_eval.core.training.interface import Model


class Entry(NamedTuple):
    title: str
    package: str
    paper: str


MODELS = {
    "flunet": Entry("FluNet", "models_eval.core.flunet", "arXiv:2603.26055"),
    "redvqa": Entry("RedVQA", "models_eval.core.redvqa", "RedVQA's published description"),
    "hdr-q": Entry("HDR-Q", "models_eval.core.hdr_q", "the Beyond8Bits paper"),
    "hdr-vlm": Entry("HDR-VLM", "models_eval.core.hdr_vlm", "the HDR-VLM paper"),
}
PRESETS = ("tiny", "cpu", "paper")
EXTRA = ("torch", "accelerate", "safetensors", "timm", "transformers", "peft", "onnx")


def require_extra(packages: Sequence[str] = EXTRA) -> None:
    if missing := [package for package in packages if find_spec(package) is None]:
        raise Refusal(
            f"Models need {missing[0]}, which is not installed. "
            "In Nitjury's checkout, run: pip install '.[models]'"
        )


def config_of(model: str, preset: str, settings: tuple[str, ...] = ()) -> Any:
    """A model's preset, changed by `key=value` settings."""
    if model not in MODELS:
        raise Refusal(f"There is no model “{model}”. Choose one of {', '.join(MODELS)}.")
    presets = import_module(f"{MODELS[model].package}.config").PRESETS
    if preset not in presets:
        raise Refusal(f"There is no preset “{preset}”. Choose one of {', '.join(presets)}.")
    return with_settings(presets[preset], settings)


def build(model: str, config: Any, seed: int) -> "Model":
    require_extra()
    builder = code_of(model).build
    import torch

    torch.manual_seed(seed)
    return builder(config)


@cache
def code_of(model: str) -> ModuleType:
    """Import a model, and with it torch."""
    gc.collect()  # In a worker, an earlier model must not be kept for good.
    with loading():
        return import_module(f"{MODELS[model].package}.model")
