import pytest

from annotation.channels import budget, review, services
from annotation.channels.erasure import erase
from annotation.models import Session
from common.models import Job
from common.refusal import Refusal
from tests.support.channels import LONG_REASON, REWARD, fail_checks, pass_time, small_study
from tests.support.prolific import FakeProlific, new_id
from tests.support.stand_in import Fault

pytestmark = pytest.mark.channels


def test_fees_and_currency_come_from_prolific_and_low_pay_is_refused(prolific, researcher):
    channel = prolific.draft(small_study(researcher), reward_cents=99).channel
    assert (channel.currency, channel.fee_basis_points) == ("GBP", 3334)
    with pytest.raises(Refusal, match=r"6\.00 GBP an hour\. Pay 1\.00 GBP"):
        services.launch(channel, prolific.admin, services.confirmation(channel))


def test_the_study_s_text_stays_text_and_can_ask_for_those_who_passed(prolific, researcher):
    prolific.launch(small_study(researcher)).work()
    prolific.sync().launch(small_study(researcher), only_passed=True, description="<b>1 & 2")
    study, [group] = prolific.site.study, prolific.site.groups
    assert study["description"] == "<p>&lt;b&gt;1 &amp; 2</p>"
    allowed = {"filter_id": "participant_group_allowlist", "selected_values": [group]}
    assert allowed in study["filters"]
    assert [one["is_enabled"] for one in prolific.site.subscriptions.values()] == [True, True]


def test_each_entry_is_verified(prolific, researcher, client):
    visit = prolific.launch(small_study(researcher)).accept()
    for real in (visit.worker, visit.remote_id):
        for forged in (new_id(), "../studies", ""):
            assert client.post(visit.url.replace(real, forged)).status_code == 404
    assert client.get(visit.url).status_code == 200
    prolific.site.faults.append(Fault("get_submissions_id", "5xx"))
    assert client.post(visit.url).status_code == 503
    prolific.site.give_up(visit.remote_id)
    assert client.post(visit.url).status_code == 409
    assert not Session.objects.exists()


def test_a_returned_submission_gives_its_clips_back(prolific, researcher):
    visit = prolific.launch(small_study(researcher, 1)).start()
    visit.rater.go_to("trial")
    assert prolific.sync().site.study["status"] == "PAUSED"
    prolific.site.give_up(visit.remote_id)
    assert prolific.sync().site.is_recruiting and visit.rater.session.state == "abandoned"


def test_a_rater_who_times_out_but_finishes_is_paid_if_the_budget_allows(prolific, researcher):
    visit = prolific.launch(small_study(researcher), budget_cents=402).start()
    prolific.site.time_out(visit.remote_id)
    prolific.sync()
    visit.rater.finish()
    assert prolific.sync().site.paid == [] and visit.submission.concern == "over_budget"
    services.set_budget(prolific.channel, prolific.admin, 603)
    assert prolific.sync().site.paid == [(visit.worker, "reward", REWARD)]


def test_finished_work_that_is_returned_goes_to_a_person(prolific, researcher):
    visit = prolific.launch(small_study(researcher)).work()
    prolific.site.give_up(visit.remote_id)
    assert prolific.sync().site.paid == [] and visit.submission.concern == "unpayable"


def test_a_return_can_be_asked_for_and_a_rejection_needs_its_reasons(prolific, researcher):
    visit = prolific.launch(small_study(researcher)).cheat()
    prolific.sync()
    with pytest.raises(Refusal, match="100 to"):
        review.reject(visit.submission, researcher, LONG_REASON[:99])
    review.request(visit.submission, "ask_return", researcher, "You did not start the study.")
    assert prolific.sync().site.submissions[visit.remote_id]["return_requested"]
    prolific.site.give_up(visit.remote_id)
    assert prolific.sync().site.paid == [] and visit.submission.concern == ""


@pytest.mark.parametrize("fixed", [True, False])
def test_screen_outs_are_paid_and_renewed_as_far_as_the_budget_goes(prolific, researcher, fixed):
    cap, site = 201 + 3 * 41, prolific.site
    prolific.launch(
        small_study(researcher, 1), screen_out_cents=30, fixed_screen_out=fixed, budget_cents=cap
    )
    for _ in range(3):
        fail_checks((visit := prolific.start()).rater)
        prolific.hand_in(visit) if fixed else site.give_up(visit.remote_id)
        prolific.sync().site.land_late_calls()
    assert [payment[1:] for payment in site.paid] == [("screen-out" if fixed else "bonus", 30)] * 3
    assert not prolific.sync().site.is_recruiting and budget.committed(prolific.channel) == cap
    assert not prolific.channel.entries.exclude(mismatch="", state="done")
    services.set_budget(prolific.channel, prolific.admin, cap + 41)
    assert prolific.sync().site.is_recruiting


