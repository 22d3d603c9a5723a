import json
import shutil
from fractions import Fraction

import av
import numpy as np
import pytest

from ingest.core.facts import ContentLight
from ingest.core.probe import probe
from tests.support.clips import P3_1000_NITS, write_clip
from tests.transcode.reading import decoded, plane, side_data, times
from transcode.core import mp4
from transcode.core.outputs import CODECS

HDR10_DATA = {"MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL"}
RAW_FORMATS = {"av1": "obu", "hevc": "hevc"}


@pytest.fixture
def ladder(nitjury, tmp_path):
    """Make a ladder of the given rungs, and give its files by name."""

    def make(clip, *options, codec="av1", rungs=("64p_100k",)):
        (tmp_path / "own.toml").write_text(f"codec = {codec!r}\nrungs = {list(rungs)}")
        out = tmp_path / "out"
        result = nitjury("ladder", clip, "--out", out, "--ladder", tmp_path / "own.toml", *options)
        assert result.exit_code == 0, result.stderr
        return {path.stem: path for path in out.iterdir()}

    return make


def bitstream_alone(path, codec):
    raw = path.with_suffix(f".{RAW_FORMATS[codec]}")
    with av.open(path) as source, av.open(raw, "w", RAW_FORMATS[codec]) as target:
        stream = target.add_stream_from_template(source.streams.video[0], opaque=True)
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    return decoded(raw)[0]


@pytest.mark.parametrize(("name", "tag"), [("web", "av01"), ("beyond8bits", "hvc1")])
def test_a_built_in_ladder_names_each_file_by_its_real_size(nitjury, tmp_path, name, tag):
    clip = write_clip(tmp_path / "clip.mp4", frames=3)
    result = nitjury("ladder", clip, "--out", tmp_path / "out", "--ladder", name, "--json")
    names = {"reference", *(f"72p_{kbps}k" for kbps in (200, 500, 1000, 2000, 3000))}
    assert {path.name for path in (tmp_path / "out").iterdir()} == {f"{n}.mp4" for n in names}
    reports = [json.loads(line) for line in result.stdout.splitlines()]
    assert [report["codec_string"][:4] for report in reports] == [tag] * 6
    assert "It is short" in result.stderr


@pytest.mark.parametrize("codec", CODECS)
def test_every_output_has_the_mastering_data_in_container_and_bitstream(ladder, tmp_path, codec):
    clip = write_clip(tmp_path / "clip.mp4", frames=3, mastering=P3_1000_NITS, max_cll="900,300")
    outputs = ladder(clip, codec=codec, rungs=["64p_100k", "72p_200k"])
    assert len(outputs) == 3
    for path in outputs.values():
        boxes = mp4.sample_entry(path)[1]
        assert boxes[b"mdcv"].hex() == "33c286c41d4c0bb884d03e803d1340420098968000000032"
        assert boxes[b"clli"].hex() == "0384012c"
        assert boxes[b"colr"] == b"nclx\0\x09\0\x10\0\x09\0"
        assert side_data(decoded(path)[0]) >= HDR10_DATA
        if codec in RAW_FORMATS:  # VP9's bitstream has no place for them.
            frame = bitstream_alone(path, codec)
            assert side_data(frame) >= HDR10_DATA
            assert (frame.color_primaries, frame.color_trc, frame.colorspace) == (9, 16, 9)


@pytest.mark.parametrize("codec", CODECS)
def test_a_content_light_level_of_zero_is_kept(ladder, tmp_path, codec):
    clip = write_clip(tmp_path / "clip.mp4", frames=3, mastering=P3_1000_NITS, max_cll="0,0")
    assert probe(ladder(clip, codec=codec)["64p_100k"]).content_light == ContentLight(0, 0)


