"""A clip's frames as pixel tensors, for the HDR encoder and for the backbone's own tower."""

import numpy as np
from torch import Tensor

from ingest.core.colour import convert, to_light, to_rgb
from ingest.core.picture import Picture
from models_eval.core.vlm.backbone import as_pixels

STOPS = (-2, 0, 2)
_WHITE_NITS, _GAMMA = 203, 2.4


def sdr_twins(pictures: list[Picture]) -> list[Picture]:
    """Tone-mapped, and rounded to the eight bits of an SDR video."""
    twins = [convert(picture, "sdr") for picture in pictures]
    rounded = ([(plane + 2) // 4 * 4 for plane in twin.planes] for twin in twins)
    return [Picture(y, cb, cr, "sdr") for y, cb, cr in rounded]


def signal_pixels(pictures: list[Picture]) -> Tensor:
    return as_pixels(np.stack([to_rgb(picture) for picture in pictures]))


def encoder_pixels(pictures: list[Picture], kind: str) -> Tensor:
    """The float PQ signal, or three exposures of each frame in a row."""
    if kind == "pq":
        return signal_pixels([convert(picture, "pq") for picture in pictures])
    exposures = [to_light(picture) * 2.0**stop for picture in pictures for stop in STOPS]
    return as_pixels(np.clip(np.stack(exposures) / _WHITE_NITS, 0, 1) ** (1 / _GAMMA))