def test_a_screen_out_code_that_was_passed_on_is_a_mismatch(prolific, researcher):
    prolific.launch(small_study(researcher), screen_out_cents=30, fixed_screen_out=True)
    prolific.site.submit(prolific.accept().remote_id, prolific.channel.remote["screen_out_code"])
    assert "was not one here" in prolific.sync().entries("screen_out").get().mismatch


def test_a_verdict_reversed_on_prolific_is_a_mismatch(prolific, researcher):
    visit = prolific.launch(small_study(researcher)).work()
    prolific.sync().site.give_up(visit.remote_id)
    pass_time(minutes=5)
    assert "now has it as returned" in prolific.sync().entries("approve").get().mismatch


def test_a_rejection_that_prolific_has_undone_is_not_made_again(prolific, researcher):
    visit = prolific.launch(small_study(researcher)).cheat()
    prolific.sync()
    review.reject(visit.submission, researcher, LONG_REASON)
    prolific.sync().site.submissions[visit.remote_id]["status"] = "AWAITING REVIEW"
    pass_time(minutes=5)
    prolific.sync()
    with pytest.raises(Refusal, match="undone"):
        review.reject(visit.submission, researcher, LONG_REASON)


def test_a_bonus_that_cannot_be_set_up_holds_up_nobody_s_reward(prolific, researcher):
    visit = prolific.launch(small_study(researcher)).work()
    review.bonus(visit.submission, researcher, 50, "Thank you.", "token")
    prolific.site.faults.append(Fault("post_submissions_bonus_payments", "5xx"))
    assert prolific.sync().site.paid == [(visit.worker, "reward", REWARD)]
    assert prolific.channel.notice and prolific.entries("bonus").get().state == "intended"


def test_someone_whose_screen_out_pay_is_over_budget_is_not_erased(prolific, researcher):
    prolific.launch(small_study(researcher), screen_out_cents=30, budget_cents=201 + 41)
    for _ in range(2):
        fail_checks((visit := prolific.start()).rater)
        prolific.site.give_up(visit.remote_id)
    prolific.sync()
    owed = prolific.channel.submissions.get(concern="over_budget")
    with pytest.raises(Refusal, match="owed"):
        erase(owed.worker.rater, researcher)


@pytest.mark.parametrize("action", ["PAUSE", "STOP"])
def test_a_halt_on_prolific_s_own_site_is_respected(prolific, researcher, action):
    site = prolific.launch(small_study(researcher)).site
    site.post_studies_id_transition(site.study["id"], action)
    assert prolific.sync().sync().channel.state == "paused" and not site.is_recruiting
    services.resume(prolific.channel)
    assert prolific.sync().sync().channel.state == "open" and site.is_recruiting


def test_a_signed_webhook_brings_the_sync_forward(prolific, researcher, client, monkeypatch):
    def deliver(body, headers):
        return client.post("/hooks/prolific/", body, "application/json", headers=headers)

    visit = prolific.launch(small_study(researcher)).work()
    body, headers = prolific.site.webhook(visit.remote_id)
    forgeries = [(body + " ", headers), (body, {}), prolific.site.webhook(visit.remote_id, "guess")]
    assert [deliver(*forged).status_code for forged in forgeries] == [403] * 3
    assert not Job.objects.filter(state="queued")
    for _ in range(2):
        assert deliver(body, headers).status_code == 204
        prolific.run_jobs()
    assert prolific.site.paid == [(visit.worker, "reward", REWARD)]
    monkeypatch.delenv("NITJURY_PROLIFIC_WEBHOOK_SECRET")
    assert deliver(*prolific.site.webhook(visit.remote_id, "")).status_code == 403


def test_a_next_link_cannot_lead_the_token_elsewhere(prolific, researcher, shared_data):
    elsewhere = FakeProlific(shared_data / "prolific-openapi.yml")
    prolific.site.next_host, prolific.site.page_size = elsewhere.url, 1
    prolific.launch(small_study(researcher)).cheat(), prolific.cheat()
    assert prolific.sync().channel.submissions.count() == 2
    elsewhere.stop()
    assert not elsewhere.calls
