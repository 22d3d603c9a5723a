"""What holds on MTurk and on Prolific alike."""

import logging
from datetime import timedelta

import pytest
from django.apps import apps
from django.core import serializers
from django.db import IntegrityError, transaction
from django.test import Client
from django.utils import timezone

from annotation import screening, sessions
from annotation.channels import budget, ledger, review, services
from annotation.channels.erasure import erase
from annotation.channels.jobs import poll_channels
from annotation.models import Session, Vote, Worker
from common.models import Job
from common.refusal import Refusal
from studies import plan
from studies import services as studies
from tests.support import mturk as fake_mturk
from tests.support import prolific as fake_prolific
from tests.support.channels import LONG_REASON, REWARD, begin, fail_checks, pass_time, small_study

pytestmark = pytest.mark.channels


def everything_stored():
    rows = (row for model in apps.get_models() for row in model._base_manager.all())
    return serializers.serialize("json", rows)


def test_an_abandoned_place_is_paid_only_to_the_rater_who_finishes_it(market, researcher):
    quitter = market.launch(small_study(researcher, 1)).start()
    quitter.rater.go_to("trial").vote()
    market.site.give_up(quitter.remote_id)
    Session.objects.update(last_seen_at=timezone.now() - timedelta(hours=2))
    sessions.expire_idle()
    finisher = market.sync().work()
    assert market.sync().site.paid == [(finisher.worker, "reward", REWARD)]
    assert market.provider != "mturk" or quitter.remote_id == finisher.remote_id


def test_after_a_lost_redirect_the_code_is_shown_again_and_the_work_is_paid(market, researcher):
    visit = market.launch(small_study(researcher)).start()
    code = visit.rater.finish().state["ending"]["code"]
    assert begin(visit.url).state["ending"]["code"] == code
    market.site.submit(visit.remote_id)
    assert market.sync().site.paid == [(visit.worker, "reward", REWARD)]


def test_no_code_and_no_submit_button_until_every_vote_is_stored(market, researcher, client):
    def shown():
        return str(visit.rater.refresh().state) + client.get(visit.url).text

    visit = market.launch(small_study(researcher)).start()
    visit.rater.go_to("trial").vote().vote().vote()
    before = shown()
    code = visit.rater.vote().state["ending"]["code"]
    assert code not in before and "externalSubmit" not in before and code in shown()


def test_approving_one_submission_changes_exactly_one(market, researcher):
    market.launch(small_study(researcher, 3))
    visits = [market.cheat() for _ in range(3)]
    market.sync()
    review.approve(visits[1].submission, researcher)
    market.sync()
    statuses = [market.site.status(visit.remote_id) for visit in visits]
    assert statuses == [visit.submission.status for visit in visits]
    assert statuses == ["submitted", "approved", "submitted"]


def test_doing_everything_twice_gives_one_session_and_one_payment(market, researcher):
    visit = market.launch(small_study(researcher)).start()
    assert begin(visit.url).path == visit.rater.path
    visit.rater.finish()
    market.hand_in(market.hand_in(visit))
    market.sync().sync()
    with pytest.raises(Refusal, match="already has its payment"):
        review.approve(visit.submission, researcher)
    for _ in range(2):
        review.bonus(visit.submission, researcher, 5, "Thank you.", "oneform")
    market.sync().sync().site.land_late_calls()
    assert (Session.objects.count(), Vote.objects.count()) == (1, 4)
    assert market.site.paid == [(visit.worker, "reward", REWARD), (visit.worker, "bonus", 5)]


@pytest.mark.parametrize("count", [20, 40])
def test_paging_ends_cleanly_on_a_full_page(market, researcher, count):
    if market.provider == "mturk":
        market.site.page_size = 2  # A HIT has at most nine assignments.
    market.launch(small_study(researcher, count))
    for _ in range(count):
        market.cheat()
    assert market.sync().channel.submissions.filter(status="submitted").count() == count
    assert market.channel.notice == ""


def test_entry_with_another_study_s_id_is_refused_and_blocks_nothing(market, researcher):
    ours = market.launch(small_study(researcher)).channel
    visit = market.accept()
    other = market.launch(small_study(researcher)).channel
    assert Client().post(visit.url.replace(ours.public_id, other.public_id)).status_code == 404
    assert not Session.objects.exists()
    assert begin(visit.url).session.study == ours.study


