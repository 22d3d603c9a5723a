from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test import Client

from annotation import entrances, sessions, tokens
from annotation.entrances import Ending, Entrance
from annotation.models import Rater, Session, Vote
from annotation.rating import limits
from common.refusal import Refusal
from portal.pages import admin_url
from studies import plan, services
from studies.models import Slot
from tests.support.gate import fail_gate
from tests.support.rating import BARE, ApiRater, bare_study, playable_collection
from tests.support.studies import draft_study

pytestmark = pytest.mark.django_db


def link(study):
    return f"/rate/{study.public_id}/"


def test_a_link_previewer_creates_nothing(client, researcher):
    study = bare_study(researcher)
    assert client.head(link(study)).status_code == 200
    assert b"Begin" in client.get(link(study)).content
    assert not Rater.objects.exists()
    assert not Session.objects.exists()


def test_no_work_is_held_until_the_device_has_passed(researcher):
    rater = ApiRater.arrive(bare_study(researcher)).go_to("gate")
    assert not Slot.objects.exists()
    rater.go_to("trial")
    assert Slot.objects.count() == 2


def test_the_link_resumes_a_session_and_later_leads_back_to_its_code(client, researcher):
    study = bare_study(researcher, sessions_per_rater=1)
    rater = ApiRater.arrive(study, client).go_to("trial").vote()
    assert ApiRater.arrive(study, client).path == rater.path
    code = rater.finish().state["ending"]["code"]
    assert rater.path in client.get(link(study)).text
    assert ApiRater(rater.path).state["ending"]["code"] == code


@pytest.mark.django_db(transaction=True)
def test_a_double_click_makes_one_session(researcher):
    study, rater = bare_study(researcher), Rater.objects.create()

    def enter(_):
        try:
            return sessions.enter(study, rater).pk
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(enter, range(4)))) == 1


def test_no_work_a_reached_limit_and_not_being_eligible_are_three_messages(researcher):
    study = bare_study(researcher, sessions_per_rater=1)
    done, failed = ApiRater.arrive(study).finish(), ApiRater.arrive(study).go_to("gate")
    fail_gate(failed.client, failed.state["gate"])
    assert failed.refresh().state["ending"]["outcome"] == "screened_out"

    for method in ("get", "post"):
        assert "reached your limit" in getattr(done.client, method)(link(study)).text
        assert "not eligible" in getattr(failed.client, method)(link(study)).text
    services.close(study)
    refused = Client().post(link(study))
    assert (refused.status_code, "No work is left" in refused.text) == (409, True)
    assert Rater.objects.count() == Session.objects.count() == 2


def test_an_unknown_or_unlaunched_study_is_refused_and_blocks_nothing(client, researcher):
    study, draft = bare_study(researcher), draft_study(researcher)
    assert client.post("/rate/0123456789abcdef/").status_code == 404
    assert client.post(link(draft)).status_code == 409
    assert ApiRater.arrive(study, client).finish().state["ending"]["code"]


def test_work_that_runs_out_during_the_checks_ends_the_session_with_the_reason(researcher):
    study = bare_study(researcher)
    rater = ApiRater.arrive(study).go_to("gate")
    services.pause(study)
    ending = rater.finish().state["ending"]
    assert (ending["outcome"], ending["reason"], ending["code"]) == ("turned_away", "paused", "")
    services.resume(study)
    assert ApiRater.arrive(study, rater.client).finish().state["ending"]["code"]


def test_a_rater_who_has_begun_can_finish_after_the_study_closes(researcher):
    study = bare_study(researcher)
    rater = ApiRater.arrive(study).go_to("trial")
    services.close(study)
    assert rater.finish().state["ending"]["code"]


def test_a_lab_behind_one_address_gets_in_but_a_flood_does_not(researcher):
    study = bare_study(researcher)
    assert {Client().post(link(study)).status_code for _ in range(100)} == {303}
    limits.arrivals.a_minute = 100
    assert Client().post(link(study)).status_code == 429
    assert Client(REMOTE_ADDR="192.0.2.7").post(link(study)).status_code == 303


def test_one_session_s_flood_does_not_slow_another(researcher):
    study = bare_study(researcher)
    noisy, quiet = ApiRater.arrive(study), ApiRater.arrive(study)
    limits.session_requests.a_minute = 3
    statuses = [noisy.client.get(noisy.path + "state").status_code for _ in range(3)]
    assert statuses == [200, 200, 429]
    assert quiet.refresh().step == "consent"


class Market(Entrance):
    def __init__(self):
        self.endings = []

    def admit(self, session):
        if Session.objects.filter(channel="market").count() > 2:
            raise Refusal("The budget is spent.")

    def ended(self, session):
        self.endings.append((session.state, session.pay is not None))

    def ending(self, session):
        return Ending(code=f"MARKET-{session.state}", url="https://market.example/done")


def test_a_channel_refuses_entry_and_supplies_the_ending(researcher, monkeypatch):
    monkeypatch.setitem(entrances.ENTRANCES, "market", market := Market())
    study = bare_study(researcher)
    good, failed = (
        ApiRater(tokens.session_url(sessions.enter(study, Rater.objects.create(), "market")))
        for _ in range(2)
    )
    with pytest.raises(Refusal, match="budget"):
        sessions.enter(study, Rater.objects.create(), "market")
    assert Session.objects.count() == 2

    fail_gate(failed.client, failed.go_to("gate").state["gate"])
    assert failed.refresh().refresh().state["ending"]["code"] == "MARKET-screened_out"
    assert good.finish().refresh().state["ending"]["code"] == "MARKET-finished"
    assert [state for state, _ in market.endings] == ["screened_out", "finished"]
    assert market.endings[1] == ("finished", True), "Screening comes first."


@pytest.mark.parametrize("launched", [False, True])
def test_a_preview_needs_no_display_holds_nothing_and_stores_no_votes(client, researcher, launched):
    study = draft_study(researcher, collection=playable_collection(researcher), **BARE)
    if launched:
        services.launch(study)
    client.force_login(researcher)
    rater = ApiRater(client.post(admin_url(study, "preview"))["Location"]).go_to("instructions")
    assert rater.post("quiz", answers=[]).step == "trial"
    assert rater.finish().state["ending"]["code"] == ""
    assert not Vote.objects.exists()
    assert not study.sessions.exists()
    assert plan.progress(study).held == plan.progress(study).done == 0


def test_only_the_study_s_researchers_can_preview(client, researcher, stranger):
    address = admin_url(bare_study(researcher), "preview")
    assert "/admin/login/" in client.post(address)["Location"]
    client.force_login(stranger)
    assert client.post(address).status_code == 404
    assert not Session.with_previews.exists()
