import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.refusal import Refusal
from ingest.core.facts import ClipFacts
from transcode.core.ladders import BUILT_IN, Ladder, Rung, load_ladder
from transcode.core.rate import MAX_ATTEMPTS, RateSearch
from transcode.core.recipes import ladder_outputs


def web(width, height):
    facts = ClipFacts(width=width, height=height, transfer="hlg")
    return {output.name: output for output in ladder_outputs(facts, BUILT_IN["web"])}


def test_a_portrait_source_gets_the_published_rungs_by_its_short_side():
    assert {name: output.size for name, output in web(2160, 3840).items()} == {
        "reference": (2160, 3840),
        "360p_200k": (360, 640),
        "720p_500k": (720, 1280),
        "720p_2000k": (720, 1280),
        "1080p_500k": (1080, 1920),
        "1080p_1000k": (1080, 1920),
        "1080p_3000k": (1080, 1920),
    }


def test_a_smaller_source_keeps_each_bitrate_once_at_its_own_size():
    assert {name: output.rung for name, output in web(1280, 720).items()} == {
        "reference": "",
        "360p_200k": "360p_200k",
        "720p_500k": "720p_500k",
        "720p_2000k": "720p_2000k",
        "720p_1000k": "1080p_1000k",
        "720p_3000k": "1080p_3000k",
    }


@given(st.integers(16, 4096), st.integers(16, 4096))
def test_sizes_are_even_never_larger_and_of_the_same_shape(width, height):
    for output in web(width, height).values():
        across, down = output.size
        assert across % 2 == down % 2 == 0
        assert across <= width and down <= height
        assert abs(across * height - down * width) <= 2 * max(width, height)


@pytest.mark.parametrize(
    "text",
    [
        'codec = "hevc"\nrungs = ["360p_200k", "720p 900 kbps"]',
        '\ufeffCodec = "H265"\r\n[[Rungs]]\r\nshort_side = 360\r\nKBPS = 200\r\n'
        "[[Rungs]]\r\nshort_side = 720\r\nkbps = 900",
    ],
)
def test_a_toml_ladder_may_be_written_either_way(tmp_path, text):
    (tmp_path / "own.toml").write_text(text)
    rungs = Rung(360, 200), Rung(720, 900)
    assert load_ladder(tmp_path / "own.toml") == Ladder("own", "hevc", rungs)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rungs = [", "not TOML"),
        ("", "no 'rungs'"),
        ("rungs = []", "0 rungs"),
        ("rungs = 3", "not a list"),
        ('rungs = ["big"]', "not a rung"),
        ('rungs = ["361p_200k"]', "even number"),
        ('rungs = ["720p_2000000k"]', "kbit/s"),
        ("rungs = [{short_side = 720, kbps = true}]", "kbit/s"),
        ("rungs = [{height = 720, kbps = 100}]", "unknown key 'height'"),
        ('codec = "h264"\nrungs = ["360p_200k"]', "av1, hevc or vp9"),
    ],
)
def test_a_faulty_ladder_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(Refusal, match=cause):
        load_ladder(tmp_path / "own.toml")


def searched(encoder):
    search = RateSearch(1000)
    while not (search.attempts and search.is_over):
        asked = search.next_request()
        search.attempts.append((asked, encoder(asked)))
    return [achieved for _, achieved in search.attempts]


@given(st.floats(0.5, 1.8), st.floats(0.7, 1.3))
def test_the_search_brings_a_biased_encoder_within_a_tenth(share, power):
    achieved = searched(lambda asked: 1000 * share * (asked / 1000) ** power)
    assert achieved[-1] == pytest.approx(1000, rel=0.1)


def test_the_search_soon_gives_up_on_content_that_cannot_use_the_rate():
    assert len(searched(lambda asked: 80)) == 2 < MAX_ATTEMPTS
