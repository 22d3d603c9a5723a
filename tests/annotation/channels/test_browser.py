"""Whole studies, with a browser as the worker."""

import pytest

from annotation.channels import services
from annotation.channels.links import services as links
from studies import plan
from tests.support.channels import REWARD, TERMS, small_study
from tests.support.rating import PageRater

pytestmark = [pytest.mark.channels, pytest.mark.browser, pytest.mark.django_db(transaction=True)]
# A busy machine drops frames, and these tests are not about playback.
LENIENT = {"max_replays": 0, "min_decision_seconds": 0, "max_dropped_frames": 1}


@pytest.fixture
def study(researcher, live_server, settings, sealed):
    settings.SITE_URL = live_server.url
    return small_study(researcher, 1, screening=LENIENT)


def fill(study, market):
    """Replace whatever the browser's playback spoilt, then see recruiting end."""
    if not plan.is_complete(study):
        market.sync().work()
    assert plan.is_complete(study) and not market.sync().site.is_recruiting


def test_an_mturk_worker_rates_in_a_window_and_submits_from_the_frame(mturk, study, open_page):
    site, page = mturk.launch(study).site, open_page(hdr=True)
    frame = page.frame_locator("iframe")
    page.goto(site.page_around(site.preview()))
    frame.get_by_text("This is a preview").wait_for()

    visit = mturk.accept()
    page.goto(site.page_around(visit.url))
    with page.context.expect_page() as window:
        frame.get_by_role("button", name="Begin").click()
    PageRater(window.value).finish()
    page.bring_to_front()
    frame.get_by_role("button", name="Submit the HIT").click()
    frame.get_by_role("heading", name="Submitted").wait_for()

    assert mturk.sync().site.paid == [(visit.worker, "reward", REWARD)]
    assert site.granted == {visit.worker} and page.context.cookies() == []
    fill(study, mturk)


def test_prolific_screens_one_participant_out_and_pays_the_next(prolific, study, open_page):
    prolific.launch(study, screen_out_cents=20, fixed_screen_out=True)
    visits = []
    for hdr in (False, True):
        visits.append(prolific.accept())
        page = open_page(hdr=hdr)
        rater = PageRater(page).arrive(visits[-1].url)
        if hdr:
            rater.finish()
        else:
            rater.go_to("gate")
            page.get_by_role("button", name="I cannot fix this").click()
        page.get_by_role("link", name="Back to Prolific").click()
        page.get_by_role("heading", name="Your submissions").wait_for()
        prolific.sync()
    first, second = (visit.worker for visit in visits)
    assert prolific.site.paid == [(first, "screen-out", 20), (second, "reward", REWARD)]
    assert prolific.site.granted == {second}
    fill(study, prolific)


def test_an_invited_rater_ends_up_on_the_payment_list(study, researcher, open_page):
    channel = services.create_channel(study, "links", **TERMS, invitations_only=True)
    services.launch(channel, researcher, services.confirmation(channel))
    links.invite(channel, ["Ana"])
    link = f"{channel.link}?invitation={links.invitations(channel).get().token}"
    code = PageRater(open_page(hdr=True)).arrive(link).finish()
    links.make_payment_list(channel, researcher)
    entry = channel.entries.get(payment_list=1)
    assert (entry.claim.session.code, entry.claim.worker_external_id) == (code, "Ana")
