import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.core.probe import probe
from tests.support.clips import P3_1000_NITS, write_clip
from tests.transcode.reading import decoded, plane, times
from transcode.core.stutter import DROP_RATES, frame_map, frame_maps


@given(st.integers(8, 700), st.integers(0, 2**33))
def test_each_level_repeats_what_the_one_below_does_and_more(frames, seed):
    maps = frame_maps(frames, seed)
    dropped = maps != np.arange(frames)
    assert not dropped[0].any()
    assert (np.diff(dropped.sum(axis=1)) > 0).all()
    assert (dropped[1:] >= dropped[:-1]).all()
    assert (maps[:, 1:] == maps[:, :-1])[dropped[:, 1:]].all()


@given(st.integers(0, 2**33))
def test_a_level_drops_its_share_of_frames_in_five_freezes(seed):
    for level, rate in enumerate(DROP_RATES, start=1):
        shown, counts = np.unique(frame_map(300, level, seed), return_counts=True)
        assert (len(shown), (counts > 1).sum()) == (300 - round(300 * rate), 5)


def test_the_seed_alone_decides_the_map():
    assert (frame_maps(100, 1) == frame_maps(100, 1)).all()
    assert (frame_maps(100, 1) != frame_maps(100, 2)).any()


@pytest.mark.parametrize("transfer", ["pq", "hlg"])
def test_the_files_follow_the_map_and_keep_timing_and_signalling(nitjury, tmp_path, transfer):
    clip = write_clip(tmp_path / "clip.mp4", transfer, frames=20, mastering=P3_1000_NITS)
    assert nitjury("stutter", clip, "--out", tmp_path / "out", "--seed", 5).exit_code == 0
    assert len(list((tmp_path / "out").iterdir())) == 8
    originals = np.array([plane(frame) for frame in decoded(clip)])
    for level in range(8):
        path = tmp_path / f"out/level_{level}.mp4"
        shown = [np.abs(originals - plane(one)).mean(axis=(1, 2)).argmin() for one in decoded(path)]
        assert shown == list(frame_map(20, level, 5))
        assert times(path) == times(clip)
        facts = probe(path)
        assert (facts.transfer, facts.duration) == (transfer, probe(clip).duration)
        assert facts.mastering_display.max_luminance == 1000


def test_sdr_needs_the_profile_any(nitjury, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", "sdr", frames=8)
    assert nitjury("stutter", clip, "--out", tmp_path).exit_code == 1
    assert nitjury("stutter", clip, "--out", tmp_path, "--profile", "any").exit_code == 0
    assert probe(tmp_path / "level_7.mp4", "any").transfer == "sdr"


def test_too_few_frames_are_refused(nitjury, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", frames=7)
    assert "8 frames or more" in nitjury("stutter", clip, "--out", tmp_path).stderr
