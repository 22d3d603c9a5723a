import itertools
import subprocess
import sys

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.core.colour import convert, from_light, from_rgb, to_light, to_rgb
from ingest.core.colour import transfer as curves
from ingest.core.picture import Picture
from tests.support.colour import (
    exact_codes,
    patch_codes,
    patches,
    reference_light,
    reference_rgb,
    reference_signal,
)

LEVELS = [0, 0.002, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 1]
GREYS = np.linspace(0, 1, 877)[:, None].repeat(3, 1)
COLOURS = np.vstack(
    [list(itertools.product(LEVELS, repeat=3)), GREYS, np.random.default_rng(0).random((20000, 3))]
)
TO_HDR = [("hlg", "pq"), ("pq", "hlg"), ("sdr", "pq"), ("sdr", "hlg")]
transfers = st.sampled_from(["pq", "hlg", "sdr"])


def flat_light(*nits):
    return np.full((2, 2, 3), nits, np.float32)


@pytest.mark.parametrize(("source", "target"), TO_HDR)
def test_conversions_agree_with_colour_science_within_one_code(source, target):
    picture = patches(COLOURS, source)
    expected = exact_codes(reference_signal(reference_light(picture), target), target)[0, ::2]
    assert np.abs(patch_codes(convert(picture, target)) - expected).max() < 1


@pytest.mark.parametrize(
    ("clip", "target"), [("lego_hlg.mp4", "pq"), ("hdr10plus_bike.mp4", "hlg")]
)
def test_a_real_frame_agrees_with_colour_science(shared_data, clip, target):
    with av.open(shared_data / "clips/hdr" / clip) as container:
        picture = Picture.from_frame(next(container.decode(video=0)), (320, 180))
    expected = exact_codes(reference_signal(reference_light(picture), target), target)
    chroma = expected.reshape(90, 2, 160, 2, 3).mean(axis=(1, 3))
    converted = convert(picture, target)
    assert np.abs(converted.y - expected[..., 0]).max() < 1
    assert np.abs(np.dstack(converted.planes[1:]) - chroma[..., 1:]).max() < 1


@pytest.mark.parametrize(
    ("rgb", "source", "target", "expected"),
    [
        ((0, 0, 0.75), "hlg", "pq", [91, 746, 493]),
        ((1, 1, 1), "hlg", "pq", [723, 512, 512]),
        ((1, 1, 1), "sdr", "pq", [573, 512, 512]),
        ((1, 1, 1), "sdr", "hlg", [721, 512, 512]),
        ((1, 1, 1), "pq", "hlg", [940, 512, 512]),
    ],
)
def test_landmark_colours(rgb, source, target, expected):
    assert patch_codes(convert(patches(rgb, source), target)).tolist() == [expected]


@pytest.mark.parametrize("transfer", ["pq", "hlg", "sdr"])
def test_float_rgb_and_light_agree_with_colour_science(transfer):
    picture = patches(COLOURS, transfer)
    rgb = reference_rgb(picture).clip(0, 1)
    np.testing.assert_allclose(to_rgb(picture), rgb, atol=1e-6)
    np.testing.assert_allclose(to_light(picture), reference_light(picture), rtol=2e-3, atol=2e-3)
    codes = patch_codes(from_rgb(rgb, transfer))
    assert np.abs(codes - exact_codes(rgb, transfer)[0, ::2]).max() < 0.51


@pytest.mark.parametrize("transfer", ["pq", "hlg"])
def test_light_is_encoded_as_colour_science_does(transfer):
    light = 1000 * COLOURS**4
    signal = reference_signal(light, transfer)
    np.testing.assert_allclose(curves.inverse_eotf(light, transfer), signal, atol=1e-6)
    np.testing.assert_allclose(curves.eotf(signal, transfer), light, rtol=1e-5, atol=1e-6)
    picture = from_light(light[None].repeat(2, 0).repeat(2, 1), transfer)
    assert np.abs(patch_codes(picture) - exact_codes(signal, transfer)).max() < 1


@pytest.mark.parametrize(("source", "target"), [*TO_HDR, ("pq", "sdr"), ("hlg", "sdr")])
def test_greys_stay_grey_and_in_order_from_black(source, target):
    codes = patch_codes(convert(patches(GREYS, source), target))
    assert codes[0, 0] == 64
    assert (np.diff(codes[:, 0]) >= 0).all()
    assert (codes[:, 1:] == 512).all()


def test_the_tone_map_keeps_mid_tones_and_tells_highlights_apart():
    picture = convert(patches(0.2 + 0.4 * COLOURS, "sdr"), "pq")
    np.testing.assert_allclose(to_light(convert(picture, "sdr")), to_light(picture), rtol=0.02)
    lumas = [int(from_light(flat_light(nits), "sdr").y[0, 0]) for nits in (203, 400, 1000, 4000)]
    assert (np.diff(lumas) > 15).all()
    assert to_rgb(from_light(flat_light(203), "sdr")) == pytest.approx(0.85, abs=0.005)


@given(st.tuples(*[st.floats(0, 10000)] * 3))
def test_the_tone_map_stays_inside_bt709(nits):
    rgb = reference_rgb(from_light(flat_light(*nits), "sdr"))
    assert rgb.min() > -0.003
    assert rgb.max() < 1.003


@pytest.mark.parametrize("primary", np.eye(3))
def test_a_bt2020_primary_becomes_bt709s_and_keeps_its_luminance(primary):
    light = flat_light(*30 * primary)
    mapped = from_light(light, "sdr")
    assert (to_rgb(mapped)[0, 0] > 0.01).tolist() == (primary > 0).tolist()
    assert curves.luminance(to_light(mapped)) == pytest.approx(curves.luminance(light), rel=0.01)


@given(st.integers(1, 41), st.integers(1, 9), transfers, transfers, st.integers(0, 99))
def test_any_size_and_any_codes_convert_as_they_do_in_a_larger_picture(
    width, height, source, target, seed
):
    random = np.random.default_rng(seed)
    y, cb, cr = (random.integers(0, 1024, s, np.uint16) for s in [(10, 42), (5, 21), (5, 21)])
    chroma = np.s_[: (height + 1) // 2, : (width + 1) // 2]
    part = convert(Picture(y[:height, :width], cb[chroma], cr[chroma], source), target)
    whole = convert(Picture(y, cb, cr, source), target)
    assert part.transfer == target
    assert np.array_equal(part.y, whole.y[:height, :width])
    assert np.array_equal(part.cb[:-1, :-1], whole.cb[chroma][:-1, :-1])
    assert max(plane.max() for plane in part.planes) < 1024


def test_light_out_of_range_is_clipped():
    assert patch_codes(from_light(flat_light(-5), "pq")).tolist() == [[64, 512, 512]]
    assert patch_codes(from_light(flat_light(1e9), "pq")).tolist() == [[940, 512, 512]]


def test_an_unknown_target_or_shape_is_rejected():
    with pytest.raises(ValueError, match="pq, hlg or sdr"):
        convert(patches((0, 0, 0), "pq"), "hdr")
    with pytest.raises(ValueError, match="height, width, 3"):
        from_light(np.zeros((3, 4, 4)), "pq")


def test_importing_loads_neither_numba_nor_av():
    code = (
        "import sys, ingest.core.colour, ingest.core.descriptors, ingest.core.thumbnail;"
        "print({'numba', 'av'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
