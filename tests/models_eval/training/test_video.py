import json
from fractions import Fraction

import numpy as np
import pytest

from common.refusal import Refusal
from ingest.core import decode
from ingest.core.colour import convert, to_rgb
from models_eval.core.training.video import VideoLoader, View
from tests.support.clips import write_clip


@pytest.fixture
def loader(tmp_path):
    return VideoLoader(tmp_path / "cache")


def test_every_ten_bit_level_arrives(loader, tmp_path):
    ramp = np.tile(np.arange(64, 940), (16, 1))
    planes = ramp, 512, 512
    clip = write_clip(tmp_path / "a.mkv", size=(876, 16), frames=1, planes=planes, codec="ffv1")
    rgb = loader.load(clip, View("pq")).rgb()
    assert rgb.dtype == np.float32
    np.testing.assert_allclose(rgb[0, 0, :, 1], np.arange(876) / 876, atol=1e-6)


@pytest.mark.parametrize(
    "name",
    ["iphone14pro_dv84_hlg_rot_gps.mov", "discard_first_keyframe.mp4", "vp9p2_10bit_odd.mp4"],
)
def test_rotation_and_edit_lists_agree_with_ffprobe(loader, shared_data, name):
    expected = json.loads((shared_data / "clips" / "expected.json").read_text())[f"awkward/{name}"]
    video = loader.load(shared_data / "clips" / "awkward" / name, View("hlg", short_side=32))
    assert len(video) == expected["frame_count"]
    width, height = expected["display_size"]
    assert video.width / video.height == pytest.approx(width / height, rel=0.04)


def test_frames_come_in_the_wanted_transfer(loader, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", "hlg", rotation=90)
    pictures = list(decode.pictures(clip))
    rgb = loader.load(clip, View("pq", frames=2)).rgb()
    np.testing.assert_array_equal(rgb, [to_rgb(convert(pictures[i], "pq")) for i in (2, 7)])


@pytest.mark.parametrize(
    ("view", "numbers"),
    [
        (View(frames=4), [1, 3, 6, 8]),
        (View(frames=4, burst=2), [2, 3, 7, 8]),
        (View(frames=20), [n // 2 for n in range(20)]),
    ],
)
def test_choice_of_frames(view, numbers):
    assert view.chosen(decode.Timeline([Fraction(n) for n in range(10)], 10, 0))[0] == numbers


def test_a_steady_view_repeats_a_frame_that_is_held(loader, tmp_path):
    times = [Fraction(tenths, 300) for tenths in (0, 10, 20, 50, 62, 70)]
    rgb = loader.load(write_clip(tmp_path / "a.mp4", times=times), View(steady=True)).rgb()
    assert [bool(change.any()) for change in np.diff(rgb, axis=0)] == [1, 1, 0, 0, 1, 1, 1]


def test_fragments_are_unscaled_squares_from_the_middle_of_each_cell(loader, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", frames=1)
    whole, tiled, enlarged = (loader.load(clip, View(fragments=f)) for f in (None, (2, 8), (4, 32)))
    np.testing.assert_array_equal(tiled.rgb()[0, 8:, :8], whole.rgb()[0, 50:58, 28:36])
    assert (enlarged.width, enlarged.height) == (128, 128)


def test_a_clip_is_decoded_once_until_it_changes(loader, tmp_path, monkeypatch):
    clip, view, decodes = write_clip(tmp_path / "a.mp4"), View("sdr"), []
    frames = decode.Clip.frames
    monkeypatch.setattr(decode.Clip, "frames", lambda self: decodes.append(1) or frames(self))
    first = loader.load(clip, view).rgb()
    np.testing.assert_array_equal(VideoLoader(loader.cache).load(clip, view).rgb(), first)
    assert len(decodes) == 1
    assert len(loader.load(write_clip(clip, frames=4), view)) == 4


def test_a_damaged_clip_is_named_and_leaves_nothing(loader, tmp_path):
    clip = write_clip(tmp_path / "cut.mp4")
    clip.write_bytes(clip.read_bytes()[:-200])
    with pytest.raises(Refusal, match=r"cut\.mp4: "):
        loader.load(clip, View())
    assert not list(loader.cache.iterdir())
