from itertools import count

import pytest

from aggregation.services.scoring import queue_scoring, scores_table
from aggregation.tasks.sampling import watch_sampling
from studies import plan, services
from tests.support.crowd_model import Person, rate_session, true_quality
from tests.support.studies import live_study

pytestmark = pytest.mark.django_db

NO_CHECKS = {"training_clips": 0, "trap_rate": 0, "repeat_rate": 0, "simulated": True}


@pytest.fixture
def tick(run_jobs):
    def run_periodic_job():
        watch_sampling.enqueue(label="Watch")
        run_jobs()

    return run_periodic_job


def rate_to_the_end(study, tick, seeds):
    truth = true_quality(study)
    for _ in range(200):
        study.refresh_from_db()
        if plan.is_complete(study):
            return
        # No NoWork here: after each tick the study is either finished or has something to rate.
        rate_session(study, Person(study.design, truth, seed=next(seeds)))
        tick()
    pytest.fail("The study never finished.")


@pytest.mark.parametrize(("preset", "width"), [("quality", 24), ("ccr", 1.5)])
def test_votes_go_to_wide_intervals_until_the_target_is_met(
    researcher, tick, run_jobs, preset, width
):
    design = {"votes_per_clip": 4, "target_interval": width, "max_votes_per_clip": 20}
    study = live_study(researcher, preset, clips_per_session=8, **design, **NO_CHECKS)
    rate_to_the_end(study, tick, count())
    queue_scoring(study)
    run_jobs()
    scores = scores_table(study.scorings.get()).set_index("stimulus")
    votes = dict(study.items.values_list("stimulus__name", "done"))
    short = [name for name in votes if votes[name] < 20]
    assert (scores.ci_high - scores.ci_low)[short].max() <= width
    assert max(votes.values()) - min(votes.values()) > 2
    assert 4 * 16 < sum(votes.values()) < 20 * 16


def test_active_pairs_spend_each_source_s_budget(researcher, tick):
    design = {"pairs": "active", "comparisons_per_source": 24, "clips_per_session": 8}
    study, seeds = live_study(researcher, "pair", sources=2, **design, **NO_CHECKS), count()
    assert plan.progress(study).wanted == 16
    rate_to_the_end(study, tick, seeds)
    for content in ("source00", "source01"):
        answers = sum(item.done for item in study.items.filter(stimulus__content=content))
        # The plan fills the last sessions up with pairs that have their answers.
        assert 24 <= answers <= 24 + 8
    assert study.sampling_rounds.exclude(added=0).count() > 1

    services.extend(study, 3)
    tick()
    rate_to_the_end(study, tick, seeds)
    assert sum(item.done for item in study.items.all()) >= 2 * (24 + 3 * 6)


def test_an_idle_paused_or_fixed_study_is_left_alone(researcher, tick):
    adaptive = live_study(researcher, votes_per_clip=1, target_interval=5, **NO_CHECKS)
    fixed = live_study(researcher, votes_per_clip=1, **NO_CHECKS)
    for study in (adaptive, fixed):
        rate_session(study, Person(study.design, true_quality(study)))
    services.pause(adaptive)
    tick()
    assert not adaptive.sampling_rounds.exists()
    services.resume(adaptive)
    tick()
    tick()
    assert adaptive.sampling_rounds.get().added == 16
    assert not fixed.sampling_rounds.exists()