def test_primaries_out_of_order_are_put_in_order(ladder, tmp_path):
    shuffled = "G(34000,16000)B(13250,34500)R(7500,3000)WP(15635,16450)L(10000000,50)"
    clip = write_clip(tmp_path / "clip.mp4", frames=3, mastering=shuffled)
    display = probe(ladder(clip)["reference"]).mastering_display
    assert np.allclose(display.primaries, [(0.68, 0.32), (0.265, 0.69), (0.15, 0.06)], atol=1e-4)


def test_an_impossible_peak_is_left_out(ladder, tmp_path):
    tenth_of_a_nit = P3_1000_NITS.replace("10000000", "1000")
    clip = write_clip(tmp_path / "clip.mp4", frames=3, mastering=tenth_of_a_nit, max_cll="900,300")
    facts = probe(ladder(clip)["reference"])
    assert (facts.mastering_display, facts.content_light) == (None, ContentLight(900, 300))


def test_hlg_is_converted_to_pq_and_not_only_tagged_so(ladder, tmp_path):
    # 75% blue. BT.2100 at 1,000 nits gives these PQ codes.
    clip = write_clip(tmp_path / "clip.mp4", "hlg", frames=3, planes=(103, 848, 485), crf=0)
    frame = decoded(ladder(clip)["reference"])[0]
    assert frame.color_trc == 16
    assert [plane(frame, index).mean() for index in range(3)] == pytest.approx(
        [91, 746, 493], abs=1
    )


@pytest.mark.parametrize("codec", CODECS)
def test_an_uneven_frame_rate_is_kept_exactly(ladder, tmp_path, codec):
    steps = np.random.default_rng(0).choice([1500, 1518, 1517, 3000], 20)
    uneven = [Fraction(int(tick), 90_000) for tick in np.cumsum([0, *steps])]
    clip = write_clip(tmp_path / "clip.mp4", times=uneven, fps=60)
    for path in ladder(clip, codec=codec).values():
        assert times(path) == uneven


def test_of_two_frames_with_one_time_only_one_is_kept(ladder, tmp_path):
    even = write_clip(tmp_path / "even.mp4", frames=5, codec="libsvtav1")
    with av.open(even) as source, av.open(tmp_path / "clip.mkv", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0], opaque=True)
        for packet, place in zip(source.demux(), [0, 1, 1, 2, 3], strict=False):
            packet.stream, packet.time_base = stream, Fraction(1, 25)
            packet.pts, packet.dts, packet.duration = place, place, 1
            target.mux(packet)
    assert times(ladder(tmp_path / "clip.mkv")["reference"]) == [Fraction(n, 25) for n in range(4)]


