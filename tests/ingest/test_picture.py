import av
import colour
import numpy as np
import pytest

from ingest.core.picture import Picture

ORANGE = np.array([0.9, 0.45, 0.1])
MATRICES = {1: "ITU-R BT.709", 6: "ITU-R BT.601", 9: "ITU-R BT.2020"}


def codes(rgb, matrix, bits=10, limited=True):
    weights = colour.WEIGHTS_YCBCR[MATRICES[matrix]]
    return colour.RGB_to_YCbCr(rgb, weights, out_bits=bits, out_legal=limited, out_int=True)


def flat_frame(values, pixel_format, size=(64, 48), **tags):
    frame = av.VideoFrame(*size, pixel_format)
    for plane, value in zip(frame.planes, values, strict=True):
        np.frombuffer(plane, np.uint16 if pixel_format.endswith("le") else np.uint8)[:] = value
    for name, value in tags.items():
        setattr(frame, name, value)
    return frame


def middle(picture):
    return [int(plane[4, 4]) for plane in picture.planes]


@pytest.mark.parametrize("size", [None, (31, 17)])
@pytest.mark.parametrize("limited", [True, False])
@pytest.mark.parametrize("matrix", MATRICES)
@pytest.mark.parametrize(("trc", "transfer", "standard"), [(1, "sdr", 1), (16, "pq", 9)])
@pytest.mark.parametrize(
    ("pixel_format", "bits"), [("yuv420p", 8), ("yuv420p10le", 10), ("yuv444p12le", 12)]
)
def test_any_depth_range_and_matrix_gives_the_same_colour(
    pixel_format, bits, trc, transfer, standard, matrix, limited, size
):
    frame = flat_frame(
        codes(ORANGE, matrix, bits, limited),
        pixel_format,
        colorspace=matrix,
        color_trc=trc,
        color_range=1 if limited else 2,
    )
    picture = Picture.from_frame(frame, size)
    assert (picture.width, picture.height, picture.transfer) == (*(size or (64, 48)), transfer)
    assert middle(picture) == pytest.approx(codes(ORANGE, standard), abs=3 if bits == 8 else 1)


def test_a_jpeg_pixel_format_is_full_range_even_when_untagged():
    frame = flat_frame((255, 128, 128), "yuvj420p", colorspace=1)
    assert middle(Picture.from_frame(frame)) == [940, 512, 512]


@pytest.mark.parametrize(("size", "matrix"), [((640, 480), 6), ((720, 1280), 1)])
def test_an_untagged_matrix_follows_the_size(size, matrix):
    frame = flat_frame(codes(ORANGE, matrix), "yuv420p10le", size)
    assert middle(Picture.from_frame(frame)) == pytest.approx(codes(ORANGE, 1), abs=1)


def test_an_rgb_frame_gets_the_bt709_matrix():
    frame = av.VideoFrame.from_ndarray(np.full((16, 16, 3), (204, 102, 51), np.uint8), "rgb24")
    assert middle(Picture.from_frame(frame)) == pytest.approx(codes([0.8, 0.4, 0.2], 1), abs=2)


@pytest.mark.parametrize(
    ("transfer", "tags"), [("pq", (9, 16, 9)), ("hlg", (9, 18, 9)), ("sdr", (1, 1, 1))]
)
def test_a_picture_of_odd_size_survives_a_tagged_frame(transfer, tags):
    random = np.random.default_rng(0)
    planes = [random.integers(0, 1024, shape, np.uint16) for shape in [(9, 35), (5, 18), (5, 18)]]
    picture = Picture(*planes, transfer)
    frame = picture.to_frame()
    assert (frame.color_primaries, frame.color_trc, frame.colorspace) == tags
    assert frame.color_range == 1
    back = Picture.from_frame(frame)
    assert (back.to_bytes(), back.transfer) == (picture.to_bytes(), transfer)


def test_planes_that_do_not_fit_are_rejected():
    plane = np.zeros((4, 4), np.uint16)
    with pytest.raises(ValueError, match="half its size"):
        Picture(plane, plane, plane, "pq")


@pytest.mark.parametrize(("tag", "space"), [(9, "ITU-R BT.2020"), (12, "P3-D65")])
def test_wide_gamut_sdr_is_brought_to_bt709(tag, space):
    wide = colour.RGB_to_RGB(ORANGE**2.4, "ITU-R BT.709", space) ** (1 / 2.4)
    frame = flat_frame(codes(wide, 9), "yuv420p10le", colorspace=9, color_primaries=tag)
    assert middle(Picture.from_frame(frame)) == pytest.approx(codes(ORANGE, 1), abs=5)
