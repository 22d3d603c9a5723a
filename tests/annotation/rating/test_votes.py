import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import IntegrityError, connection, transaction
from django.db.models import F
from django.test import Client
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from annotation import sessions, trials
from annotation.models import ClipReport, Role, Vote
from studies import plan
from tests.support.gate import SDR_DISPLAY
from tests.support.rating import CLEAN_PLAYBACK, ApiRater, bare_study

pytestmark = pytest.mark.django_db


@pytest.fixture
def rater(researcher):
    return ApiRater.arrive(bare_study(researcher, clips_per_session=4)).go_to("trial")


def test_a_vote_sent_again_changes_nothing(rater):
    ballot = rater.watch().ballot(31)
    rater.post("votes", **ballot).watch().post("votes", **ballot | {"score": 99})
    assert list(Vote.objects.values_list("score", flat=True)) == [31]
    assert rater.state["trial"]["position"] == 1


def test_the_last_vote_sent_again_gives_the_same_code(rater):
    ballot = rater.vote().vote().vote().watch().ballot()
    codes = {rater.post("votes", **ballot).state["ending"]["code"] for _ in range(2)}
    assert codes == {rater.session.code}


@pytest.mark.django_db(transaction=True)
def test_votes_sent_at_once_are_stored_once(rater):
    ballot = rater.watch().ballot()

    def send(_):
        try:
            return Client().post(rater.path + "votes", ballot, "application/json").status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(send, range(6))) == {200}
    assert (Vote.objects.count(), rater.session.position) == (1, 1)


def test_a_vote_that_loses_the_race_with_expiry_is_refused_and_not_stored(rater):
    read_earlier = sessions.find(rater.watch().session.pk)
    rater.post("leave")
    with pytest.raises(trials.OutOfTurn):
        trials.cast(read_earlier, 0, 50, CLEAN_PLAYBACK)
    assert (Vote.objects.count(), rater.session.position) == (0, 0)


def test_a_vote_cannot_be_changed_deleted_or_doubled(rater):
    vote = rater.vote().session.votes.get()
    everything = Vote.objects.all()
    for change in (vote.save, vote.delete, everything.delete, lambda: everything.update(score=1)):
        with pytest.raises(TypeError):
            change()
    with pytest.raises(IntegrityError), transaction.atomic():
        Vote.objects.create(session=vote.session, trial=vote.trial, score=1)


def test_the_server_s_clock_refuses_a_vote_before_the_clip_could_end(rater):
    rater.session.trials.update(duration=60)
    assert rater.send("votes", **rater.ballot(seconds=99, decision_seconds=99)).status_code == 425
    assert 61.5 <= rater.vote().session.votes.get().seconds < 120
    assert rater.send("votes", **rater.ballot()).status_code == 425


@pytest.mark.parametrize(("side_by_side", "seconds"), [(False, 0.8), (True, 0.4)])
def test_two_clips_take_twice_as_long_unless_side_by_side(researcher, side_by_side, seconds):
    study = bare_study(researcher, "pair", side_by_side=side_by_side)
    trial = ApiRater.arrive(study).go_to("trial").session.trials.first()
    assert trial.duration == pytest.approx(seconds)


def test_a_vote_for_a_later_trial_is_refused(rater):
    assert rater.watch().send("votes", **rater.ballot() | {"position": 1}).status_code == 409


def test_a_vote_takes_five_queries_and_its_transaction(rater, django_assert_max_num_queries):
    ballot = rater.watch().ballot()
    with django_assert_max_num_queries(7):
        rater.post("votes", **ballot)


