import json
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.refusal import Refusal
from ingest.core import decode
from tests.support.clips import ffmpeg, write_clip


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_pictures_are_turned_once_as_ffmpeg_turns_them(tmp_path, rotation, mirrored):
    clip = write_clip(tmp_path / "a.mp4", frames=1, rotation=rotation, mirrored=mirrored)
    [picture] = decode.pictures(clip)
    assert (picture.width, picture.height) == ((72, 128) if rotation % 180 else (128, 72))
    assert picture.to_bytes() == ffmpeg("-i", clip, "-f", "rawvideo", "-")


def test_full_range_is_not_read_as_limited(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", frames=1, full_range=True, planes=(1023, 512, 512), crf=0)
    [picture] = decode.pictures(clip)
    assert np.abs(picture.y.astype(int) - 940).max() <= 1


def test_uneven_frame_times_are_kept(tmp_path):
    times = [Fraction(ms, 1000) for ms in (0, 17, 33, 51, 120, 137)]
    clip = write_clip(tmp_path / "a.mp4", times=times)
    read = list(decode.frames(clip))
    assert [timed.time for timed in read] == times == decode.timeline(clip).times
    assert [timed.duration for timed in read[:-1]] == list(np.diff(times))


@pytest.fixture(scope="module", params=["mp4", "mkv", "ts"])
def long_clip(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / f"a.{request.param}"
    write_clip(path, size=(32, 32), frames=70, fps=10, keyint=12)
    return path, [picture.y.tobytes() for picture in decode.pictures(path, threads=1)]


@given(first=st.integers(0, 69), count=st.integers(1, 30))
def test_a_window_holds_exactly_its_frames(long_clip, first, count):
    path, every = long_clip
    window = (first / 10, count / 10)
    read = [picture.y.tobytes() for picture in decode.pictures(path, *window, threads=1)]
    assert read == every[first : first + count]
    assert decode.timeline(path).window(*window) == [Fraction(n, 10) for n in range(len(read))]


def test_a_window_past_the_end_is_refused(long_clip):
    with pytest.raises(Refusal, match="no frame in the window from 20 s"):
        list(decode.frames(long_clip[0], 20))


@pytest.mark.parametrize(
    "name",
    [
        "awkward/discard_first_keyframe.mp4",
        "awkward/iphone14pro_dv84_hlg_rot_gps.mov",
        "awkward/vp9p2_10bit_untagged.webm",
        "awkward/vp9p2_10bit_odd.mp4",
        "awkward/sar_2x1.mp4",
        "awkward/rotate_and_mirror.mp4",
        "sdr/nasa.mp4",
    ],
)
def test_awkward_clips_decode_to_the_frames_that_a_player_shows(shared_data, name):
    expected = json.loads((shared_data / "clips/expected.json").read_text())[name]
    path = shared_data / "clips" / name
    times = [timed.time for timed in decode.frames(path)]
    assert len(times) == expected["frame_count"]
    assert times == decode.timeline(path).times
    picture = next(decode.pictures(path))
    assert [picture.width, picture.height] == [side // 2 * 2 for side in expected["display_size"]]
