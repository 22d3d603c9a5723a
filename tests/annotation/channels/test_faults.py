"""Each call that moves money, with each way in which a call can go wrong."""

import os
import signal

import pytest
from django.db import connections
from django.utils import timezone

from annotation.channels import budget, environment, interface, ledger, review
from annotation.channels.jobs import queue_sync
from annotation.channels.sync import sync
from annotation.models import Channel, LedgerEntry
from common.jobs.runner import run_job
from common.jobs.sweeper import sweep
from common.models import Job
from common.refusal import Refusal
from studies import services as studies
from tests.support.channels import LONG_REASON, REWARD, at_once, fail_checks, pass_time, small_study
from tests.support.stand_in import Fault, silence_times_out

pytestmark = pytest.mark.channels
PAY_BONUS = "post_bulk_bonus_payments_id_pay"


# Each sets a call up, and gives the places and the payments that the provider should end with.
def listing(market, study):
    market.launch(study, sync=False)
    return 2, []


def extending(market, study):
    market.launch(study)
    studies.extend(study, 3)
    return 5, []


def approving(market, study):
    return 2, [(market.launch(study).work().worker, "reward", REWARD)]


def rejecting(market, study):
    visit = market.launch(study).cheat()
    market.sync()
    review.reject(visit.submission, market.admin, LONG_REASON)
    return 3, []


def paying_a_bonus(market, study):
    visit = market.launch(study).cheat()
    market.sync()
    review.bonus(visit.submission, market.admin, 105, "Thank you.", "token1")
    return 3, [(visit.worker, "bonus", 105)]


def paying_a_screen_out(market, study):
    visit = market.launch(study, screen_out_cents=20).start()
    fail_checks(visit.rater)
    market.site.give_up(visit.remote_id)
    return 2, [(visit.worker, "bonus", 20)]


CALLS = [
    ("mturk", "CreateHITWithHITType", listing),
    ("mturk", "CreateAdditionalAssignmentsForHIT", extending),
    ("mturk", "ApproveAssignment", approving),
    ("mturk", "RejectAssignment", rejecting),
    ("mturk", "SendBonus", paying_a_bonus),
    ("prolific", "post_studies_id_transition", listing),
    ("prolific", "patch_studies_id", extending),
    ("prolific", "post_submissions_id_transition", approving),
    ("prolific", "post_submissions_id_transition", rejecting),
    ("prolific", PAY_BONUS, paying_a_bonus),
    ("prolific", PAY_BONUS, paying_a_screen_out),
]
KILLS = [pytest.mark.faults, pytest.mark.django_db(transaction=True)]
MISHAPS = [
    *((how, when) for how in ("timeout", "5xx") for when in ("before", "after")),
    ("5xx", "late"),
    *(pytest.param("kill", when, marks=KILLS) for when in ("before", "after")),
]


def sync_in_a_doomed_worker(market, fault):
    """The stand-in sends SIGKILL to a forked worker in mid-call. The sweeper then finds the job."""
    job = queue_sync(market.channel)
    connections.close_all()
    with market.site.lock:
        if not (child := os.fork()):
            try:
                run_job(job.pk)
            finally:
                os._exit(0)
        fault.victim = child
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    Job.objects.filter(pk=job.pk).update(lease_expires=timezone.now())
    sweep()


def suffer(market, fault):
    market.site.faults.append(fault)
    if fault.how == "kill":
        sync_in_a_doomed_worker(market, fault)
    else:
        with silence_times_out():
            market.sync()
        assert fault.how != "timeout" or "ReadTimeout" in market.channel.notice
    assert not market.site.faults, f"{fault.operation} was never called."


def settle(market):
    market.sync()
    for minutes in (3, 31):
        market.site.land_late_calls()
        pass_time(minutes=minutes)
        market.sync()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(("how", "when"), MISHAPS)
@pytest.mark.parametrize(("provider", "operation", "prepare"), CALLS)
def test_money_moves_once_or_is_held(request, researcher, provider, operation, prepare, how, when):
    market = request.getfixturevalue(provider)
    site = market.site
    places, payments = prepare(market, small_study(researcher))
    calls_before = site.calls[operation]
    suffer(market, Fault(operation, how, when))
    assert site.calls[operation] == calls_before + 1, "The client retried by itself."
    settle(market)

    unsettled = market.channel.entries.filter(state__in=LedgerEntry.UNSETTLED)
    if (operation, when) == (PAY_BONUS, "before"):
        assert (site.paid, site.calls[operation]) == ([], 1)
        held = unsettled.get(state="held")
        ledger.resolve(held, "intended", market.admin, "Prolific's site shows no bonus.")
        settle(market)
    assert site.paid == payments
    assert site.places == places == sum(one.places for one in market.channel.listings.all())
    assert not unsettled.all()
    done = market.channel.entries.filter(state="done", amount_cents__gt=0)
    assert [entry.amount_cents for entry in done] == [cents for *_, cents in payments]
    assert not market.channel.entries.exclude(mismatch="")
    assert market.channel.notice == ""
    if prepare is rejecting:
        assert site.status(market.channel.submissions.get().remote_id) == "rejected"


def test_a_provider_that_hangs_is_given_up_on(market, researcher, monkeypatch):
    first_call = {"mturk": "GetAccountBalance", "prolific": "get_workspaces_id_balance"}
    market.site.faults.append(Fault(first_call[market.provider], "hang"))
    monkeypatch.setattr(environment, "READ_SECONDS", 0.2)
    assert "did not answer (ReadTimeout" in market.draft(small_study(researcher)).channel.notice


