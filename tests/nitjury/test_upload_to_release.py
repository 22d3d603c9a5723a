"""The main job, as its users do it: in a browser, on a real `nitjury serve`."""

import io
import itertools
import re
from contextlib import contextmanager

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support.clips import write_clip
from tests.support.installation import served, wait_until
from tests.support.rating import PageRater

SHORT_DESIGN = {
    "votes_per_clip": "1",
    "clips_per_session": "20",
    "training_clips": "0",
    "repeat_rate": "0",
    "trap_rate": "0",
    "quiz": "",
    "min_decision_seconds": "0",
    # A busy test machine drops frames and stalls.
    "max_dropped_frames": "1",
    "max_replays": "10",
}


def follow(element):
    """A click alone returns while the next page is still being read."""
    with element.page.expect_navigation():
        element.click()


@contextmanager
def away_from(page):
    """A page reloads itself when its work is done, which would race with the test's next step."""
    address = page.url
    page.goto("about:blank")
    yield
    page.goto(address)


def operate(page, title, fill=lambda: None):
    follow(page.get_by_role("link", name=title, exact=True))
    fill()
    follow(page.locator("#content form button[type=submit]"))
    expect(page.locator(".errorlist")).to_have_count(0)


def wait_for_jobs(page, url):
    def are_done():
        listing = page.request.get(f"{url}/admin/common/job/?state__in=queued,running,failed")
        return "<progress" not in listing.text()

    with away_from(page):
        wait_until(are_done, seconds=240)


def shorten_design(page):
    for section in page.locator("details:not([open]) > summary").element_handles():
        section.click()
    for name, value in SHORT_DESIGN.items():
        page.locator(f"[name={name}]").fill(value)
    # A browser without a screen has no eyes for this one. The gate's own tests cover it.
    page.get_by_label("Headroom test").uncheck()


def rate_to_the_end(rater):
    scores = itertools.cycle(range(5, 100, 9))
    while (screen := rater.screen()) != "end":
        if screen == "gate":
            rater.page.wait_for_selector("body:not([data-step=gate])")
            continue
        if screen == "vote":
            rater.page.get_by_role("slider").fill(str(next(scores)))
        rater.press()
    return rater.page.inner_text("#code")


@pytest.mark.browser
def test_from_upload_to_release(open_page, tmp_path, nitjury):
    clips = [tmp_path / name for name in ("pq.mp4", "hlg.mp4", "sdr.mp4")]
    for seed, clip in enumerate(clips):
        write_clip(clip, clip.stem, size=(128, 72), frames=6, fps=12, seed=seed)

    with served(tmp_path / "home") as site:
        page = open_page()
        page.goto(f"{site.url}/admin/")
        page.get_by_label("Username").fill("admin")
        page.locator("[name=password]").fill(site.password)
        follow(page.get_by_role("button", name="Log in"))

        follow(page.get_by_role("link", name="New collection"))
        page.locator("[name=name]").fill("Phones")
        follow(page.locator("[name=_continue]"))
        operate(page, "Upload clips", lambda: page.locator("[name=clips]").set_input_files(clips))
        wait_for_jobs(page, site.url)
        expect(page.get_by_role("region", name="Sources")).to_contain_text(re.compile("sdr.*SDR"))
        operate(page, "Make ladder")
        wait_for_jobs(page, site.url)

        page.goto(f"{site.url}/admin/")
        follow(page.get_by_role("link", name="New study"))
        page.locator("[name=name]").fill("First study")
        page.locator("[name=collection]").select_option(label="Phones")
        follow(page.locator("[name=_continue]"))
        operate(page, "Edit design", lambda: shorten_design(page))
        operate(page, "Launch")
        link = re.search(r"http\S+/rate/\S+/", page.inner_text("#content"))[0]

        with away_from(page):
            turned_away = PageRater(open_page(hdr=False)).arrive(link)
            while turned_away.screen() != "gate":
                turned_away.press()
            expect(turned_away.page.locator(".gate")).to_contain_text("HDR is off")
            expect(turned_away.page.get_by_role("button", name="again")).to_be_visible()

            assert rate_to_the_end(PageRater(open_page(hdr=True)).arrive(link))

        operate(page, "Close")
        wait_for_jobs(page, site.url)
        expect(page.get_by_role("region", name="Scores")).to_contain_text("hlg/reference")
        operate(page, "Make release", lambda: page.locator("[name=name]").fill("first"))
        wait_for_jobs(page, site.url)

    (release,) = (tmp_path / "home" / "releases").glob("first*")
    released = pd.read_csv(release / "stimuli.csv", index_col="stimulus")
    again = pd.read_csv(io.StringIO(nitjury("mos", release / "ratings.csv").stdout), index_col=0)
    assert set(released["content"]) == {"pq", "hlg"}
    assert again["score"].to_dict() == pytest.approx(released["score"].to_dict())
