import numpy as np
import pytest

from annotation import screening, votes
from annotation.core import screening as rules
from annotation.core.screening_agreement import reliability
from annotation.models import Rater, Vote
from annotation.screening_jobs import screen_studies
from common.models import Job
from common.refusal import Refusal
from studies import plan, services
from studies.core.design import Design
from tests.support.crowd_model import BAD_KINDS, Person, rate_session, run_crowd, true_quality
from tests.support.rating import ApiRater, bare_study
from tests.support.real_raters import screen_real_raters
from tests.support.studies import live_study, rated_study

pytestmark = pytest.mark.django_db


def answer(role="test", clip=0, score=3, expected=None, fault="", seconds=2, **others):
    return rules.Answer(role, clip, None, False, score, expected, fault, seconds)._replace(**others)


VARIED = [answer(clip=n, score=1 + n % 5) for n in range(20)]


def verdict(answers, design=Design()):  # noqa: B008
    measures = rules.measure(design, answers)
    against = rules.reasons_not_to_use(design, measures)
    return not rules.reasons_not_to_pay(design, measures), list(map(rules.label_of, against))


@pytest.mark.parametrize(
    "answers, paid, reasons",
    [
        (VARIED, True, []),
        ([*VARIED, answer("trap", expected=1), answer("trap", expected=3)], True, []),
        (
            [*VARIED, answer("trap", expected=2), answer("trap", expected=4)],
            False,
            ["Missed traps"],
        ),
        (VARIED + [answer("gold", score=4, expected=5)] * 4, True, []),
        (VARIED + [answer("gold", score=2, expected=5)] * 4, True, ["Golden error"]),
        (VARIED + [answer("training", score=1, expected=5)] * 4, True, []),
        (VARIED + [answer("gold", score=1, expected=5, fault="stalled")] * 4, True, []),
        (VARIED + [answer("repeat", clip=n, score=5) for n in (0, 1, 5)], True, ["Repeat error"]),
        ([answer(clip=n) for n in range(20)], True, ["Straight-lining"]),
        ([answer(clip=n) for n in range(3)], True, []),
        ([one._replace(server_seconds=0.1) for one in VARIED], True, ["Speed"]),
        ([one._replace(browser_seconds=0.1) for one in VARIED], True, ["Speed"]),
        ([one._replace(server_seconds=0.1, browser_seconds=5) for one in VARIED], True, ["Speed"]),
        ([one._replace(fault="hidden") for one in VARIED], True, ["Playback faults"]),
    ],
)
def test_pay_and_use_are_decided_apart(answers, paid, reasons):
    assert verdict(answers) == (paid, reasons)


def test_always_choosing_one_side_is_straight_lining_though_the_winners_vary():
    left = [answer(clip=n, score=(-1) ** n, other_first=bool(n % 2)) for n in range(20)]
    assert verdict(left, Design(protocol="pair")) == (True, ["Straight-lining"])


def test_a_slider_trap_is_passed_near_its_label():
    paid = [
        verdict([answer("trap", score=s, expected=25)], Design(slider=True))[0] for s in (36, 39)
    ]
    assert paid == [True, False]


@pytest.mark.parametrize("preset", ["quality", "acr", "dcr", "ccr", "pair"])
def test_bad_sessions_are_left_out_and_every_clip_still_gets_its_votes(researcher, preset):
    """A small run. benchmarks/studies.py measures the rates."""
    study = live_study(researcher, preset, sources=12, votes_per_clip=22)
    outcome = run_crowd(study, bad=0.25, drop_outs=0.3)
    assert outcome.share_excluded(*BAD_KINDS) >= 0.9
    assert outcome.excluded["honest"] <= 2
    assert outcome.unpaid["honest"] == 0
    used = votes.used_votes(study).values_list("stimulus", "other")
    _, counts = np.unique([(one, other or 0) for one, other in used], axis=0, return_counts=True)
    assert len(counts) == study.items.count() and counts.min() >= 22
    assert counts.sum() == sum(study.items.values_list("done", flat=True))


def test_nobody_is_excluded_for_disagreeing_where_the_clips_do_not_differ(researcher):
    study = live_study(researcher, sources=12, votes_per_clip=25)
    assert run_crowd(study, spread=0).excluded["honest"] == 0


