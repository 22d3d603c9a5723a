import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.core.gate.advice import REASONS, TURN_HDR_ON, problem
from annotation.core.gate.device import display_faults, read_device
from annotation.core.gate.requirements import Requirements
from annotation.core.gate.run import Progress, Run
from annotation.core.gate.steps import Bandwidth, Decoding, Headroom, ViewingDistance, steps_for
from common.refusal import Refusal
from tests.support.gate import HDR_DISPLAY, SDR_DISPLAY

MAC = "(Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 Version/18.0 Safari/605.1.15"
CHROME = "AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"


def device(**changes):
    return read_device({**HDR_DISPLAY, **changes})


def verdict(step, answers):
    results = []
    for answer in answers:
        results.append(step.measure(answer, "seed", device()))
        if (faults := step.faults(results)) is not None:
            return faults
    return None


@pytest.mark.parametrize(
    ("agent", "touch", "system", "browser", "advised"),
    [
        (f"(Windows NT 10.0; Win64; x64) {CHROME} Edg/140.0", False, "windows", "edge", "Use HDR"),
        ("(Windows NT 10.0; rv:140.0) Firefox/140.0", False, "windows", "firefox", "or Edge"),
        (MAC, False, "macos", "safari", "High Dynamic Range"),
        (MAC, True, "ios", "safari", "iPad"),
        ("(iPhone; like Mac OS X) CriOS/140.0 Safari/604.1", True, "ios", "chrome", "Low Power"),
        (f"(Linux; Android 10; K) {CHROME}", True, "android", "chrome", "Battery Saver"),
        (f"(X11; CrOS x86_64 14541.0.0) {CHROME}", True, "chromeos", "chrome", "Chromebooks"),
        (f"(X11; Linux x86_64) {CHROME}", False, "linux", "chrome", "Wayland"),
        ("", False, "other", "other", "turn on HDR"),
    ],
)
def test_advice_fits_the_system_and_browser(agent, touch, system, browser, advised):
    found = device(user_agent=agent, touch=touch)
    assert (found.system, found.browser) == (system, browser)
    assert advised in " ".join(problem("no_hdr", found, Requirements()).steps)
    assert system in TURN_HDR_ON
    assert all(problem(code, found, Requirements()).steps for code in REASONS)


def test_either_media_query_will_do_and_an_sdr_study_needs_neither():
    firefox = device(dynamic_range=False, video_dynamic_range=True)
    assert display_faults(firefox, Requirements()) == []
    assert display_faults(read_device(SDR_DISPLAY), Requirements()) == ["no_hdr"]
    assert display_faults(read_device(SDR_DISPLAY), Requirements(hdr=False)) == []


@pytest.mark.parametrize(
    ("width", "height", "ratio", "fits"),
    [
        (1920, 1080, 1, True),
        (1097, 617, 1.75, True),
        (411, 914, 2.625, True),
        (1366, 768, 1, False),
        (1440, 1080, 1, False),
    ],
)
def test_the_screen_is_measured_in_its_own_pixels_either_way_up(width, height, ratio, fits):
    needs = Requirements(min_screen_short=1080, min_screen_long=1920)
    faults = display_faults(device(width=width, height=height, pixel_ratio=ratio), needs)
    assert faults == ([] if fits else ["small_screen"])


@pytest.mark.parametrize(
    ("decoded", "presented", "plays"),
    [(24, 24, True), (24, 3, True), (24, 0, False), (1, 1, False)],
)
def test_decoding_needs_frames_that_were_shown(decoded, presented, plays):
    faults = verdict(Decoding("hevc"), [{"decoded": decoded, "presented": presented}])
    assert faults == ([] if plays else ["no_hevc"])


def test_a_codec_without_a_test_clip_turns_nobody_away():
    assert steps_for(Requirements(hdr=False, codecs=("h264", "vp9"))) == [Decoding("vp9")]
    assert steps_for(Requirements(codecs=("h264",))) == [Decoding("av1"), Headroom("av1")]


def test_bandwidth_is_the_best_of_three():
    slow, fast = ({"bytes": 1_250_000, "seconds": seconds} for seconds in (2.1, 2))
    assert verdict(Bandwidth(5), [slow, slow, fast]) == []
    assert verdict(Bandwidth(5), [slow] * 3) == ["slow_connection"]


def test_headroom_passes_on_five_of_six_and_no_fewer():
    step = Headroom("av1")
    for hits in itertools.product([True, False], repeat=6):
        answers = [{"choice": step.right_cell("seed") if hit else None} for hit in hits]
        assert verdict(step, answers) == ([] if sum(hits) >= 5 else ["no_headroom"])


def test_every_window_is_right_about_as_often():
    cells = [Headroom("av1").right_cell(f"secret:{turn}") for turn in range(1800)]
    assert all(150 < cells.count(cell) < 250 for cell in range(9))


@pytest.mark.parametrize(
    ("heights", "faults"),
    [
        ([3, 3.2, 9], []),
        ([1, 1, 1], ["too_close"]),
        ([7, 7, 7], ["too_far"]),
        ([None, None, 3], ["too_far"]),
        ([2, 3, 4], ["distance_unclear"]),
    ],
)
def test_viewing_distance(heights, faults):
    answers = [{"offset": away and away * 1080 * math.tan(math.radians(13.5))} for away in heights]
    assert verdict(ViewingDistance(), answers) == faults


values = st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3)
names = st.sampled_from(["decoded", "presented", "bytes", "seconds", "choice", "offset"])


@given(st.integers(0, 5), st.lists(st.dictionaries(names, values), max_size=10))
def test_any_answer_is_taken_or_refused_without_harm(skipped, answers):
    needs = Requirements(min_mbps=1, colour_vision=True, acuity=True, viewing_distance=True)
    behind = [step.key for step in steps_for(needs)[:skipped]]
    run = Run(needs, "secret", Progress(remembered={device().fingerprint: behind}))
    run.take({"turn": 0, "answer": HDR_DISPLAY})
    for answer in answers:
        before = repr(run)
        try:
            run.take({"turn": run.progress.turn, "answer": answer})
        except Refusal:
            assert repr(run) == before
        assert run.state != "passed" and set(run.progress.reasons) <= set(REASONS)
