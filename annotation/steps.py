"""The steps around the rating: consent, the quiz, the device checks and the questionnaire.

Each function takes a locked session. A step that is sent twice, or out of turn, changes nothing.
"""

import hashlib
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from django.utils import timezone

from annotation import clips, sessions, trials
from annotation.core.gate.requirements import Requirements
from annotation.gate.services import same_device, start_check
from annotation.models import DeviceCheck, Session
from common.refusal import Refusal
from studies import plan
from studies.models import Stimulus, Study

State, Stage = Session.State, Session.Stage

STEPS = {
    Stage.CONSENT: "consent",
    Stage.INSTRUCTIONS: "instructions",
    Stage.GATE: "gate",
    Stage.TRAINING: "trial",
    Stage.RATING: "trial",
    Stage.QUESTIONNAIRE: "questionnaire",
}


def current(session: Session) -> str:
    if session.state != State.ACTIVE:
        return "end"
    if session.device_check and not session.device_check.passed:
        return "gate"
    return STEPS[Stage(session.stage)]


def consent(session: Session, agreed: bool, device: str) -> None:
    if current(session) != "consent":
        return
    if not agreed:
        sessions.leave(session, "declined")
        return
    session.device = hashlib.sha256(device.encode()).hexdigest() if device else ""
    session.skipped = _passed_lately(session)
    session.stage = Stage.INSTRUCTIONS
    sessions.save(session, "device", "skipped", "stage")
    if "instructions" in session.skipped:
        _begin_checks(session)


def _remembered_since(study: Study) -> datetime:
    return timezone.now() - timedelta(hours=study.design.gate.remember_hours)


def _passed_lately(session: Session) -> list[str]:
    earlier = Session.objects.filter(
        study=session.study,
        rater=session.rater_id,
        device=session.device,
        started_at__gt=_remembered_since(session.study),
    ).exclude(device="")
    # A step that was itself skipped does not count, or the memory would never run out.
    return [
        step
        for step, stage in (("instructions", Stage.INSTRUCTIONS), ("training", Stage.TRAINING))
        if any(past.stage > stage and step not in past.skipped for past in earlier)
    ]


def answer_quiz(session: Session, answers: list[int], attempt: int | None = None) -> None:
    """`attempt` counts the tries before this one, so that a try sent twice is counted once."""
    if current(session) != "instructions" or attempt not in (None, session.quiz_attempts):
        return
    design = session.study.design
    if len(answers) != len(design.quiz):
        raise Refusal(f"The quiz has {len(design.quiz)} questions. Answer each of them.")
    session.quiz_attempts += 1
    sessions.save(session, "quiz_attempts")
    if answers == [question.options.index(question.answer) for question in design.quiz]:
        _begin_checks(session)
    elif session.quiz_attempts >= design.quiz_attempts:
        sessions.end(session, State.SCREENED_OUT, "quiz")


def _begin_checks(session: Session) -> None:
    session.stage = Stage.GATE
    sessions.save(session, "stage")
    if session.preview:
        _begin_rating(session)
    else:
        _open_check(session)


def _open_check(session: Session) -> None:
    remembered = DeviceCheck.objects.filter(
        session__rater=session.rater_id, session__started_at__gt=_remembered_since(session.study)
    )
    session.device_check = start_check(requirements(session.study), remembered=remembered)
    sessions.save(session, "device_check")


def requirements(study: Study) -> Requirements:
    gate, codecs = study.design.gate, set(_codecs(study.public_id))
    if study.design.trap_rate:
        codecs |= set(map(clips.trap_codec, codecs))
    return Requirements(
        hdr=gate.hdr,
        headroom=gate.hdr and gate.headroom,
        codecs=tuple(sorted(codecs)),
        min_screen_long=gate.min_screen_width,
        min_screen_short=gate.min_screen_height,
        min_mbps=gate.min_mbps,
        colour_vision=gate.colour_vision,
        acuity=gate.acuity,
        viewing_distance=gate.viewing_distance,
    )


@lru_cache(maxsize=256)
def _codecs(public_id: str) -> tuple[str, ...]:
    """Launch fixes a study's clips, so each process reads them once."""
    stimuli = Stimulus.objects.filter(study__public_id=public_id)
    return tuple(stimuli.values_list("rendition__codec", flat=True).distinct())


def follow_check(session: Session) -> None:
    """Move on if the device checks have come to a verdict."""
    check = session.device_check
    if session.state != State.ACTIVE or not check:
        return
    if check.turned_away:
        sessions.end(session, State.SCREENED_OUT, "gate")
    elif check.passed and session.stage == Stage.GATE:
        _begin_rating(session)


def resume(session: Session, display: dict[str, Any]) -> None:
    """The page was opened. On a device that has not been checked, the checks start again."""
    check = session.device_check
    moved = check and check.passed and not same_device(check, display)
    if moved and current(session) in ("gate", "trial"):
        _open_check(session)
    follow_check(session)
    if session.state == State.ACTIVE:
        sessions.save(session)


def _begin_rating(session: Session) -> None:
    try:
        trials.deal(session)
    except plan.NoWork as no_work:
        sessions.end(session, State.TURNED_AWAY, no_work.reason)


def answer_questionnaire(session: Session, answers: dict[str, str]) -> None:
    """Answers are keyed by the question's text. Any question may be left out."""
    if current(session) != "questionnaire":
        return
    asked = {question.text: question.options for question in session.study.design.questionnaire}
    given = {text: answer for text, answer in answers.items() if answer}
    for text, answer in given.items():
        if text not in asked or (asked[text] and answer not in asked[text]):
            raise Refusal("That is not one of the questionnaire's choices. Reload the page.")
    session.answers = given
    sessions.save(session, "answers")
    sessions.end(session, State.FINISHED)