@pytest.mark.parametrize("name", ["avt_uhd1_hdr.csv", "nflx_public.csv", "agh_tv_2017.csv"])
def test_real_raters_are_kept_and_guessers_among_them_are_not(shared_data, name):
    guesser, excluded = screen_real_raters(shared_data / "ratings" / name)
    assert excluded[~guesser].mean() <= 0.03
    assert excluded[guesser].mean() >= 0.8


def test_reliability_is_the_share_of_true_variance():
    random, item = np.random.default_rng(0), np.repeat(np.arange(4000), 4)
    score = random.normal(0, 1, 4000)[item] + random.normal(0, 2, len(item))
    assert reliability(item, score) == pytest.approx(1 / (1 + 2**2 / 4), abs=0.03)


def test_the_periodic_job_catches_a_guesser_who_passed_the_traps_and_leaves_pay_alone(
    researcher, run_jobs
):
    study = rated_study(researcher, sources=10, votes_per_clip=12)
    services.extend(study, 20)
    sly = rate_session(study, Person(study.design, true_quality(study), "sly", seed=1))
    assert sly.use
    done, stored = plan.progress(study).done, list(Vote.objects.values())
    for _ in range(2):
        screen_studies.enqueue(label="Screen")
        run_jobs()
    sly.refresh_from_db()
    assert (sly.pay, sly.use) == (True, False)
    assert sly.use_reasons[0].startswith("Agreement with others")
    assert plan.progress(study).done == done - 40
    assert list(Vote.objects.values()) == stored
    assert [job.result for job in Job.objects.order_by("pk")] == [{"studies": 1}, {"studies": 0}]


def test_a_faulty_trial_alone_is_reissued(researcher):
    study = live_study(researcher, votes_per_clip=1)
    assert rate_session(study, Person(study.design, true_quality(study)), faults=3).use
    assert plan.progress(study) == plan.Progress(wanted=16, done=13, held=0, open=3)


def test_an_override_outlasts_screening_until_it_is_handed_back(researcher):
    study = rated_study(researcher)
    services.extend(study, 5)
    session = rate_session(study, Person(study.design, true_quality(study), "speeding"))
    done, paid = plan.progress(study).done, session.pay
    screening.override(session, "use", True, "I watched them work", researcher)
    screening.screen_study(study)
    session.refresh_from_db()
    assert (session.use, session.pay) == (True, paid)
    assert plan.progress(study).done == done + 16

    screening.override(session, "use", None, "On second thoughts", researcher)
    assert session.use is False and plan.progress(study).done == done
    assert list(session.overrides.values_list("value", "by")) == [
        (True, researcher.pk),
        (None, researcher.pk),
    ]
    with pytest.raises(Refusal, match="needs a reason"):
        screening.override(session, "pay", False, " ", researcher)


def test_a_block_holds_for_one_owner_s_studies(researcher, stranger):
    ours, theirs, rater = live_study(researcher), live_study(stranger), Rater.objects.create()
    screening.block(rater, researcher, "A bot", researcher)
    assert screening.is_barred(ours, rater) and not screening.is_barred(theirs, rater)
    screening.unblock(rater, researcher, researcher)
    assert not screening.is_barred(ours, rater)
    assert rater.blocks.get().lifted_by == researcher


def test_a_rater_gets_no_more_work_after_a_second_unusable_session(researcher):
    study, rater = live_study(researcher, sources=12, clips_per_session=10), Rater.objects.create()
    for barred in (False, True):
        rate_session(study, Person(study.design, true_quality(study), "constant"), rater=rater)
        assert screening.is_barred(study, rater) == barred


@pytest.mark.parametrize("preset, worst, best", [("dcr", 1, 5), ("ccr", -1, 0), ("pair", 1, 5)])
def test_right_answers_through_the_rater_s_api_make_no_error(researcher, preset, worst, best):
    study = bare_study(
        researcher, preset, clips_per_session=10, gold_rate=0.3, trap_rate=0.2, repeat_rate=0.2
    )
    scores = {"360p_200k": worst, "reference": best}
    clips = study.stimuli.filter(condition__in=scores)
    services.set_golden_clips(study, {clip.name: scores[clip.condition] for clip in clips})
    session = ApiRater.arrive(study).finish().session
    assert [session.measures[f"{check}_error"] for check in ("golden", "repeat", "trap")] == [
        0,
        0,
        0,
    ]
    assert (session.pay, session.use, plan.progress(study).done) == (True, True, 10)
