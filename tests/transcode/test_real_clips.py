"""The first frames of every reference clip, against FFmpeg's own reading of them."""

import json
import subprocess

import av
import numpy as np
import pytest
from imageio_ffmpeg import get_ffmpeg_exe

from common.refusal import Refusal
from ingest.core import decode
from ingest.core.probe import probe
from tests.support.needs import SHARED_DATA
from tests.transcode.reading import decoded, plane, times
from transcode.core.adopt import adopt
from transcode.core.excerpt import Excerpt
from transcode.core.ladders import Ladder, Rung
from transcode.core.outputs import Output
from transcode.core.recipes import ladder_outputs, transfer_of
from transcode.core.render import render

LISTING = SHARED_DATA / "clips/expected.json"
EXPECTED = json.loads(LISTING.read_text()) if LISTING.exists() else {}
REFUSED = {
    "awkward/8bit_tagged_pq_2x2.mp4": "has 8 bits",
    "awkward/dv10_av1_4k.mp4": "no compatible base layer",
}
TRANSFERS = {"smpte2084": 16, "arib-std-b67": 18}
FRAMES = 3


def ffmpeg_luma(path, size, expected):
    scale = f"scale={size[0]}:{size[1]}:out_range=limited"
    if expected["transfer"] not in TRANSFERS:
        # Players take untagged standard definition for BT.601.
        is_601 = not expected["matrix"] and min(expected["display_size"]) <= 576
        scale += ":out_color_matrix=bt709" + ":in_color_matrix=bt601" * is_601
        scale += ":in_color_matrix=bt709" * (not expected["matrix"] and not is_601)
    options = f"-map 0:v:0 -frames:v 1 -vf {scale} -pix_fmt yuv420p10le -f rawvideo -"
    command = [get_ffmpeg_exe(), "-v", "error", "-threads", "1", "-i", path, *options.split()]
    raw = subprocess.run(command, capture_output=True, check=True).stdout
    return np.frombuffer(raw, np.uint16, size[0] * size[1]).reshape(size[::-1])


@pytest.mark.parametrize("name", REFUSED)
def test_a_clip_that_cannot_be_shown_truly_is_refused(shared_data, name):
    with pytest.raises(Refusal, match=REFUSED[name]):
        Excerpt.of(shared_data / "clips" / name, profile="any")


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - REFUSED.keys()))
def test_a_real_clip_is_transcoded_upright_square_and_on_time(shared_data, tmp_path, name):
    path, expected = shared_data / "clips" / name, EXPECTED[name]
    starts = decode.timeline(path).times
    excerpt = Excerpt.of(path, 0, float(starts[FRAMES - 1]) + 0.002, "any")
    size = ladder_outputs(excerpt.facts, Ladder("", "av1", (Rung(96, 100),)))[1].size
    output = Output("small", "av1", size, transfer_of(excerpt.facts))
    [(_, clip)] = render(excerpt, [output], tmp_path)

    first = decoded(clip.path)[0]
    width, height = expected["display_size"]
    assert first.width / first.height == pytest.approx(width / height, rel=0.015)
    assert first.color_trc == TRANSFERS.get(expected["transfer"], 1)
    assert times(clip.path) == starts[:FRAMES]
    assert np.abs(plane(first) - ffmpeg_luma(path, size, expected)).mean() < 12
    with av.open(clip.path) as container:
        assert (len(container.streams), first.rotation) == (1, 0)
        assert not any("location" in key or "android" in key for key in container.metadata)

    facts = probe(clip.path, "any")
    light, display = (
        expected[key]["first_frame"] or expected[key]["stream"]
        for key in ("content_light", "mastering_display")
    )
    assert (facts.content_light and vars(facts.content_light)) == light
    if display and display["max_luminance"] > 1:
        assert facts.mastering_display.max_luminance == display["max_luminance"]
    else:
        assert facts.mastering_display is None


@pytest.mark.parametrize(
    "name", ["awkward/discard_first_keyframe.mp4", "awkward/iphone14pro_dv84_hlg_rot_gps.mov"]
)
def test_frames_that_an_edit_list_hides_stay_hidden(shared_data, tmp_path, name):
    path = shared_data / "clips" / name
    excerpt = Excerpt.of(path, profile="any")
    [(_, clip)] = render(excerpt, [Output("small", "av1", (64, 64), "sdr")], tmp_path)
    assert len(decoded(clip.path)) == EXPECTED[name]["frame_count"]


@pytest.mark.parametrize(
    ("name", "codec_string"),
    [
        ("awkward/iphone14pro_dv84_hlg_rot_gps.mov", "hvc1.2.4.L93.B0"),
        ("awkward/discard_first_keyframe.mp4", "avc1.64000A"),
        ("awkward/colr_bt709_bitstream_pq.mp4", "hvc1.2.4.L60.90"),
        ("awkward/vp9p2_10bit_untagged.webm", "vp09.02.20.10"),
        ("awkward/pq_tiny.mkv", "hvc1.2.4.L63.90"),
    ],
)
def test_an_imported_clip_keeps_its_pictures_alone(shared_data, tmp_path, name, codec_string):
    path = shared_data / "clips" / name
    clip = adopt(path, tmp_path / "clip.mp4")
    assert (clip.codec_string, clip.frames) == (codec_string, EXPECTED[name]["frame_count"])
    assert times(clip.path) == times(path)
    assert bytes(decoded(clip.path)[-1].planes[0]) == bytes(decoded(path)[-1].planes[0])
    facts = probe(clip.path, "any")
    assert (facts.audio, facts.location_tag) == ([], False)
    assert not any("container" in warning for warning in facts.warnings)


def test_the_reference_of_a_smooth_clip_is_better_than_its_top_rung(shared_data, tmp_path):
    excerpt = Excerpt.of(shared_data / "clips/hdr/staircase_av1_hdr10p.mp4", 0, 0.6)
    outputs = [Output(f"{kbps}", "av1", (640, 360), "pq", kbps) for kbps in (None, 500)]
    originals = [
        picture.resized((640, 360)).y.astype(float) for picture, _ in excerpt.pictures("pq")
    ]
    errors = {
        output.kbps: np.var(np.array([one.y for one in decode.pictures(clip.path)]) - originals)
        for output, clip in render(excerpt, outputs, tmp_path)
    }
    assert errors[None] < 0.8 * errors[500]