@pytest.mark.parametrize(
    ("provider", "operation"), [("mturk", "SendBonus"), ("prolific", PAY_BONUS)]
)
def test_a_throttled_call_is_sent_later(request, researcher, monkeypatch, provider, operation):
    market = request.getfixturevalue(provider)
    _, payments = paying_a_bonus(market, small_study(researcher))
    monkeypatch.setattr(interface, "THROTTLE_WAITS", (0, 0))
    market.site.faults += [Fault(operation, "throttle") for _ in range(5)]
    assert "throttling" in market.sync().channel.notice
    assert market.entries("bonus").get().state == "intended"
    assert market.sync().channel.notice == ""
    settle(market)
    assert market.site.paid == payments


@pytest.mark.parametrize(("_", "operation", "prepare"), [CALLS[0], CALLS[4]])
def test_a_replayed_token_means_already_done(mturk, researcher, _, operation, prepare):
    places, payments = prepare(mturk, small_study(researcher))
    suffer(mturk, Fault(operation, "5xx", "after"))
    mturk.site.lists_lag = True
    pass_time(minutes=3)
    mturk.sync()
    assert mturk.site.calls[operation] == 2
    mturk.site.lists_lag = False
    settle(mturk)
    assert (mturk.site.places, mturk.site.paid) == (places, payments)
    assert set(mturk.channel.entries.values_list("state", flat=True)) == {"done"}


@pytest.mark.parametrize(
    ("operation", "prepare"),
    [("post_studies", listing), ("post_submissions_bonus_payments", paying_a_bonus)],
)
def test_a_lost_answer_while_setting_up_doubles_nothing(prolific, researcher, operation, prepare):
    _, payments = prepare(prolific, small_study(researcher))
    suffer(prolific, Fault(operation, "5xx", "after"))
    settle(prolific)
    assert (len(prolific.site.studies), prolific.site.paid) == (1, payments)
    assert prolific.site.is_recruiting


def test_an_earlier_bonus_of_the_same_amount_does_not_vouch_for_a_lost_one(prolific, researcher):
    _, payments = paying_a_bonus(prolific, small_study(researcher))
    review.bonus(prolific.channel.submissions.get(), prolific.admin, 105, "Again.", "token2")
    prolific.sync().site.land_late_calls()
    suffer(prolific, Fault(PAY_BONUS, "5xx"))
    settle(prolific)
    assert [entry.state for entry in prolific.entries("bonus")] == ["done", "held"]
    assert prolific.site.paid == payments


def test_a_held_bonus_that_lands_after_all_settles_itself(prolific, researcher):
    _, payments = paying_a_bonus(prolific, small_study(researcher))
    suffer(prolific, Fault(PAY_BONUS, "5xx", "late"))
    pass_time(hours=1)
    held = prolific.sync().entries("bonus").get(state="held")
    settle(prolific)
    with pytest.raises(Refusal, match="no longer held"):
        ledger.resolve(held, "intended", prolific.admin, "From a page that was left open.")
    settle(prolific)
    assert prolific.site.paid == payments


def test_a_call_that_never_gets_an_answer_ends_up_held(mturk, researcher):
    paying_a_bonus(mturk, small_study(researcher))
    mturk.site.faults += [Fault("SendBonus", "5xx") for _ in range(9)]
    for _ in range(7):
        mturk.sync()
        pass_time(minutes=3)
    assert mturk.entries("bonus").get().state == "held"
    assert mturk.site.calls["SendBonus"] == ledger.MAX_ATTEMPTS


@pytest.mark.django_db(transaction=True)
def test_workers_that_sync_at_once_pay_once_and_keep_to_the_budget(market, researcher):
    study = small_study(researcher)
    visit = market.launch(study, budget_cents=1000).work()
    review.bonus(visit.submission, market.admin, 50, "Thank you.", "token1")
    studies.extend(study, 30)
    at_once(4, lambda _: sync(Channel.objects.get()))
    settle(market)
    assert sorted(market.site.paid) == [(visit.worker, "bonus", 50), (visit.worker, "reward", 150)]
    assert market.site.places == {"mturk": 5, "prolific": 4}[market.provider]
    assert budget.committed(market.channel) <= 1000


@pytest.mark.django_db(transaction=True)
def test_bonuses_given_at_once_keep_to_the_budget(mturk, researcher):
    visit = mturk.launch(small_study(researcher), budget_cents=2 * 180 + 3 * 120).work()
    at_once(8, lambda n: review.bonus(visit.submission, mturk.admin, 100, "Thanks.", f"token{n}"))
    assert mturk.entries("bonus").count() == 3


@pytest.mark.django_db(transaction=True)
def test_an_approval_and_a_rejection_at_once_give_one_verdict(mturk, researcher):
    visit = mturk.launch(small_study(researcher)).cheat()
    mturk.sync()
    verdicts = [review.approve, lambda *who: review.reject(*who, LONG_REASON)]
    at_once(6, lambda n: verdicts[n % 2](visit.submission, mturk.admin))
    assert visit.submission.entries.count() == 1


@pytest.mark.django_db(transaction=True)
def test_workers_that_launch_at_once_list_once(market, researcher):
    market.launch(small_study(researcher), sync=False)
    at_once(4, lambda _: sync(Channel.objects.get()))
    visit = market.sync().work()
    assert (market.sync().site.places, market.site.paid) == (2, [(visit.worker, "reward", REWARD)])
