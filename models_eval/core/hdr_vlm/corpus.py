"""Stage 1's corpus: pairs of HLG frames that differ along one grading dimension."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from common.refusal import Refusal
from ingest.core.colour import from_light, to_light
from ingest.core.descriptors import DESCRIPTORS, describe
from ingest.core.picture import Picture
from models_eval.core.hdr_vlm.grading import DIMENSIONS, regrade

MEASUREMENTS = (
    *("peak_luminance", "mean_luminance", "highlight_share"),
    *("shadow_variance", "mean_saturation", "midtone_contrast"),
)
PLAIN_WORDS = {
    "mean_luminance": ("a darker picture", "a brighter picture"),
    "peak_luminance": ("dimmer highlights", "brighter highlights"),
    "shadow_variance": ("less shadow detail", "more shadow detail"),
    "mean_saturation": ("paler colours", "stronger colours"),
    "midtone_contrast": ("less contrast", "more contrast"),
}
# A pair is kept only if its descriptor moves by this share.
LEAST_CHANGE = 0.15
TRIES = 50


class Pair(NamedTuple):
    a: Picture
    b: Picture
    dimension: str
    summary: str
    measurements: str


def make_pair(number: int, draw_frame: Callable[[np.random.Generator], Picture]) -> Pair:
    """The corpus is these for 0, 1, 2 and so on. The text comes from measuring both frames."""
    random = np.random.default_rng(number)
    for _ in range(TRIES):
        light = to_light(draw_frame(random))[:, :: random.choice([1, -1])]
        dimension = str(random.choice(list(DIMENSIONS)))
        strength = random.choice([-1, 1]) * random.uniform(0.4, 1)
        a, b = from_light(light, "hlg"), from_light(regrade(light, dimension, strength), "hlg")
        before, after = describe(a), describe(b)
        key = DIMENSIONS[dimension].descriptor
        if abs(after[key] - before[key]) > LEAST_CHANGE * max(after[key], before[key]):
            summary = f"B has {PLAIN_WORDS[key][after[key] > before[key]]}."
            return Pair(a, b, dimension, summary, _measurements(before, after))
    raise Refusal("Regrading does not change these clips. Train on clips that are not blank.")


def _measurements(before: dict[str, float], after: dict[str, float]) -> str:
    return " ".join(
        f"{DESCRIPTORS[key].label}: {DESCRIPTORS[key].show(before[key])} in A, "
        f"{DESCRIPTORS[key].show(after[key])} in B."
        for key in MEASUREMENTS
    )