def test_no_work_the_limit_and_not_being_eligible_are_three_messages(market, researcher):
    market.launch(small_study(researcher, 5, sessions_per_rater=1))
    done, failed = market.work(), market.start()
    fail_checks(failed.rater)
    later = [market.accept(done.worker), market.accept(failed.worker), market.accept()]
    pages = [Client().post(visit.url).text for visit in later[:2]]
    studies.close(market.study)
    pages.append(Client().post(later[2].url).text)
    for page, words in zip(pages, ["your limit", "not eligible", "No work is left"], strict=True):
        assert words in page and "Please return" in page and "/s/" not in page


def test_with_drop_outs_and_cheats_the_study_fills_and_recruiting_ends(market, researcher):
    study, good = small_study(researcher, 3), []
    market.launch(study)
    for turn in range(20):
        if not market.sync().site.is_recruiting:
            break
        if turn % 3 == 0:
            (visit := market.start()).rater.go_to("trial").vote().post("leave")
            market.site.give_up(visit.remote_id)
        elif turn == 1:
            visit = market.cheat()
            market.sync()
            review.reject(visit.submission, researcher, LONG_REASON)
        else:
            good.append(market.work().worker)
    assert plan.is_complete(study) and len(good) == 3
    assert market.site.paid == [(worker, "reward", REWARD) for worker in good]
    assert set(good) <= market.site.granted and not market.site.is_recruiting

    studies.close(study)
    market.sync()
    pass_time(hours=2)
    channel = market.sync().channel
    assert budget.committed(channel) == budget.spent(channel) == channel.terms.cost(3)
    assert 0 <= budget.spent(channel) - (1_000_000 - channel.balance_cents) <= 3


def test_the_listing_follows_the_study_and_the_channel(market, researcher):
    study = small_study(researcher)
    channel = market.launch(study).channel
    for change, subject, recruiting in [
        (studies.pause, study, False),
        (studies.resume, study, True),
        (services.pause, channel, False),
        (services.resume, channel, True),
        (studies.close, study, False),
    ]:
        change(subject)
        poll_channels.enqueue(label="Poll")
        market.run_jobs()
        assert market.site.is_recruiting == recruiting, change
    assert (market.site.places, market.sync().channel.state) == (2, "closed")
    assert Job.objects.filter(kind="annotation.sync_channel").count() == 1


def test_a_study_filled_by_others_is_withdrawn_until_it_is_extended(market, researcher):
    study = small_study(researcher, 1)
    market.launch(study)
    begin(study.rater_link).finish()
    assert not market.sync().site.is_recruiting
    studies.extend(study, 1)
    assert market.sync().site.is_recruiting and market.site.places == 1


def test_someone_at_work_when_the_study_closes_is_paid(market, researcher):
    visit = market.launch(small_study(researcher)).start()
    visit.rater.go_to("trial")
    studies.close(market.study)
    market.sync()
    visit.rater.finish()
    market.hand_in(visit)
    assert market.sync().site.paid == [(visit.worker, "reward", REWARD)]


def test_only_a_person_rejects_and_an_auto_approval_is_a_mismatch(market, researcher):
    visit = market.launch(small_study(researcher)).work()
    screening.override(visit.rater.session, "pay", False, "Missed the traps.", researcher)
    pass_time(days=20)
    assert market.sync().site.status(visit.remote_id) == "submitted"
    assert visit.submission.concern == "failed_checks"
    with pytest.raises(IntegrityError), transaction.atomic():
        ledger.write(market.channel, "reject", "By nobody.", submission=visit.submission)

    review.reject(visit.submission, researcher, LONG_REASON)
    market.site.auto_approve(visit.remote_id)
    entry = market.sync().sync().entries("approve").get()
    assert (entry.state, entry.amount_cents) == ("done", REWARD)
    assert "had not earned" in entry.mismatch
    assert market.entries("reject").get().state == "cancelled"


