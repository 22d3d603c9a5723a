from itertools import combinations

import numpy as np
import pytest

from ingest.core.duplicates import MIN_SIMILARITY, UNIT, near_duplicates, similarity
from ingest.core.examine import examine
from tests.support.clips import ffmpeg, write_clip


def fingerprint(path, **window):
    return examine(path, "any", describe=False, **window).fingerprint


def encode(source, target, filters):
    ffmpeg("-i", source, "-an", "-vf", filters, "-preset", "veryfast", "-crf", "32", target)
    return fingerprint(target)


def test_copies_of_real_footage_are_found_and_other_footage_is_not(shared_data, tmp_path):
    pancake, nasa = shared_data / "clips/sdr/pancake.mkv", shared_data / "clips/sdr/nasa.mp4"
    bars = "trim=0:5,scale=90:50,pad=90:160:0:54"
    prints = {
        "pancake": fingerprint(pancake),
        "pancake trim": encode(pancake, tmp_path / "a.mp4", "trim=3.3:5.1,fps=24,scale=212:120"),
        "pancake boxed": encode(pancake, tmp_path / "b.mp4", bars),
        "nasa": fingerprint(nasa),
        "nasa boxed": encode(nasa, tmp_path / "c.mp4", bars),
    }
    assert near_duplicates(prints) == [
        ("pancake", "pancake trim"),
        ("pancake", "pancake boxed"),
        ("pancake trim", "pancake boxed"),
        ("nasa", "nasa boxed"),
    ]


def test_a_copy_with_the_rotation_applied_is_found(tmp_path):
    tagged = write_clip(tmp_path / "a.mp4", frames=40, rotation=-90)
    assert similarity(fingerprint(tagged), encode(tagged, tmp_path / "b.mp4", "null")) > 0.97


def test_footage_outside_the_trim_window_counts(tmp_path):
    whole = fingerprint(write_clip(tmp_path / "a.mp4", frames=120), start=0, seconds=1)
    assert (
        similarity(whole, fingerprint(write_clip(tmp_path / "b.mp4", first=80, frames=40))) > 0.97
    )


def test_blank_clips_are_like_nothing(tmp_path):
    blank = fingerprint(write_clip(tmp_path / "a.mp4", planes=(64, 512, 512)))
    assert near_duplicates({1: blank, 2: blank}) == []


def test_hashing_finds_what_comparing_every_pair_finds():
    random = np.random.default_rng(1)
    clips = [random.normal(size=64) + random.normal(0, 0.2, (40, 64)).cumsum(0) for _ in range(40)]
    clips += [
        clip[n : n + 18] + random.normal(0, 0.3, (18, 64)) for n, clip in enumerate(clips[:20])
    ]
    prints = {
        n: np.rint(UNIT * clip / np.linalg.norm(clip, axis=1, keepdims=True)).astype("i1").tobytes()
        for n, clip in enumerate(clips)
    }
    pairs = combinations(prints, 2)
    alike = [(a, b) for a, b in pairs if similarity(prints[a], prints[b]) >= MIN_SIMILARITY]
    assert near_duplicates(prints) == alike == [(n, n + 40) for n in range(20)]
    assert near_duplicates(prints, involving={3, 45}) == [(3, 43), (5, 45)]


@pytest.mark.parametrize("static", [False, True])
def test_a_static_clip_gets_a_warning_and_is_accepted(tmp_path, static):
    clip = write_clip(tmp_path / "a.mp4", size=(320, 180), frames=20, static=static, keyint=8)
    facts = examine(clip, describe=False).facts
    assert facts.accepted and facts.static == static == ("static" in " ".join(facts.warnings))
