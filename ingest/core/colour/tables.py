"""The lookup tables and matrices that the compiled kernels read, built from `transfer`."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ingest.core import standards
from ingest.core.colour import transfer as curves
from ingest.core.standards import CHROMA_SPAN, LUMA_SPAN, Transfer

# Tables of signal have 16 steps to a code. They pass 1 because HLG keeps its overshoots.
SIGNAL_STEPS = 16 * LUMA_SPAN
LAST_SIGNAL = int(1.1 * SIGNAL_STEPS)

# Tables of light are indexed by a float32's leading bits: 1,024 steps to each doubling, from
# 2**-32 to 2**14.
DROPPED_BITS = 13
FIRST_LIGHT, LAST_LIGHT = (
    int(np.float32(2.0**n).view(np.int32)) >> DROPPED_BITS for n in (-32, 14)
)

_UNUSED = np.empty(0, np.float32)


class Decoder(NamedTuple):
    """From codes to linear BT.2020 nits. A step whose array is empty is skipped."""

    matrix: np.ndarray
    curve: np.ndarray
    gamut: np.ndarray
    gain: np.ndarray


class Encoder(NamedTuple):
    """From linear BT.2020 nits to codes. A step whose array is empty is skipped."""

    gamut: np.ndarray
    gain: np.ndarray
    curve: np.ndarray
    matrix: np.ndarray


@cache
def decoder(transfer: Transfer, primaries: str | None = None) -> Decoder:
    primaries = primaries or standards.primaries_of(transfer)
    signal = np.arange(LAST_SIGNAL + 1) / SIGNAL_STEPS
    linear = curves.hlg_inverse_oetf(signal) if transfer == "hlg" else curves.eotf(signal, transfer)
    return Decoder(
        matrix=_flat(np.linalg.inv(code_matrix(transfer)) * SIGNAL_STEPS),
        curve=_flat(linear),
        gamut=_UNUSED if primaries == "bt2020" else gamut(primaries, "bt2020"),
        gain=_over_light(curves.hlg_ootf_gain) if transfer == "hlg" else _UNUSED,
    )


@cache
def encoder(transfer: Transfer) -> Encoder:
    hlg = transfer == "hlg"
    curve = curves.hlg_oetf if hlg else partial(curves.inverse_eotf, transfer=transfer)
    return Encoder(
        gamut=gamut("bt2020", "bt709") if transfer == "sdr" else _UNUSED,
        gain=_over_light(curves.hlg_inverse_ootf_gain) if hlg else _UNUSED,
        curve=_over_light(curve),
        matrix=_flat(code_matrix(transfer)),
    )


@cache
def gamut(source: str, target: str) -> np.ndarray:
    return _flat(standards.gamut_matrix(source, target))


def code_matrix(transfer: Transfer) -> np.ndarray:
    """From R'G'B' to codes counted from black and from neutral."""
    spans = np.array([[LUMA_SPAN], [CHROMA_SPAN], [CHROMA_SPAN]])
    return spans * standards.rgb_to_ycbcr(standards.weights_of(transfer))


def _over_light(function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    starts = np.arange(FIRST_LIGHT, LAST_LIGHT + 1, dtype=np.int32) << DROPPED_BITS
    light = (starts + (1 << DROPPED_BITS - 1)).view(np.float32).astype(np.float64)
    return _flat(function(light))


def _flat(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32).ravel()