def test_a_rotated_clip_is_turned_once_and_sized_by_its_short_side(ladder, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", frames=3, rotation=-90)
    outputs = ladder(clip)
    upright, rung = decoded(outputs["reference"])[0], decoded(outputs["64p_100k"])[0]
    assert (rung.width, rung.height, rung.rotation, upright.rotation) == (64, 114, 0, 0)
    assert np.abs(plane(upright) - np.rot90(plane(decoded(clip)[0]), -1)).mean() < 3


def test_full_range_becomes_limited_range(ladder, tmp_path):
    white = (1023, 512, 512)
    clip = write_clip(tmp_path / "clip.mp4", frames=3, planes=white, full_range=True, crf=0)
    frame = decoded(ladder(clip)["reference"])[0]
    assert (frame.color_range, plane(frame).mean()) == (1, pytest.approx(940, abs=1))


@pytest.mark.parametrize("codec", CODECS)
def test_an_output_starts_fast_and_tells_of_no_place_device_or_setting(ladder, tmp_path, codec):
    tags = {"location": "+48.8577+002.2950/", "title": "Pixel 9 Pro"}
    clip = write_clip(tmp_path / "clip.mp4", frames=3, metadata=tags)
    assert probe(clip).location_tag
    data = ladder(clip, codec=codec)["64p_100k"].read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    assert not any(text in data for text in (b"loci", b"48.85", b"Pixel", b"bitrate=", b"hev1"))


def test_a_track_of_audio_that_cannot_be_decoded_does_no_harm(ladder, shared_data, tmp_path):
    data = (shared_data / "clips/awkward/iphone14pro_dv84_hlg_rot_gps.mov").read_bytes()
    spatial = tmp_path / "spatial.mov"
    spatial.write_bytes(data.replace(b"mp4a", b"apac").replace(b"esds", b"dapa"))
    assert "aac" not in probe(spatial).audio
    facts = probe(ladder(spatial, "--seconds", 0.03)["64p_100k"])
    assert (facts.accepted, facts.audio) == (True, [])


def test_a_ladder_keeps_ten_seconds_from_the_start_given(ladder, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", frames=30, fps=2)
    frames = decoded(ladder(clip, "--start", 3)["reference"])
    assert [frame.time for frame in frames] == [index / 2 for index in range(20)]
    errors = [np.abs(plane(frames[0]) - plane(one)).mean() for one in decoded(clip)]
    assert np.argmin(errors) == 6


@pytest.mark.parametrize("codec", CODECS)
def test_a_real_clip_of_five_seconds_is_within_a_tenth_of_each_bitrate(ladder, small_real, codec):
    outputs = ladder(small_real, codec=codec, rungs=["90p_30k", "90p_120k"])
    for name, kbps in [("90p_30k", 30), ("90p_120k", 120)]:
        with av.open(outputs[name]) as container:
            achieved = sum(packet.size for packet in container.demux()) / 125 / 5
        assert achieved == pytest.approx(kbps, rel=0.1)


@pytest.mark.parametrize(("frames", "cause"), [(10, "could not use more"), (4, "too short")])
def test_a_rung_that_misses_its_bitrate_gets_a_warning(nitjury, tmp_path, frames, cause):
    clip = write_clip(tmp_path / "clip.mp4", frames=frames, fps=2, planes=(300, 512, 512))
    result = nitjury("ladder", clip, "--out", tmp_path / "out")
    assert result.exit_code == 0
    assert "72p_3000k.mp4: It has" in result.stderr
    assert cause in result.stderr


def test_odd_file_names_work(nitjury, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = """-i it's a "clip": 100%d é.mp4"""
    write_clip(tmp_path / name, frames=3)
    for codec in CODECS:
        out = f"-o: '%d\"/-{codec}.mp4"
        result = nitjury("convert", "--to=pq", f"--codec={codec}", f"--out={out}", "--", name)
        assert result.exit_code == 0, result.stderr
        assert len(decoded(tmp_path / out)) == 3


@pytest.mark.parametrize(
    ("clip", "options", "cause"),
    [
        ({"transfer": "sdr"}, [], "is SDR"),
        ({"tags": (9, 1, 9)}, [], "an SDR transfer"),
        ({"tags": (9, 1, 9)}, ["--profile", "any"], "bt2020 primaries"),
        ({}, ["--start", 60], "no frame in the window"),
        ({}, ["--seconds", "nan"], "not a number"),
        ({}, ["--ladder", "webb"], "no ladder"),
        ({"transfer": "sdr", "size": (8, 8)}, ["--profile", "any"], "16 pixels or more"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(nitjury, tmp_path, clip, options, cause):
    path = write_clip(tmp_path / "clip.mp4", frames=3, **clip)
    result = nitjury("ladder", path, "--out", tmp_path / "out", *options)
    assert result.exit_code != 0
    assert len(result.stderr.splitlines()) == 1
    assert cause in result.stderr
    assert not list(tmp_path.glob("out/*"))


def test_the_source_is_never_overwritten(nitjury, tmp_path):
    clip = write_clip(tmp_path / "reference.mp4", frames=3)
    before = shutil.copy(clip, tmp_path / "before")
    assert "is the source" in nitjury("ladder", clip, "--out", tmp_path).stderr
    assert "is the source" in nitjury("convert", clip, "--to", "sdr", "--out", clip).stderr
    assert clip.read_bytes() == before.read_bytes()
