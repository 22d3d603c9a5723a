import itertools

import av
import colour
import numpy as np
import pytest
from scipy import ndimage

from ingest.core.colour import convert, from_light
from ingest.core.descriptors import DESCRIPTORS, Descriptors, describe
from ingest.core.picture import Picture
from tests.support.colour import patches, reference_light


def reference(pictures):
    light = np.stack([reference_light(picture) for picture in pictures])
    nits = light @ colour.RGB_COLOURSPACES["ITU-R BT.2020"].matrix_RGB_to_XYZ[1]
    pq = colour.models.eotf_inverse_BT2100_PQ(nits)
    narrow = colour.RGB_to_RGB(light, "ITU-R BT.2020", "ITU-R BT.709")
    edges = [np.hypot(ndimage.sobel(f, 0), ndimage.sobel(f, 1))[1:-1, 1:-1] for f in pq]

    def variance(chosen):
        parts = [876 * frame[mask] for frame, mask in zip(pq, chosen, strict=True) if mask.any()]
        return sum(part.var() * part.size for part in parts) / max(chosen.sum(), 1)

    return {
        "peak_luminance": nits.max(),
        "mean_luminance": nits.mean(),
        "highlight_share": (nits > 205.03).mean(),
        "shadow_variance": variance(nits <= 5),
        "mean_saturation": (np.ptp(light, -1) / light.max(-1).clip(1e-9) * (nits >= 0.1)).mean(),
        "midtone_contrast": variance((nits > 5) & (nits <= 205.03)) ** 0.5,
        "outside_bt709": ((narrow.min(-1) < -0.02 * narrow.max(-1)) & (nits >= 0.1)).mean(),
        "si": 255 * np.mean([edge.std() for edge in edges]),
        "ti": 255 * np.diff(pq, axis=0).std(axis=(1, 2)).mean(),
    }


def accumulate(pictures):
    descriptors = Descriptors()
    for picture in pictures:
        descriptors.add(picture)
    return descriptors.result()


def noise(seed, transfer="pq", shape=(31, 45)):
    return from_light(1000 * np.random.default_rng(seed).random((*shape, 3)) ** 8, transfer)


@pytest.mark.parametrize("clip", ["hdr/lego_hlg.mp4", "hdr/hdr10plus_bike.mp4", "sdr/ferris.mp4"])
def test_real_clips_agree_with_a_plain_reference(shared_data, clip):
    with av.open(shared_data / "clips" / clip) as container:
        frames = itertools.islice(container.decode(video=0), 3)
        pictures = [Picture.from_frame(frame, (240, 136)) for frame in frames]
    assert accumulate(pictures) == pytest.approx(reference(pictures), rel=0.01, abs=1e-3)


@pytest.mark.parametrize("transfer", ["pq", "hlg"])
def test_wide_gamut_noise_of_odd_size_agrees_with_a_plain_reference(transfer):
    pictures = [noise(seed, transfer) for seed in range(3)]
    result = accumulate(pictures)
    assert list(result) == list(DESCRIPTORS)
    assert min(result.values()) > 0.01
    assert result == pytest.approx(reference(pictures), rel=0.01)


@pytest.mark.parametrize("transfer", ["sdr", "pq", "hlg"])
def test_sdr_colours_are_neither_highlights_nor_outside_bt709(transfer):
    bars = patches(list(itertools.product([0, 0.5, 1], repeat=3)), "sdr")
    result = describe(convert(bars, transfer))
    assert (result["highlight_share"], result["outside_bt709"]) == (0, 0)
    assert result["peak_luminance"] == pytest.approx(203, rel=0.01)


def test_black_is_zero_in_everything():
    black = describe(from_light(np.zeros((8, 8, 3)), "pq"))
    assert black == pytest.approx(dict.fromkeys(DESCRIPTORS, 0), abs=1e-6)


def test_sparse_samples_take_motion_from_their_true_neighbours():
    descriptors = Descriptors()
    for seed in range(2):
        descriptors.add(noise(seed), previous=noise(seed))
    assert descriptors.result()["ti"] == 0


def test_a_change_of_size_is_not_motion():
    assert accumulate([noise(0), noise(1, shape=(8, 8))])["ti"] == 0


def test_no_pictures_is_an_error():
    with pytest.raises(ValueError, match="Add a picture"):
        Descriptors().result()


def test_values_are_shown_with_their_units():
    assert DESCRIPTORS["peak_luminance"].show(1234.5678) == "1,235 nits"
    assert DESCRIPTORS["highlight_share"].show(0.1234) == "12.3%"
    assert DESCRIPTORS["si"].show(12.345) == "12.3"
