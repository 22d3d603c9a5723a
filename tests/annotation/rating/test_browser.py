"""The rater's page in Chromium.

A busy machine does drop frames, so these studies allow no replays unless a test is about them.
"""

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from playwright.sync_api import expect

from annotation import sessions, tokens
from annotation.models import ClipReport, Role, Vote
from tests.support.browser import assert_accessible, drop_once
from tests.support.rating import PageRater, bare_study, good_answer, playable_collection

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]

SMALL_SCREEN = {"viewport": {"width": 640, "height": 400}}
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
QUIZ = [{"text": "<i>What</i> do you judge?", "options": ["Sound", "Picture"], "answer": "Picture"}]
QUESTIONS = [{"text": "Your room?", "options": ["Dark", "Bright"]}, {"text": "Anything else?"}]

# Notes each showing: where its videos lie and what could be done to them.
WATCH_SHOWINGS = """
window.showings = [];
addEventListener("playing", ({ target: video }) => video.closest("#screen") && showings.push({
  left: video.getBoundingClientRect().left,
  beside: document.querySelectorAll("#screen video").length,
  whole: video.src.startsWith("blob:"),
  fullscreen: Boolean(document.fullscreenElement),
  controls: video.controls || Boolean(document.querySelector("[name=score]")),
}), true);
"""
# Does something to the page as the next clip starts.
ONCE_PLAYING = (
    "document.addEventListener('playing', ({target: video}) => { %s }, {capture: true, once: true})"
)
HIDE_TAB = """
for (const value of [true, false]) {
  Object.defineProperty(document, "hidden", { value, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture
def start(researcher, live_server, open_page):
    def start(preset="acr", *, device=SMALL_SCREEN, hdr=True, script="", replays=0, **design):
        study = bare_study(researcher, preset, screening={"max_replays": replays}, **design)
        page = open_page(hdr=hdr, **device)
        page.add_init_script(WATCH_SHOWINGS + script)
        return PageRater(page).arrive(f"{live_server.url}/rate/{study.public_id}/")

    return start


@pytest.mark.parametrize(
    ("preset", "design", "clips", "beside"),
    [
        ("quality", {}, 1, 1),
        ("acr-hr", {"clips_per_session": 4}, 1, 1),
        ("dcr", {}, 2, 1),
        ("ccr", {}, 2, 1),
        ("pair", {"ties": True}, 2, 1),
        ("pair", {"side_by_side": True}, 2, 2),
    ],
)
def test_each_protocol_runs_from_the_link_to_the_code(start, preset, design, clips, beside):
    rater = start(preset, **design).go_to("vote")
    answers = []
    while rater.screen() == "vote":
        answers.append(good_answer(rater.session))
        rater.vote(answers[-1])

    session = rater.session
    assert rater.finish() == session.code != ""
    votes = session.votes.order_by("trial__position")
    assert [session.study.design.score(v.score, v.trial.other_first) for v in votes] == answers
    assert {v.playback["frames"] + v.playback["dropped"] for v in votes} == {4 * clips}
    showings = rater.page.evaluate("showings")
    assert len(showings) >= clips * len(answers)
    assert len({showing.pop("left") for showing in showings}) == beside
    wanted = {"beside": beside, "whole": True, "fullscreen": True, "controls": False}
    assert all(showing == wanted for showing in showings)


def test_on_a_phone_every_screen_is_accessible_and_a_reload_resumes_it(start):
    rater = start("quality", device=PHONE, quiz=QUIZ, questionnaire=QUESTIONS, training_clips=1)
    for screen in ("consent", "instructions", "trial", "vote", "notice", "questionnaire", "end"):
        assert_accessible(rater.go_to(screen).page)
        if screen == "instructions":
            expect(rater.page.get_by_text("<i>What</i> do you judge?")).to_be_visible()
        position = rater.session.position
        rater.page.reload()
        assert rater.screen() == ("trial" if screen in ("vote", "notice") else screen)
        assert rater.session.position == position
    assert rater.finish() == rater.session.code
    assert [vote.role for vote in Vote.objects.order_by("pk")] == ["training", "test", "test"]


BLOCK_STORAGE = """
const blocked = { get() { throw new DOMException("Blocked", "SecurityError"); } };
Object.defineProperties(window, {localStorage: blocked, sessionStorage: blocked, caches: blocked});
Object.defineProperty(document, "cookie", blocked);"""


@pytest.mark.parametrize(
    ("preset", "keys", "score"),
    [("acr", ["2", "ArrowRight"], 3), ("quality", ["End", "ArrowLeft"], 99)],
)
def test_a_session_needs_no_mouse_no_cookies_and_no_storage(start, preset, keys, score):
    rater = start(preset, script=BLOCK_STORAGE, clips_per_session=1)
    rater.page.context.clear_cookies()
    rater.page.reload()

    def press(screen, *keys):
        while rater.screen() == "gate":
            rater.page.wait_for_selector("body:not([data-step=gate])")
        assert rater.screen() == screen
        for key in keys:
            rater.page.keyboard.press(key)

    press("consent", "Tab", "Enter")
    press("instructions", "Tab", "Enter")
    press("trial", "Enter")
    press("vote", "Enter")  # Nothing is chosen yet, so this sends nothing.
    press("vote", *keys, "Enter")
    press("end")
    assert Vote.objects.get().score == score
    assert rater.page.context.cookies() == []


def test_a_trap_and_a_repeat_play_like_any_clip(start):
    rater = start(trap_rate=0.5, repeat_rate=0.5)
    rater.finish()
    frames = {v.role: v.playback["frames"] + v.playback["dropped"] for v in Vote.objects.all()}
    assert frames == {Role.TEST: 4, Role.REPEAT: 4, Role.TRAP: 72}


def test_an_sdr_display_is_turned_away_with_advice(start):
    rater = start(hdr=False).go_to("gate")
    rater.page.get_by_role("button", name="I cannot fix this").click()
    expect(rater.page.get_by_role("heading", name="This device cannot be used")).to_be_visible()
    expect(rater.page.locator(".gate")).to_contain_text("HDR")
    assert (rater.session.state, rater.session.trial_count) == ("screened_out", 0)


def test_no_clip_plays_while_hdr_is_off(start):
    switch = "const real = matchMedia; matchMedia = (query) => real(window.sdr ? 'print' : query);"
    rater = start(script=switch).go_to("vote")
    rater.page.evaluate("window.sdr = true; showings.length = 0")
    rater.vote()
    for _ in range(2):
        assert rater.screen() == "notice"
        expect(rater.page.get_by_role("heading", name="HDR is no longer on")).to_be_visible()
        assert rater.page.evaluate("showings") == []
        rater.press()
    rater.screen()
    rater.page.evaluate("window.sdr = false")
    assert rater.finish()
    assert not Vote.objects.filter(fault="display").exists()


def test_a_vote_outlasts_a_network_drop_and_a_lost_reply(start):
    rater = start().go_to("vote")
    page = rater.page
    page.context.set_offline(True)
    rater.vote(4)
    expect(page.get_by_text("The connection was lost")).to_be_visible()
    lost = drop_once(page, "**/votes", after_sending=True)
    page.context.set_offline(False)
    assert rater.screen() == "vote"
    expect(page.get_by_text("The connection was lost")).to_be_hidden()
    assert lost and [vote.score for vote in Vote.objects.all()] == [4]


# The loop keeps the clip from ending before the browser has got round to it.
LEAVE_FULL_SCREEN = "video.loop = true; document.exitFullscreen().then(() => video.loop = false)"
DROP_FRAMES = "video.getVideoPlaybackQuality = () => ({totalVideoFrames: 4, droppedVideoFrames: 1})"


@pytest.mark.parametrize(
    ("mishap", "fault"),
    [
        (HIDE_TAB, "hidden"),
        (LEAVE_FULL_SCREEN, "hidden"),
        ("video.pause()", "stalled"),
        (DROP_FRAMES, "dropped_frames"),
    ],
    ids=["hidden", "left full screen", "paused", "dropped"],
)
def test_a_spoilt_showing_is_replayed_and_then_not_used(start, researcher, mishap, fault):
    collection = playable_collection(researcher, sources=1, frames=12)
    rater = start(replays=1, clips_per_session=1, collection=collection).go_to("trial")
    for screen in ("notice", "vote"):
        rater.page.evaluate(ONCE_PLAYING % mishap)
        rater.press()
        assert rater.screen() == screen
    rater.finish()
    vote = Vote.objects.get()
    # A busy machine may add a stall, which outranks dropped frames.
    faults = {fault, "stalled"} if fault == "dropped_frames" else {fault}
    assert {vote.fault, *vote.playback["replays"]} <= faults
    assert len(vote.playback["replays"]) == 1


def test_a_clip_that_will_not_play_can_be_reported_and_skipped(start):
    rater = start().go_to("trial")
    broken = default_storage.save("broken.mp4", ContentFile(b"no video"))
    rater.session.trials.filter(position=1).update(clips=[{"file": broken, "seconds": 0.4}])
    rater.go_to("vote")
    assert_accessible(rater.page)
    rater.vote()
    expect(rater.page.get_by_role("heading", name="This clip did not play")).to_be_visible()
    rater.page.get_by_role("button", name="Report this clip").click()
    assert_accessible(rater.page)
    rater.page.get_by_label("It does not play").check()
    rater.page.get_by_role("button", name="Send the report").click()
    expect(rater.page.locator("#code")).to_be_visible()
    assert (ClipReport.objects.get().reason, Vote.objects.count()) == ("broken", 1)


@pytest.mark.parametrize(
    ("clip", "ratio", "native_size", "rendered"),
    [
        ((640, 360), 1, False, (960, 540)),
        ((360, 640), 1, False, (304, 540)),
        ((640, 360), 2, False, (1920, 1080)),
        ((640, 360), 2, True, (640, 360)),
    ],
)
def test_the_rendered_size_is_right(start, researcher, clip, ratio, native_size, rendered):
    rater = start(
        collection=playable_collection(researcher, sources=1, width=clip[0], height=clip[1]),
        device={"viewport": {"width": 960, "height": 540}, "device_scale_factor": ratio},
        native_size=native_size,
        clips_per_session=1,
    )
    rater.finish()
    playback = Vote.objects.get().playback
    assert (playback["width"], playback["height"]) == rendered


def test_staff_preview_an_hdr_study_on_an_sdr_display(researcher, live_server, open_page):
    study = bare_study(researcher, clips_per_session=1, screening={"max_replays": 0})
    page = open_page(hdr=False, **SMALL_SCREEN)
    page.goto(live_server.url + tokens.session_path(sessions.start_preview(study)))
    PageRater(page).go_to("end")
    expect(page.get_by_role("heading", name="End of the preview")).to_be_visible()
    assert not Vote.objects.exists()