def test_the_budget_limits_the_places_until_an_administrator_raises_it(market, researcher):
    channel = market.launch(small_study(researcher, 10), budget_cents=700).sync().channel
    assert market.site.places == 3
    with pytest.raises(Refusal, match="administrator"):
        services.set_budget(channel, researcher, 5000)
    with pytest.raises(Refusal, match="already committed"):
        services.set_budget(channel, market.admin, 100)
    with pytest.raises(Refusal, match="over the channel's budget"):
        review.bonus(market.start().submission, researcher, 500, "Thanks.", "token")
    services.set_budget(channel, market.admin, 5000)
    assert market.sync().site.places == 10


def test_a_launch_needs_an_administrator_who_confirmed_these_terms(market, researcher, settings):
    channel = market.draft(small_study(researcher)).channel
    agreed = services.confirmation(channel)
    with pytest.raises(Refusal, match="administrator"):
        services.launch(channel, researcher, agreed)
    services.change_terms(channel, budget_cents=999_999)
    with pytest.raises(Refusal, match="not priced"):
        services.launch(channel, market.admin, agreed)
    market.sync()
    for stale in ("", agreed):
        with pytest.raises(Refusal, match="confirm"):
            services.launch(channel, market.admin, stale)
    settings.SITE_URL = "http://testserver"
    with pytest.raises(Refusal, match="HTTPS"):
        services.launch(channel, market.admin, services.confirmation(channel))
    assert market.sync().site.places == 0


def test_a_launched_channel_does_not_follow_a_changed_endpoint(market, researcher, monkeypatch):
    market.launch(small_study(researcher)).work()
    elsewhere = market.site.url.replace("127.0.0.1", "localhost")
    monkeypatch.setenv(f"NITJURY_{market.provider.upper()}_ENDPOINT", elsewhere)
    calls = market.site.calls.total()
    assert "another endpoint" in market.sync().channel.notice
    assert market.site.calls.total() == calls


def test_missing_or_wrong_credentials_are_named(market, researcher, monkeypatch):
    name = {"mturk": "NITJURY_MTURK_ACCESS_KEY_ID", "prolific": "NITJURY_PROLIFIC_TOKEN"}
    monkeypatch.delenv(name[market.provider])
    assert name[market.provider] in market.draft(small_study(researcher)).channel.notice
    monkeypatch.setenv(name[market.provider], "wrong-dummy")
    assert "refused the" in market.sync().channel.notice
    assert "wrong-dummy" not in everything_stored()


def test_no_credential_or_worker_s_id_reaches_a_log_or_a_message(market, researcher, caplog):
    caplog.set_level(logging.DEBUG)
    market.site.balance = 0 if market.provider == "prolific" else 1000
    market.launch(small_study(researcher))
    if market.provider == "mturk":
        worker = market.work().worker
        market.site.balance = 0
    declined = market.sync().channel.entries.get(state="declined")
    assert "Insufficient funds" in str(declined.history)
    secrets = [fake_mturk.KEY, fake_mturk.SECRET, fake_prolific.TOKEN, fake_prolific.WEBHOOK_SECRET]
    written = everything_stored() + caplog.text
    assert not [secret for secret in secrets if secret in written]
    assert market.provider != "mturk" or written.count(worker) == 1

    market.site.balance = 1000
    with pytest.raises(Refusal, match="administrator"):
        ledger.resolve(declined, "intended", researcher, "Funds were added.")
    if declined.kind == "approve":
        pass_time(minutes=61)
    else:
        ledger.resolve(declined, "intended", market.admin, "Funds were added.")
    assert not market.sync().channel.entries.exclude(state="done")


def test_erasure_leaves_votes_and_amounts_but_no_id(market, researcher, stranger):
    visit = market.launch(small_study(researcher)).work()
    rater = visit.rater.session.rater
    with pytest.raises(Refusal, match="owed"):
        erase(rater, researcher)
    market.sync()
    with pytest.raises(Refusal, match="administrator"):
        erase(rater, stranger)
    erase(rater, researcher, leave_out_votes=True)
    market.channel.listings.update(polled_at=None)
    stored = market.sync() and everything_stored()
    assert visit.worker not in stored and visit.remote_id not in stored
    assert not Worker.objects.exists() and Vote.objects.count() == 4
    assert visit.rater.session.use is False and visit.rater.refresh().step == "end"
    assert market.entries("approve").get().amount_cents == REWARD and len(market.site.paid) == 1
