from collections import Counter
from itertools import count, pairwise

import pytest
from django.db.models import Count, Q

from common.refusal import Refusal
from studies import plan, services
from studies.models import Slot
from tests.support.studies import draft_study, live_study

pytestmark = pytest.mark.django_db


def slots_of(trials):
    return [trial.slot_id for trial in trials if trial.role == "test"]


def finish(study, holder, rater=None):
    trials = plan.reserve(study, holder, holder if rater is None else rater)
    plan.settle(holder, slots_of(trials))
    return trials


def fill(study, first=1):
    sessions = []
    for holder in count(first):
        try:
            sessions.append(finish(study, holder))
        except plan.NoWork:
            return sessions


def why_no_work(study, rater):
    with pytest.raises(plan.NoWork) as refusal:
        plan.reserve(study, 10_000, rater)
    return refusal.value.reason


@pytest.mark.parametrize("preset", ["quality", "acr-hr", "dcr", "ccr", "pair"])
def test_every_item_reaches_its_target_with_sources_kept_apart(researcher, preset):
    study = live_study(researcher, preset, sources=6, votes_per_clip=4, clips_per_session=12)
    sessions = fill(study)
    assert plan.is_complete(study)
    assert min(study.items.values_list("done", flat=True)) >= 4
    assert len(sessions) <= study.items.count() * 4 / 12 + 1
    for trials in sessions:
        contents = [trial.content for trial in trials if trial.role != "trap"]
        assert all(one != other for one, other in pairwise(contents))


def test_no_work_left_all_held_and_the_limit_are_three_answers(researcher):
    study = live_study(researcher, votes_per_clip=1, clips_per_session=8, sessions_per_rater=1)
    finish(study, 1)
    assert why_no_work(study, rater=1) == "limit"
    held = plan.reserve(study, 2, 2)
    assert why_no_work(study, rater=3) == "held"
    assert plan.progress(study) == plan.Progress(wanted=16, done=8, held=8, open=0)
    plan.settle(2, slots_of(held))
    assert why_no_work(study, rater=3) == "finished"


def test_abandoned_slots_go_to_the_next_rater_and_giving_back_twice_changes_nothing(researcher):
    study = live_study(researcher, votes_per_clip=1, clips_per_session=8)
    finish(study, 1)
    abandoned = plan.reserve(study, 2, 2)
    plan.give_back(2)
    plan.give_back(2)
    plan.give_back(1)
    assert plan.progress(study).open == 8
    again = finish(study, 3)
    assert {t.item_id for t in again if t.slot_id} == {t.item_id for t in abandoned if t.slot_id}
    assert not set(slots_of(again)) & set(slots_of(abandoned))
    assert plan.is_complete(study)


def test_a_rater_never_rates_a_clip_again_even_if_the_vote_was_not_used(researcher):
    study = live_study(researcher, votes_per_clip=3, clips_per_session=8)
    first = plan.reserve(study, 1, rater=7)
    plan.settle(1, [])
    second = finish(study, 2, rater=7)
    assert not {t.item_id for t in first if t.slot_id} & {t.item_id for t in second if t.slot_id}
    assert why_no_work(study, rater=7) == "limit"


def test_counts_follow_a_decision_that_is_reversed(researcher):
    study = live_study(researcher, "pair", votes_per_clip=2, clips_per_session=10)
    used = slots_of(finish(study, 1))
    for keep in ([], used[:4], used):
        plan.settle(1, keep)
        assert plan.progress(study).done == len(keep)
        for item in study.items.annotate(n=Count("slots", Q(slots__state=Slot.State.DONE))):
            assert (item.done, item.need, abs(item.lean)) == (item.n, 2 - item.n, item.n)


def test_a_holder_reserves_once(researcher):
    study = live_study(researcher)
    plan.reserve(study, 1, 1)
    with pytest.raises(Refusal, match="already has its trials"):
        plan.reserve(study, 1, 1)


@pytest.mark.parametrize("preset", ["ccr", "pair"])
def test_each_pair_is_shown_equally_often_in_both_orders(researcher, preset):
    sessions = fill(live_study(researcher, preset, votes_per_clip=6))
    orders = Counter((t.item_id, t.other_first) for s in sessions for t in s if t.role == "test")
    assert set(orders.values()) == {3}


def test_the_reference_comes_first_in_dcr(researcher):
    study = live_study(researcher, "dcr")
    references = set(study.stimuli.filter(is_reference=True).values_list("rendition", flat=True))
    assert all(trial.rendition_ids[0] in references for trial in plan.reserve(study, 1, 1))


def test_whoever_rates_a_clip_rates_its_hidden_reference(researcher):
    study = live_study(researcher, "acr-hr", sources=9, votes_per_clip=3, clips_per_session=10)
    references = dict(study.stimuli.filter(is_reference=True).values_list("content", "pk"))
    for trials in fill(study):
        tests = [trial for trial in trials if trial.role == "test"]
        assert {references[t.content] for t in tests} <= {t.stimulus_id for t in tests}


def test_clips_meet_different_clips_in_each_round(researcher):
    study = live_study(researcher, sources=20, votes_per_clip=3, clips_per_session=10)
    groups = [{t.item_id for t in trials if t.slot_id} for trials in fill(study)]
    assert max(len(groups[0] & later) for later in groups[1:]) <= 5


def test_a_study_of_one_source_still_gives_whole_sessions(researcher):
    study = live_study(researcher, "pair", sources=1, votes_per_clip=2, clips_per_session=6)
    assert [len(slots_of(trials)) for trials in fill(study)] == [6, 6]


def test_an_adaptive_study_is_complete_only_when_told(researcher):
    study = live_study(researcher, votes_per_clip=1, target_interval=10, clips_per_session=4)
    fill(study)
    assert why_no_work(study, rater=99) == "held"
    plan.add_votes(study, {"source01/reference": 2})
    assert study.items.get(stimulus__name="source01/reference").wanted == 3
    assert len(fill(study, first=100)) == 2
    assert not plan.is_complete(study)
    plan.finish_sampling(study)
    assert why_no_work(study, rater=99) == "finished"


def test_added_pairs_are_served_first_whichever_way_they_are_named(researcher):
    study = live_study(researcher, "pair", pairs="active", clips_per_session=4)
    fill(study)
    plan.add_pairs(study, [("source02", "reference", "360p_200k")] * 2)
    assert plan.progress(study).open == 2
    item = study.items.get(stimulus__name="source02/360p_200k", other__condition="reference")
    assert item.pk in {trial.item_id for trial in finish(study, 100) if trial.slot_id}
    with pytest.raises(Refusal, match="has no pair"):
        plan.add_pairs(study, [("source02", "reference", "8k")])


def test_a_withdrawn_clip_is_not_shown_and_not_waited_for(researcher):
    study = live_study(researcher, "pair", votes_per_clip=1)
    clip = study.stimuli.get(name="source00/720p_500k")
    services.withdraw(clip)
    assert all(clip.rendition_id not in t.rendition_ids for s in fill(study) for t in s)
    assert plan.is_complete(study)
    services.withdraw(clip, False)
    assert plan.progress(study).open == 3


@pytest.mark.parametrize("build", [draft_study, live_study])
def test_a_preview_holds_nothing(researcher, build):
    trials = plan.preview(build(researcher, "ccr"))
    assert Counter(t.role for t in trials) == {"training": 3, "test": 16, "repeat": 2, "trap": 1}
    assert not Slot.objects.exists()
