"""Every reference clip, against facts that ffprobe and a full decode gave."""

import json
from dataclasses import asdict
from fractions import Fraction

import pytest

from ingest.core.probe import ClipFacts, probe

TRANSFERS = {"smpte2084": "pq", "arib-std-b67": "hlg", None: "unknown"}


@pytest.fixture(scope="module")
def probed(shared_data):
    expected = json.loads((shared_data / "clips/expected.json").read_text())
    return {name: (probe(shared_data / "clips" / name), want) for name, want in expected.items()}


def test_every_clip_is_reported_as_ffprobe_reports_it(probed):
    assert len(probed) == 37
    for name, (facts, expected) in probed.items():
        want = expected | {
            key: expected[key] or "unknown" for key in ("primaries", "matrix")
        } | {
            "transfer": TRANSFERS.get(expected["transfer"], "sdr"),
            "transfer_tag": expected["transfer"] or "unknown",
            "range": {"tv": "limited", "pc": "full", None: "unknown"}[expected["range"]],
            "width": expected["display_size"][0],
            "height": expected["display_size"][1],
            "frames": expected["frame_count"],
            "header_frames": expected["header_frame_count"],
            "sample_aspect_ratio": expected["sar"],
            "header_fps": pytest.approx(float(Fraction(expected["avg_fps"])), rel=1e-3),
        } | {
            key: expected[key]["first_frame"] or expected[key]["stream"]
            for key in ("mastering_display", "content_light")
        }  # fmt: skip
        if not (facts.codec and expected["codec_tag"].isalnum()):
            want["codec_tag"] = ""
        found = asdict(facts)
        shared = sorted(found.keys() & want.keys())
        assert len(shared) == 24
        assert {key: found[key] for key in shared} == {key: want[key] for key in shared}, name


def test_only_true_hdr_is_accepted(probed):
    for name, (facts, expected) in probed.items():
        is_hdr = expected["transfer"] in ("smpte2084", "arib-std-b67")
        assert facts.accepted == (is_hdr and expected["bit_depth"] >= 10), name
        assert bool(facts.problems) != facts.accepted


def test_the_profile_any_adds_sdr_but_no_false_hdr(probed):
    refused = [
        name
        for name, (facts, _) in probed.items()
        if not facts.accepted and not probe(facts.path, "any").accepted
    ]
    assert refused == ["awkward/8bit_tagged_pq_2x2.mp4", "awkward/dv10_av1_4k.mp4"]


def test_facts_survive_json(probed):
    for facts, _ in probed.values():
        assert ClipFacts.from_json(json.loads(json.dumps(facts.to_json()))) == facts


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("awkward/colr_bt709_bitstream_pq.mp4", "transfer as sdr, but the decoded frames say pq"),
        ("awkward/dv10_av1_4k.mp4", "profile 10 has no compatible base layer"),
        ("awkward/8bit_tagged_pq_2x2.mp4", "tagged PQ but has 8 bits"),
        ("awkward/hevc_10bit_sdr.mp4", "no transfer tag"),
        ("awkward/pq_in_sdr_container.mp4", "a peak of 0.1 nits and primaries out of order"),
        ("awkward/vfr.mp4", "frame rate varies"),
        ("awkward/two_video_tracks.mp4", "Track 0 is used"),
        ("hdr/hdr10plus_bike.mp4", "impossible: primaries out of order"),
        ("hdr/dv84_hlg_rot_editlist.mp4", "counts 86 frames, but 77 are shown"),
    ],
)
def test_each_trap_is_named(probed, name, words):
    facts, _ = probed[name]
    assert words in " ".join(facts.problems + facts.warnings)


def test_a_sound_clip_gets_no_warning(probed):
    assert probed["hdr/pq_sky_1080p.mp4"][0].warnings == []


def test_frames_that_an_edit_list_hides_do_not_count_in_the_rate(probed):
    facts, _ = probed["hdr/dv84_hlg_rot_editlist.mp4"]
    assert facts.fps == pytest.approx(30, abs=0.1)
    assert facts.duration == pytest.approx(77 / 30, abs=0.01)
