import os
import select
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.core import limits
from ingest.core.examine import examine
from ingest.core.facts import ContentLight
from ingest.core.probe import probe
from tests.support.clips import P3_1000_NITS, ffmpeg, write_clip


def problem(path, profile="hdr"):
    facts = probe(path, profile)
    assert not facts.accepted
    return " ".join(facts.problems)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"hello " * 100, "not a video"),
        (b"\x89PNG\r\n\x1a\n" * 9, "not a video"),
    ],
)
def test_what_is_not_video_is_refused(tmp_path, content, words):
    (tmp_path / "a.mp4").write_bytes(content)
    assert words in problem(tmp_path / "a.mp4")


def test_what_is_not_a_file_is_refused_without_waiting_on_it(tmp_path):
    os.mkfifo(tmp_path / "pipe.mp4")
    for name in ("pipe.mp4", "absent.mp4", "."):
        assert "no such file" in problem(tmp_path / name)


def test_audio_alone_is_refused(tmp_path):
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.1", tmp_path / "a.mp4")
    assert "audio but no video" in problem(tmp_path / "a.mp4")


def test_an_audio_track_with_no_decoder_does_no_harm(tmp_path):
    path, video = tmp_path / "spatial.mp4", write_clip(tmp_path / "a.mp4")
    ffmpeg("-i", video, "-f", "lavfi", "-i", "sine=d=0.3", "-c:v", "copy", path)
    path.write_bytes(path.read_bytes().replace(b"mp4a", b"apac").replace(b"esds", b"dapa"))
    facts = examine(path, describe=False).facts
    assert facts.accepted and len(facts.audio) == 1 and facts.audio != ["aac"]


@pytest.mark.parametrize("kept", [0.3, 0.6, 0.9, 0.98])
@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})]
)
def test_a_truncated_clip_is_refused(tmp_path, name, options, kept):
    path = write_clip(tmp_path / name, frames=90, crf=4, options=options)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    assert "cut short" in problem(path)


def test_damage_inside_a_clip_is_found_by_decoding(tmp_path):
    path = write_clip(tmp_path / "a.mp4", frames=90, crf=4)
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 3000] = bytes(3000)
    path.write_bytes(data)
    found = examine(path, describe=False)
    assert "damaged" in found.facts.problems[0] and not found.fingerprint


def test_a_clip_that_turns_from_hdr_to_sdr_is_refused(tmp_path):
    later = [1 + index / 30 for index in range(10)]
    parts = (
        write_clip(tmp_path / "a.ts"),
        write_clip(tmp_path / "b.ts", tags=(1, 1, 1), times=later),
    )
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    ffmpeg("-i", tmp_path / "both.ts", "-c", "copy", tmp_path / "both.mp4")
    assert "changes part-way" in examine(tmp_path / "both.mp4", describe=False).facts.problems[0]


@pytest.fixture(scope="module", params=["a.mp4", "a.mkv"])
def sound(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / request.param
    return write_clip(path, size=(32, 32), frames=4, mastering=P3_1000_NITS, rotation=90)


@given(
    changes=st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), min_size=8, max_size=40)
)
def test_a_mangled_file_never_raises(sound, changes):
    data = bytearray(sound.read_bytes())
    for place, value in changes:
        data[int(place * len(data))] = value
    sound.with_stem("mangled").write_bytes(data)
    facts = examine(sound.with_stem("mangled"), describe=False).facts
    assert facts.accepted != bool(facts.problems)


@pytest.mark.parametrize("name", ["a.mp4", "a.m3u8", "a.ffconcat"])
def test_a_playlist_opens_no_other_file_and_no_connection(tmp_path, name):
    write_clip(tmp_path / "private.ts")
    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/private.ts"
        for script in (hls, "ffconcat version 1.0\nfile {}\n"):
            for target in ("private.ts", url):
                (tmp_path / name).write_text(script.format(target))
                assert "playlist" in problem(tmp_path / name)
        assert select.select([listener], [], [], 0)[0] == []


@pytest.mark.parametrize("name", ["-y.mp4", "concat:a|b.mp4", "pipe:0", 'it\'s "%03d" ü.mp4'])
def test_odd_names_are_only_names(tmp_path, monkeypatch, name):
    write_clip(tmp_path / "plain.mp4").rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert probe(name).accepted


@pytest.mark.parametrize(
    ("tags", "words"),
    [
        ((9, 1, 9), "BT.2020 colours but an SDR transfer (bt709)"),
        ((9, 14, 9), "BT.2020 colours but an SDR transfer (bt2020-10)"),
        ((1, 16, 1), "primaries are bt709"),
        ((9, 16, 14), "matrix is ictcp"),
    ],
)
def test_ten_bits_do_not_make_a_clip_hdr(tmp_path, tags, words):
    assert words in problem(write_clip(tmp_path / "a.mp4", tags=tags))


def test_dolby_vision_profile_5_is_refused_under_any_profile(shared_data, tmp_path):
    data = bytearray((shared_data / "clips/awkward/hlg_bt2111_colorbars.mp4").read_bytes())
    record = data.index(b"dvvC") + 4
    data[record + 2], data[record + 4] = 5 << 1, 0
    (tmp_path / "a.mp4").write_bytes(data)
    assert "profile 5 has no compatible base layer" in problem(tmp_path / "a.mp4", "any")


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("MAX_FILE_BYTES", 99),
        ("MAX_SIDE", 127),
        ("MAX_PIXELS", 9000),
        ("MAX_SECONDS", 0.2),
        ("MAX_FRAMES", 9),
    ],
)
def test_each_size_limit_refuses(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    assert "over the limit" in problem(write_clip(tmp_path / "a.mp4"))


def test_a_picture_wider_than_8k_is_refused(tmp_path):
    assert "8200x16" in problem(write_clip(tmp_path / "a.mp4", "sdr", size=(8200, 16), frames=1))


def test_a_maxcll_of_zero_is_kept_and_an_impossible_one_flagged(tmp_path):
    zero = probe(write_clip(tmp_path / "a.mp4", mastering=P3_1000_NITS, max_cll="0,0"))
    assert zero.content_light == ContentLight(0, 0)
    assert (zero.mastering_display.red_x, zero.mastering_display.max_luminance) == (0.68, 1000)
    assert "impossible" not in " ".join(zero.warnings)
    wrong = probe(write_clip(tmp_path / "b.mp4", max_cll="100,400"))
    assert wrong.accepted and "MaxFALL above MaxCLL" in " ".join(wrong.warnings)