@pytest.mark.parametrize(
    ("preset", "score"),
    [("quality", 101), ("quality", -1), ("acr", 2.5), ("acr", 0), ("ccr", 4), ("pair", 0)]
    + [("quality", odd) for odd in ("50", "nan", float("nan"), True, [50], 10**400)],
    ids=lambda value: str(value)[:8],
)
def test_an_answer_off_the_scale_is_refused(researcher, preset, score):
    rater = ApiRater.arrive(bare_study(researcher, preset)).go_to("trial").watch()
    assert rater.send("votes", **rater.ballot(score)).status_code == 400
    assert not Vote.objects.exists()


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(st.characters(), max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=5,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(field=st.sampled_from(["position", "playback", "display", "answers", "comment"]), value=JSON)
def test_no_body_makes_the_server_fail(rater, field, value):
    body = rater.ballot(50) | {"reason": "other", "answers": [], "agreed": True, field: value}
    for name in ("votes", "reports", "resume", "quiz", "consent", "questionnaire"):
        with transaction.atomic():
            response = rater.watch().client.post(rater.path + name, body, "application/json")
            transaction.set_rollback(True)
        assert response.status_code in (200, 400, 409)


@pytest.mark.parametrize(
    "body", ["", "[1]", "null", b"\xff", "[" * 50_000, json.dumps("x" * 200_000)], ids=len
)
def test_a_malformed_body_gets_one_line(rater, body):
    response = rater.client.post(rater.path + "votes", body, "application/json")
    assert response.status_code == 400
    assert "\n" not in response.json()["error"]


@pytest.mark.parametrize("preset", ["ccr", "pair"])
def test_a_comparison_is_stored_about_its_stimulus_whichever_side_it_was_on(researcher, preset):
    rater = ApiRater.arrive(bare_study(researcher, preset, clips_per_session=10)).finish(
        lambda _: 1
    )
    for vote in rater.session.votes.exclude(other=F("stimulus")):
        second_file = vote.trial.clips[1]["file"]
        assert vote.score == (1 if vote.stimulus.rendition.file == second_file else -1)
    assert {vote.score for vote in rater.session.votes.all()} == {1, -1}


@pytest.mark.parametrize(
    ("playback", "fault"),
    [
        ({"frames": 95, "dropped": 5}, ""),
        ({"frames": 94, "dropped": 6}, "dropped_frames"),
        ({"frames": 0}, "dropped_frames"),
        ({"stalls": 1}, "stalled"),
        ({"hidden": 1}, "hidden"),
        ({"drift": 0.2}, "out_of_sync"),
        ({"replays": ["hidden"]}, ""),
    ],
)
def test_a_faulty_playback_is_recorded_and_its_clip_reissued(rater, playback, fault):
    session = rater.vote(**playback).finish().session
    vote = session.votes.get(trial__position=0)
    assert vote.fault == fault
    assert playback.items() <= vote.playback.items()
    assert session.use, session.use_reasons
    assert plan.progress(session.study).done == (3 if fault else 4)


@pytest.mark.parametrize("display", [SDR_DISPLAY, None])
def test_a_vote_from_a_display_that_left_hdr_is_not_usable(rater, display):
    ballot = rater.watch().ballot() | {"display": display}
    rater.post("votes", **{name: value for name, value in ballot.items() if value is not None})
    assert Vote.objects.get().fault == "display"


def test_the_slider_starts_at_random_but_the_same_after_a_reload(researcher):
    rater = ApiRater.arrive(bare_study(researcher, clips_per_session=8)).go_to("trial")
    starts = []
    while rater.step == "trial":
        starts.append(rater.state["trial"]["start"])
        assert rater.refresh().state["trial"]["start"] == starts[-1]
        rater.vote()
    assert len(set(starts)) > 3
    assert [vote.playback["start"] for vote in Vote.objects.order_by("pk")] == starts


def test_reporting_skips_a_clip_but_only_so_often(rater):
    for position in (0, 0, 1, 2, 2):
        rater.post("reports", position=position, reason="broken", comment="All black")
    assert (rater.state["trial"]["position"], ClipReport.objects.count()) == (2, 3)
    session = rater.finish().session
    assert session.votes.filter(role=Role.TEST).count() == 2
    assert plan.progress(session.study).done <= 2
