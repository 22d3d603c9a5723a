import pytest

from annotation import screening, votes
from annotation.models import Vote
from studies import services
from tests.support.crowd_model import Person, rate_session, true_quality
from tests.support.studies import live_study, rated_study

pytestmark = pytest.mark.django_db


def test_used_ratings_hold_only_clean_test_votes_of_used_sessions(researcher):
    study = live_study(researcher)
    truth = true_quality(study)
    good = rate_session(study, Person(study.design, truth), faults=2)
    rate_session(study, Person(study.design, truth, "constant"))
    rate_session(study, Person(study.design, truth), drops_out=True)
    rated_study(researcher, votes_per_clip=1)

    table = votes.used_ratings(study)
    assert list(table.columns) == ["rater", "stimulus", "content", "condition", "score"]
    kept = good.votes.filter(role="test", fault="").order_by("pk")
    assert len(table) == 14
    assert table.to_numpy().tolist() == [
        [good.rater.pseudonym, v.stimulus.name, v.stimulus.content, v.stimulus.condition, v.score]
        for v in kept
    ]
    assert len(table["stimulus"].cat.categories) == 14


def test_the_winner_is_the_clip_that_the_score_favours(researcher):
    study = rated_study(researcher, "pair", ties=True, votes_per_clip=2)
    table = votes.used_comparisons(study)
    assert list(table.columns) == ["rater", "content", "condition_a", "condition_b", "winner"]
    assert list(table["winner"]) == [
        {1: vote.stimulus.condition, 0: "tie", -1: vote.other.condition}[vote.score]
        for vote in votes.used_votes(study).order_by("pk")
    ]
    wins = table["winner"].value_counts()
    assert wins["tie"] and wins["reference"] > wins.get("360p_200k", 0)


def test_ccr_comparisons_carry_their_grade_and_leave_out_the_reference_against_itself(researcher):
    table = votes.used_comparisons(rated_study(researcher, "ccr", votes_per_clip=2))
    assert set(table["condition_b"]) == {"reference"}
    assert "reference" not in set(table["condition_a"])
    assert table["score"].mean() < 0


def test_a_study_without_votes_gives_empty_tables(researcher):
    study = live_study(researcher, "pair")
    assert votes.used_ratings(study).shape == votes.used_comparisons(study).shape == (0, 5)


def test_votes_on_a_withdrawn_clip_are_kept_but_not_used(researcher):
    study = rated_study(researcher, votes_per_clip=2)
    clip, stored = study.stimuli.first(), Vote.objects.count()
    services.withdraw(clip)
    names = set(votes.used_ratings(study)["stimulus"])
    assert len(names) == 15 and clip.name not in names
    assert Vote.objects.count() == stored


def test_the_summary_counts_the_funnel_and_the_reasons(researcher):
    study = live_study(researcher)
    truth = true_quality(study)
    sessions = [rate_session(study, Person(study.design, truth, seed=n)) for n in range(3)]
    rate_session(study, Person(study.design, truth), drops_out=True)
    rate_session(study, Person(study.design, truth), faults=12)
    screening.override(sessions[0], "use", False, "A colleague", researcher)

    summary = votes.summary(study)
    assert list(summary.funnel.values()) == [5, 5, 5, 5, 5, 4, 2]
    assert summary.exclusions == {"Researcher's decision": 1, "Playback faults": 1}
    assert (summary.paid, summary.excluded, summary.abandoned, summary.overridden) == (4, 2, 1, 1)
