"""Changes to a grade along one dimension, on linear BT.2020 light in nits.

A strength of 0 changes nothing, and -1 and 1 are strong.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ingest.core.colour.transfer import luminance

_DARKEST = 1e-3


def _luminance(light: np.ndarray) -> np.ndarray:
    return np.maximum(luminance(light), _DARKEST)[..., None]


def _exposure(light: np.ndarray, strength: float) -> np.ndarray:
    return light * 2 ** (3 * strength)


def _highlights(light: np.ndarray, strength: float) -> np.ndarray:
    level = _luminance(light)
    return light * np.maximum(level / np.percentile(level, 50), 1) ** strength


def _shadows(light: np.ndarray, strength: float) -> np.ndarray:
    """Lifts the blacks to grey, or crushes them."""
    floor = np.percentile(_luminance(light), 50) * strength * abs(strength)
    return light - floor


def _saturation(light: np.ndarray, strength: float) -> np.ndarray:
    level = _luminance(light)
    return level + (light - level) * (1 + strength * (2 if strength > 0 else 1))


def _contrast(light: np.ndarray, strength: float) -> np.ndarray:
    level = _luminance(light)
    return light * (level / np.exp(np.log(level).mean())) ** (0.75 * strength)


class Dimension(NamedTuple):
    change: Callable[[np.ndarray, float], np.ndarray]
    descriptor: str  # the one of `ingest`'s descriptors that it moves


DIMENSIONS = {
    "exposure": Dimension(_exposure, "mean_luminance"),
    "highlights": Dimension(_highlights, "peak_luminance"),
    "shadows": Dimension(_shadows, "shadow_variance"),
    "saturation": Dimension(_saturation, "mean_saturation"),
    "contrast": Dimension(_contrast, "midtone_contrast"),
}


def regrade(light: np.ndarray, dimension: str, strength: float) -> np.ndarray:
    return np.clip(DIMENSIONS[dimension].change(light, strength), 0, 10_000).astype(np.float32)
