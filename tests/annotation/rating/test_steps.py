from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client

from annotation import sessions
from annotation.models import Rater, Role, Session, Vote
from annotation.tasks import expire_sessions
from studies import plan
from studies.models import Slot
from tests.support.gate import HDR_DISPLAY
from tests.support.rating import ApiRater, bare_study, playable_collection

pytestmark = pytest.mark.django_db

QUIZ = [
    {"text": "What do you judge?", "options": ["The sound", "The picture"], "answer": "The picture"}
]
QUESTIONS = [{"text": "Your room?", "options": ["Dark", "Bright"]}, {"text": "Anything else?"}]


def go_back(**age):
    earlier = {
        name: F(name) - timedelta(**age) for name in ("started_at", "last_seen_at", "ended_at")
    }
    Session.with_previews.update(**earlier)


def test_no_step_can_be_jumped(researcher):
    rater = ApiRater.arrive(bare_study(researcher, questionnaire=QUESTIONS))
    ballot = {"position": 0, "score": 50, "playback": {"frames": 9}}
    assert rater.post("quiz", answers=[]).step == "consent"
    for step in ("consent", "instructions", "gate"):
        assert rater.go_to(step).post("questionnaire", answers={}).step == step
        assert rater.send("votes", **ballot).status_code == 409
        assert rater.client.get(rater.path + "clips/0/0").status_code == 404
    rater.go_to("trial").vote()
    assert rater.post("questionnaire", answers={}).step == "trial"
    assert rater.session.code == "", "There is no code until every vote is stored."


def test_declining_consent_ends_the_session_without_a_code(researcher):
    rater = ApiRater.arrive(bare_study(researcher)).post("consent", agreed=False, device="mine")
    assert (rater.state["ending"]["reason"], rater.state["ending"]["code"]) == ("declined", "")
    assert rater.session.device == ""


def test_the_quiz_hides_its_answers_and_counts_a_resent_try_once(researcher):
    rater = ApiRater.arrive(bare_study(researcher, quiz=QUIZ, quiz_attempts=2)).go_to(
        "instructions"
    )
    assert rater.state["quiz"] == [{"question": QUIZ[0]["text"], "options": QUIZ[0]["options"]}]
    assert rater.send("quiz", answers=[]).status_code == 400
    for _ in range(3):
        assert rater.post("quiz", answers=[0], attempt=0).state["attempt"] == 1
    assert rater.post("quiz", answers=[0], attempt=1).state["ending"]["reason"] == "quiz"
    assert rater.post("quiz", answers=[1]).step == "end"


def test_the_questionnaire_takes_only_its_own_choices(researcher):
    rater = ApiRater.arrive(bare_study(researcher, questionnaire=QUESTIONS)).go_to("questionnaire")
    for wrong in ({"Your room?": "Mauve"}, {"Your name?": "Al"}, {"Anything else?": "\0"}):
        assert rater.send("questionnaire", answers=wrong).status_code == 400
    answers = {"Your room?": "Dark", "Anything else?": "<b>Nö</b>"}
    assert rater.post("questionnaire", answers=answers).step == "end"
    assert rater.session.answers == answers


def test_practice_gets_feedback_and_nothing_else_does(researcher):
    rater = ApiRater.arrive(bare_study(researcher, training_clips=2)).go_to("trial")
    rater.session.trials.update(expected=80)
    assert rater.state["trial"]["training"]
    assert rater.vote(70).state["feedback"] == {"answer": 70, "expected": 80, "close": True}
    assert rater.vote(10).state["feedback"]["close"] is False
    assert not rater.state["trial"]["training"]
    assert "feedback" not in rater.vote(10).state


@pytest.mark.parametrize(
    ("device", "hours_later", "skips"),
    [("a laptop", 1, True), ("a phone", 1, False), ("a laptop", 25, False)],
)
def test_a_returning_rater_skips_what_they_passed_lately_on_that_device(
    researcher, device, hours_later, skips
):
    study = bare_study(researcher, quiz=QUIZ, training_clips=1)
    first = ApiRater.arrive(study).finish()
    Session.objects.update(use=True)
    go_back(hours=hours_later)
    again = ApiRater.arrive(study, first.client).post("consent", agreed=True, device=device)
    assert again.step == ("gate" if skips else "instructions")
    assert again.go_to("trial").session.trials.filter(role=Role.TRAINING).exists() != skips


def test_a_session_opened_on_another_device_is_checked_again_and_then_goes_on(researcher):
    rater = ApiRater.arrive(bare_study(researcher)).go_to("trial").vote()
    assert rater.post("resume", display=HDR_DISPLAY).step == "trial"
    ballot = rater.watch().ballot()
    assert rater.post("resume", display=HDR_DISPLAY | {"width": 800}).step == "gate"
    assert rater.send("votes", **ballot).status_code == 409
    assert rater.go_to("trial").state["trial"]["position"] == 1
    assert Slot.objects.count() == 2


def test_an_abandoned_slot_goes_to_another_rater_and_only_they_finish(researcher, run_jobs):
    collection = playable_collection(researcher, sources=1)
    study = bare_study(researcher, collection=collection, votes_per_clip=1, clips_per_session=4)
    first = ApiRater.arrive(study).go_to("trial").vote()
    assert "Other raters hold" in Client().get(f"/rate/{study.public_id}/").text

    go_back(minutes=29)
    assert sessions.expire_idle() == 0
    go_back(minutes=2)
    expire_sessions.enqueue(label="Expire")
    run_jobs()
    second = ApiRater.arrive(study).finish()

    assert first.watch().send("votes", **first.ballot()).status_code == 409
    assert first.refresh().state["ending"]["reason"] == "idle"
    assert (first.session.code, bool(first.session.pay)) == ("", False)
    assert second.session.pay
    assert plan.is_complete(study)


def test_a_rater_who_goes_silent_after_the_last_vote_has_still_finished(researcher):
    rater = ApiRater.arrive(bare_study(researcher, questionnaire=QUESTIONS)).go_to("questionnaire")
    go_back(hours=1)
    sessions.expire_idle()
    assert rater.refresh().state["ending"]["code"]


def test_leaving_gives_the_work_back_at_once_and_keeps_the_votes(researcher):
    study = bare_study(researcher)
    rater = ApiRater.arrive(study).go_to("trial").vote().post("leave").post("leave")
    assert rater.state["ending"]["outcome"] == "abandoned"
    assert (plan.progress(study).held, Vote.objects.count()) == (0, 1)


def test_old_previews_leave_nothing_behind(researcher):
    sessions.start_preview(bare_study(researcher))
    for _ in range(2):
        go_back(hours=2)
        sessions.expire_idle()
        sessions.delete_old_previews()
    assert not Session.with_previews.exists()
    assert not Rater.objects.exists()
