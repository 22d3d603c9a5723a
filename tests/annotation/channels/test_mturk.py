from urllib.parse import quote

import pytest
from django.test import Client

from annotation.channels import budget, review
from annotation.channels.mturk import hits
from annotation.models import Rater, Submission
from common.refusal import Refusal
from studies import services as studies
from tests.support.channels import REWARD, begin, fail_checks, pass_time, small_study

pytestmark = pytest.mark.channels


def test_hits_stay_under_ten_assignments_however_they_grow(mturk, researcher):
    def sizes():
        return [hit["MaxAssignments"] for hit in mturk.sync().site.hits.values()]

    mturk.launch(small_study(researcher, 20))
    assert sizes() == [9, 9, 2]
    studies.extend(mturk.study, 10)
    assert sizes() == [9, 9, 9, 3]
    studies.extend(mturk.study, 100)
    assert sizes() == [9] * 10


def test_a_later_study_can_ask_for_those_who_passed_the_gate(mturk, researcher):
    passed = mturk.launch(small_study(researcher)).work()
    mturk.start().rater.go_to("trial")  # Nothing but the address says who this is.
    assert mturk.sync().site.granted == {passed.worker}
    mturk.launch(small_study(researcher), only_passed=True, countries="us; gb")
    [qualification] = mturk.site.qualifications.values()
    hit_type = mturk.site.types[mturk.channel.remote["hit_type"]]
    rules = {one.pop("QualificationTypeId"): one for one in hit_type["QualificationRequirements"]}
    assert rules == {
        "000000000000000000L0": {"Comparator": "GreaterThanOrEqualTo", "IntegerValues": [95]},
        "00000000000000000040": {"Comparator": "GreaterThanOrEqualTo", "IntegerValues": [100]},
        hits.LOCALE: {"Comparator": "In", "LocaleValues": [{"Country": "US"}, {"Country": "GB"}]},
        qualification["QualificationTypeId"]: {"Comparator": "Exists"},
    }
    assert (hit_type["Reward"], hit_type["AutoApprovalDelayInSeconds"]) == ("1.50", 2_592_000)


def test_a_preview_creates_nothing_and_only_mturk_may_frame_it(mturk, researcher, client):
    url = mturk.launch(small_study(researcher)).site.preview()
    for response in (client.get(url), client.post(url)):
        assert "Accept the HIT" in response.text and "<form" not in response.text
    assert "X-Frame-Options" not in response
    assert response["Content-Security-Policy"].endswith(f"frame-ancestors {mturk.site.url}")
    assert not Rater.objects.exists() and not Submission.objects.exists()


def test_only_mturk_can_be_submitted_to(mturk, researcher, client):
    visit = mturk.launch(small_study(researcher)).work()
    site = quote(mturk.site.url, safe="")
    assert f"{mturk.site.url}/mturk/externalSubmit" in client.get(visit.url).text
    for other in (site + "%2Felsewhere", "javascript%3Aalert(1)", ""):
        assert client.get(visit.url.replace(site, other)).status_code == 404


def test_naming_a_worker_does_not_open_their_session(mturk, researcher):
    visit = mturk.launch(small_study(researcher)).start()
    response = Client().post(visit.url.replace(visit.remote_id, "MADEUP"))
    assert response.status_code == 409 and visit.rater.path not in response.text


@pytest.mark.parametrize("pay", [0, REWARD])
def test_a_screened_out_worker_returns_the_hit_or_is_paid_in_full(mturk, researcher, client, pay):
    visit = mturk.launch(small_study(researcher), screen_out_cents=pay).start()
    fail_checks(visit.rater)
    assert ("Submit the HIT" if pay else "return the HIT") in client.get(visit.url).text
    mturk.hand_in(visit)
    assert mturk.sync().site.paid == [(visit.worker, "reward", REWARD)] * bool(pay)
    assert not mturk.site.granted


def test_late_work_is_flagged_and_can_be_handed_in_under_another_hit(mturk, researcher):
    late = mturk.launch(small_study(researcher)).start()
    late.rater.finish()
    mturk.site.accepted.clear()
    pass_time(hours=2)
    mturk.sync()
    assert late.submission.concern == "unpayable"
    again = mturk.accept(late.worker)
    assert begin(again.url).path == late.rater.path
    mturk.site.submit(again.remote_id)
    assert mturk.sync().site.paid == [(late.worker, "reward", REWARD)]
    assert late.submission.concern == ""


def test_a_rejection_frees_its_money_and_can_be_overturned(mturk, researcher):
    visit = mturk.launch(small_study(researcher, 1)).cheat()
    mturk.sync()
    review.reject(visit.submission, researcher, "No session was started.")
    assert budget.committed(mturk.sync().channel) == 180
    review.approve(visit.submission, researcher)
    assert mturk.sync().sync().site.paid == [(visit.worker, "reward", REWARD)]
    assert budget.committed(mturk.channel) == 360
    assert not mturk.channel.entries.exclude(mismatch="")


def test_only_an_administrator_blocks_a_worker_for_the_whole_account(mturk, researcher):
    visit = mturk.launch(small_study(researcher)).work()
    with pytest.raises(Refusal, match="administrator"):
        review.request(visit.submission, "block", researcher, "A script.")
    for kind, blocked in (("block", {visit.worker}), ("unblock", set())):
        review.request(visit.submission, kind, mturk.admin, "A script.")
        assert mturk.sync().site.blocked == blocked


def test_a_deleted_hit_holds_up_nobody_s_pay(mturk, researcher):
    mturk.launch(small_study(researcher, 10))
    del mturk.site.hits[mturk.channel.listings.first().remote_id]
    visit = mturk.work()
    assert mturk.sync().site.paid == [(visit.worker, "reward", REWARD)]
    assert "does not exist" in mturk.channel.notice
