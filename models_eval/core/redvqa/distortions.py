"""Distortions whose kind, place and time we know. They supervise the three auxiliary heads."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ingest.core.standards import NEUTRAL
from models_eval.core.redvqa.moments import Moments

BLOCK = 8
WEAKEST = 0.3
# The chances of no distortion, of one and of two; and of one that covers only a part.
CHANCES, PART_OF_PICTURE, PART_OF_TIME = (0.2, 0.6, 0.2), 0.5, 0.3


class Truth(NamedTuple):
    """`types` marks each kind applied. `quality` is (moments, rows, columns), 1 if untouched."""

    types: np.ndarray
    quality: np.ndarray


def _blur(moments: Moments, strength: float, random: Generator) -> Moments:
    from scipy.ndimage import gaussian_filter

    return replace(
        moments, luma=gaussian_filter(moments.luma, 3 * strength, axes=(2, 3), truncate=2.5)
    )


def _blocking(moments: Moments, strength: float, random: Generator) -> Moments:
    """As a starved encoder: each block keeps its mean and only its strongest frequencies."""
    from scipy.fft import dctn, idctn

    *others, height, width = moments.luma.shape
    blocks = moments.luma.reshape(*others, height // BLOCK, BLOCK, width // BLOCK, BLOCK)
    steps = np.full((BLOCK, 1, BLOCK), 600 * strength**2, np.float32)
    steps[0, 0, 0] = 40 * strength
    coefficients = np.rint(dctn(blocks, axes=(-3, -1), norm="ortho") / steps) * steps
    blocks = idctn(coefficients, axes=(-3, -1), norm="ortho")
    return replace(moments, luma=blocks.reshape(moments.luma.shape))


def _noise(moments: Moments, strength: float, random: Generator) -> Moments:
    grain = random.standard_normal(moments.luma.shape, np.float32)
    return replace(moments, luma=moments.luma + grain * (50 * strength**2))


def _banding(moments: Moments, strength: float, random: Generator) -> Moments:
    step = 48 * strength
    return replace(moments, luma=np.rint(moments.luma / step) * step)


def _colour(moments: Moments, strength: float, random: Generator) -> Moments:
    """Colours fade toward a cast."""
    hue = random.uniform(0, 2 * np.pi)
    cast = NEUTRAL + 120 * np.array([np.cos(hue), np.sin(hue)], np.float32)[:, None, None]
    return replace(moments, chroma=moments.chroma + (cast - moments.chroma) * strength)


DISTORTIONS: dict[str, Callable[[Moments, float, Generator], Moments]] = {
    "blur": _blur,
    "blocking": _blocking,
    "noise": _noise,
    "banding": _banding,
    "colour": _colour,
}


def distorted(moments: Moments, cell: int, random: Generator) -> tuple[Moments, Truth]:
    """Up to two kinds, each over some cells and some moments. Sides are whole cells."""
    count, _, height, width = moments.luma.shape
    quality = np.ones((count, height // cell, width // cell), np.float32)
    types = np.zeros(len(DISTORTIONS), np.float32)
    kinds = random.choice(len(types), random.choice(len(CHANCES), p=CHANCES), replace=False)
    for kind in kinds:
        strength = random.uniform(WEAKEST, 1)
        spoiled = list(DISTORTIONS.values())[kind](moments, strength, random)
        where = _region(quality.shape, random)
        in_chroma = where[:, None].repeat(cell // 2, 2).repeat(cell // 2, 3)
        luma = np.where(in_chroma.repeat(2, 2).repeat(2, 3), spoiled.luma, moments.luma)
        chroma = np.where(in_chroma, spoiled.chroma, moments.chroma)
        moments = replace(moments, luma=np.rint(luma.clip(0, 1023)), chroma=chroma)
        types[kind] = 1
        quality[where] *= 1 - strength
    return moments, Truth(types, quality)


def _region(shape: tuple[int, ...], random: Generator) -> np.ndarray:
    def span(length: int, partly: bool) -> slice:
        size = random.integers(-(-length // 3), length + 1) if partly else length
        start = random.integers(length - size + 1)
        return slice(start, start + size)

    in_time, in_picture = random.random(2) < (PART_OF_TIME, PART_OF_PICTURE)
    where = np.zeros(shape, bool)
    where[tuple(map(span, shape, (in_time, in_picture, in_picture)))] = True
    return where
