"""Pictures of known colours, and colour-science's reading of them."""

import colour
import numpy as np
from colour import models

from ingest.core.picture import Picture


def weights(transfer):
    return colour.WEIGHTS_YCBCR["ITU-R BT.709" if transfer == "sdr" else "ITU-R BT.2020"]


def exact_codes(rgb, transfer):
    return colour.RGB_to_YCbCr(rgb, weights(transfer), out_bits=10, out_legal=True) * 1023


def patches(rgb, transfer):
    """A row of flat 2x2 patches, one for each R'G'B' colour."""
    y, cb, cr = np.rint(exact_codes(np.atleast_2d(rgb), transfer)).astype(np.uint16).T[:, None]
    return Picture(y.repeat(2, 0).repeat(2, 1), cb, cr, transfer)


def patch_codes(picture):
    return np.stack([picture.y[0, ::2], picture.cb[0], picture.cr[0]], axis=-1).astype(int)


def reference_rgb(picture):
    chroma = [
        p.repeat(2, 0).repeat(2, 1)[: picture.height, : picture.width] for p in picture.planes
    ]
    codes = np.stack([picture.y, *chroma[1:]], axis=-1)
    return colour.YCbCr_to_RGB(
        codes, weights(picture.transfer), in_bits=10, in_legal=True, in_int=True
    )


def reference_light(picture):
    rgb = reference_rgb(picture)
    if picture.transfer == "hlg":
        return models.eotf_BT2100_HLG(rgb.clip(1e-12, 1.1))
    if picture.transfer == "pq":
        return models.eotf_BT2100_PQ(rgb.clip(0, 1))
    light = models.eotf_BT1886(rgb.clip(0, 1), L_B=0, L_W=203)
    return colour.RGB_to_RGB(light, "ITU-R BT.709", "ITU-R BT.2020")


def reference_signal(light, transfer):
    if transfer == "pq":
        return models.eotf_inverse_BT2100_PQ(light)
    with np.errstate(invalid="ignore"):
        return models.eotf_inverse_BT2100_HLG(light.clip(1e-20, 1000))
