"""The constants and matrices of BT.601, BT.709, BT.2020 and BT.2408."""

from typing import Literal

import numpy as np

Transfer = Literal["pq", "hlg", "sdr"]
TRANSFERS: tuple[Transfer, ...] = ("pq", "hlg", "sdr")

PQ_PEAK = 10_000.0
HLG_PEAK = 1_000.0
HLG_GAMMA = 1.2
SDR_GAMMA = 2.4
REFERENCE_WHITE = 203.0

# 10-bit limited range.
BLACK, LUMA_SPAN = 64, 876
NEUTRAL, CHROMA_SPAN = 512, 896

# The weights of red, green and blue in luma.
Weights = tuple[float, float, float]
BT601: Weights = (0.299, 0.587, 0.114)
BT709: Weights = (0.2126, 0.7152, 0.0722)
BT2020: Weights = (0.2627, 0.6780, 0.0593)

CHROMATICITIES = {
    "bt709": ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060)),
    "p3": ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),
    "bt2020": ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
}
D65 = (0.3127, 0.3290)


def weights_of(transfer: Transfer) -> Weights:
    return BT709 if transfer == "sdr" else BT2020


def primaries_of(transfer: Transfer) -> str:
    return "bt709" if transfer == "sdr" else "bt2020"


def rgb_to_ycbcr(weights: Weights) -> np.ndarray:
    """The matrix from R'G'B' in 0..1 to Y' in 0..1 and Cb, Cr in -0.5..0.5."""
    luma = np.array(weights)
    red, _, blue = np.eye(3)
    return np.stack([luma, (blue - luma) / (2 - 2 * luma[2]), (red - luma) / (2 - 2 * luma[0])])


def ycbcr_to_rgb(weights: Weights) -> np.ndarray:
    return np.linalg.inv(rgb_to_ycbcr(weights))


def gamut_matrix(source: str, target: str) -> np.ndarray:
    """The matrix from linear RGB in one set of `CHROMATICITIES` to another."""
    return np.linalg.solve(_rgb_to_xyz(target), _rgb_to_xyz(source))


def _rgb_to_xyz(primaries: str) -> np.ndarray:
    xyz = np.array([(x, y, 1 - x - y) for x, y in (*CHROMATICITIES[primaries], D65)]).T
    return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3] / xyz[1, 3])
