import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from annotation.core.gate.requirements import Requirements
from annotation.gate.services import check_url, start_check
from tests.support.browser import assert_accessible, drop_once
from tests.support.gate import pass_gate, pass_gate_on_page, wait_for_round

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]

SMALL = {"viewport": {"width": 1000, "height": 720}}
PHONE = {
    "viewport": {"width": 360, "height": 740},
    "screen": {"width": 360, "height": 740},
    "device_scale_factor": 2,
    "has_touch": True,
    "user_agent": "Mozilla/5.0 (Linux; Android 10; K) Chrome/140.0.0.0 Mobile Safari/537.36",
}


@pytest.fixture
def visit(open_page, live_server):
    def open_check(*, hdr, **options):
        page = open_page(hdr=hdr, **(options or SMALL))
        page.goto(f"{live_server.url}/check")
        return page

    return open_check


def run_gate(page, check):
    """Call the component as a study's page does."""
    page.evaluate(
        """async (url) => {
          const { runGate } = await import("/static/annotation/gate/gate.js");
          document.getElementById("start").hidden = true;
          window.outcome = runGate(document.getElementById("gate"), url);
        }""",
        check_url(check),
    )


def test_an_hdr_display_passes_the_public_check_by_keyboard(visit):
    page = visit(hdr=True)
    assert_accessible(page)
    page.get_by_role("button", name="Start the check").press("Enter")
    while run := wait_for_round(page):
        cell = run.step.right_cell(run.seed)
        if run.progress.results:
            page.keyboard.press(str(cell + 1))
            continue
        assert_accessible(page)
        for key in ["Tab", *["ArrowDown"] * (cell // 3), *["ArrowRight"] * (cell % 3), "Enter"]:
            page.keyboard.press(key)
    expect(page.get_by_role("heading", name="All checks passed")).to_be_focused()
    assert page.context.cookies() == []


def test_an_sdr_phone_gets_advice_for_its_system_and_may_retry_or_leave(visit):
    page, check = visit(hdr=False, **PHONE), start_check(Requirements())
    run_gate(page, check)
    retry = page.get_by_role("button", name="Try again")
    retry.wait_for()
    # A tap's click comes later than the tap, so the first advice may still be there after it.
    with page.expect_request(lambda request: "retry" in (request.post_data or "")):
        retry.tap()
    page.get_by_text("In Android's Settings").wait_for()
    assert_accessible(page)
    page.get_by_role("button", name="I cannot fix this").tap()
    assert page.evaluate("outcome") == {"passed": False}
    check.refresh_from_db()
    assert (check.turned_away, check.reason, check.progress["turn"]) == (True, "no_hdr", 4)


def test_counted_frames_tell_which_codecs_really_play(visit):
    page, check = visit(hdr=True), start_check(Requirements(codecs=("av1", "vp9", "hevc")))
    if page.evaluate("MediaSource.isTypeSupported('video/mp4; codecs=hvc1.2.4.L93.B0')"):
        pytest.skip("This browser has an HEVC decoder.")
    run_gate(page, check)
    page.get_by_role("heading", name="The browser cannot play HEVC video").wait_for()
    check.refresh_from_db()
    assert check.reasons == ["no_hevc"]
    assert check.progress["earned"][check.fingerprint] == ["decoding:av1", "decoding:vp9"]


def window_colours(page):
    page.locator("video").evaluate(
        "(video) => new Promise((shown) => video.requestVideoFrameCallback(shown))"
    )
    shot = np.array(Image.open(io.BytesIO(page.locator(".gate-mask").screenshot())).convert("RGB"))
    centres = (np.array([3, 8, 13]) * len(shot)) // 16
    return shot[np.ix_(centres, centres)].reshape(9, 3).astype(int)


def test_the_clip_shows_through_the_right_window_alone(visit, client):
    page, check = visit(hdr=True), start_check(Requirements())
    # A screenshot cannot show brighter than white, so a dark clip stands in for the bright one.
    dark = client.get("/check/clips/moving-pq-av1.mp4").content
    page.route("**/bright-*", lambda route: route.fulfill(body=dark, content_type="video/mp4"))
    dropped = drop_once(page, "**/gate.css")
    page.reload()
    run_gate(page, check)
    while run := wait_for_round(page):
        (cell,) = np.flatnonzero(window_colours(page).max(axis=1) < 220)
        assert cell == run.step.right_cell(run.seed)
        page.click(f'[data-cell="{cell}"]')
    assert page.evaluate("outcome") == {"passed": True}
    assert dropped


def test_an_sdr_screen_that_claims_hdr_shows_nothing_to_pick(visit):
    page, check = visit(hdr=False), start_check(Requirements())
    page.evaluate("() => { window.matchMedia = () => ({ matches: true }); }")
    run_gate(page, check)
    run = wait_for_round(page)
    colours = window_colours(page)
    alike = abs(colours - colours[run.step.right_cell(run.seed)]).max(axis=1) <= 1
    assert alike.sum() >= 6, colours

    for _ in range(2):
        wait_for_round(page)
        page.get_by_role("button", name="None is brighter").click()
    page.get_by_text("2 attempts left").wait_for()


def test_the_vision_checks_work_on_a_phone_through_a_network_drop(visit):
    needs = Requirements(hdr=False, acuity=True, colour_vision=True, viewing_distance=True)
    page, check = visit(hdr=False, **PHONE), start_check(needs)
    dropped = drop_once(page, "**/gate/*/file*")
    run_gate(page, check)
    page.get_by_role("button", name="Begin").tap()
    page.get_by_role("dialog").wait_for()
    expect(page.locator(".gate").get_by_text("Begin")).to_have_count(0)
    assert_accessible(page)
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Begin").press("Enter")
    for _ in range(3):
        wait_for_round(page)
        for key in ["PageDown"] * 6 + ["Enter"]:
            page.keyboard.press(key)
    assert wait_for_round(page).step.name == "acuity"
    assert_accessible(page)
    pass_gate_on_page(page)
    assert page.evaluate("outcome") == {"passed": True}
    assert dropped


def test_a_slow_connection_fails_and_passes_once_it_is_faster(visit):
    page, check = (
        visit(hdr=True),
        start_check(Requirements(headroom=False, codecs=(), min_mbps=0.4)),
    )
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    slow = {"offline": False, "latency": 0, "downloadThroughput": 45_000, "uploadThroughput": -1}
    session.send("Network.emulateNetworkConditions", slow)
    run_gate(page, check)
    page.get_by_role("heading", name="The connection is too slow").wait_for()
    session.send("Network.emulateNetworkConditions", {**slow, "downloadThroughput": -1})
    page.get_by_role("button", name="Try again").click()
    assert page.evaluate("outcome") == {"passed": True}


@pytest.mark.parametrize("hdr", [True, False])
def test_the_recheck_sees_the_display_and_can_show_advice(visit, client, hdr):
    page, url = visit(hdr=hdr), check_url(start_check(Requirements()))
    pass_gate(client, url)
    still_hdr = page.evaluate(
        """async (url) => {
          const gate = await import("/static/annotation/gate/gate.js");
          await gate.showAdvice(document.getElementById("gate"), url);
          return gate.displayIsStillHdr();
        }""",
        url,
    )
    assert still_hdr is hdr
    assert "HDR is off" in page.inner_text("#gate h2")
