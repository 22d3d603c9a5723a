"""The transfer functions of BT.2100 and BT.1886 on numpy arrays. float32 stays float32."""

import math

import numpy as np

from ingest.core.standards import (
    BT2020,
    HLG_GAMMA,
    HLG_PEAK,
    PQ_PEAK,
    REFERENCE_WHITE,
    SDR_GAMMA,
    Transfer,
)

_M1, _M2 = 2610 / 16384, 2523 / 32
_C1, _C2, _C3 = 3424 / 4096, 2413 / 128, 2392 / 128
_A = 0.17883277
_B, _C = 1 - 4 * _A, 0.5 - _A * math.log(4 * _A)


def pq_eotf(signal: np.ndarray | float) -> np.ndarray:
    """A PQ signal in 0..1 to nits."""
    root = np.clip(signal, 0, 1) ** (1 / _M2)
    return PQ_PEAK * (np.maximum(root - _C1, 0) / (_C2 - _C3 * root)) ** (1 / _M1)


def pq_inverse_eotf(nits: np.ndarray | float) -> np.ndarray:
    power = np.clip(nits / PQ_PEAK, 0, 1) ** _M1
    return ((_C1 + _C2 * power) / (1 + _C3 * power)) ** _M2


def hlg_oetf(scene: np.ndarray | float) -> np.ndarray:
    """Scene light to an HLG signal. Light above 1 gives a signal above 1."""
    light = np.maximum(scene, 0)
    upper = _A * np.log(12 * np.maximum(light, 1 / 12) - _B) + _C
    return np.where(light <= 1 / 12, np.sqrt(3 * light), upper)


def hlg_inverse_oetf(signal: np.ndarray | float) -> np.ndarray:
    level = np.maximum(signal, 0)
    return np.where(level <= 0.5, level**2 / 3, (np.exp((level - _C) / _A) + _B) / 12)


def hlg_ootf_gain(scene_luminance: np.ndarray) -> np.ndarray:
    """What scene light is multiplied by to give nits on a 1,000-nit display."""
    return HLG_PEAK * scene_luminance ** (HLG_GAMMA - 1)


def hlg_inverse_ootf_gain(nits: np.ndarray) -> np.ndarray:
    """What display light of this luminance is multiplied by to give scene light."""
    return (np.maximum(nits, 1e-12) / HLG_PEAK) ** (1 / HLG_GAMMA - 1) / HLG_PEAK


def hlg_eotf(signal: np.ndarray) -> np.ndarray:
    """HLG R'G'B' on the last axis to nits. The system gamma acts on luminance, not per channel."""
    scene = hlg_inverse_oetf(signal)
    return scene * hlg_ootf_gain(luminance(scene))[..., None]


def hlg_inverse_eotf(nits: np.ndarray) -> np.ndarray:
    """RGB nits on the last axis, clipped at 1,000, to HLG. Bright pure colours pass 1."""
    light = np.clip(nits, 0, HLG_PEAK)
    return hlg_oetf(light * hlg_inverse_ootf_gain(luminance(light))[..., None])


def sdr_eotf(signal: np.ndarray | float) -> np.ndarray:
    """BT.1886 with white at the HDR reference white of 203 nits."""
    return REFERENCE_WHITE * np.clip(signal, 0, 1) ** SDR_GAMMA


def sdr_inverse_eotf(nits: np.ndarray | float) -> np.ndarray:
    return np.clip(nits / REFERENCE_WHITE, 0, 1) ** (1 / SDR_GAMMA)


def eotf(signal: np.ndarray, transfer: Transfer) -> np.ndarray:
    """R'G'B' on the last axis to nits, in the same primaries."""
    if transfer == "hlg":
        return hlg_eotf(signal)
    return pq_eotf(signal) if transfer == "pq" else sdr_eotf(signal)


def inverse_eotf(nits: np.ndarray, transfer: Transfer) -> np.ndarray:
    if transfer == "hlg":
        return hlg_inverse_eotf(nits)
    return pq_inverse_eotf(nits) if transfer == "pq" else sdr_inverse_eotf(nits)


def luminance(rgb: np.ndarray) -> np.ndarray:
    """The luminance of linear BT.2020 RGB on the last axis."""
    return BT2020[0] * rgb[..., 0] + BT2020[1] * rgb[..., 1] + BT2020[2] * rgb[..., 2]
