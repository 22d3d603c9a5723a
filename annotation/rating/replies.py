"""Everything that the rater's browser is told. No stimulus, role or answer may get in here."""

from dataclasses import asdict
from typing import Any

from annotation import steps, trials
from annotation.core.playback import MAX_DRIFT_SECONDS
from annotation.entrances import entrance_of
from annotation.gate.services import check_url
from annotation.models import Role, Session, Trial
from annotation.rating.wording import clip_names, farewell
from annotation.tokens import session_path

Reply = dict[str, Any]


def state(session: Session) -> Reply:
    step = steps.current(session)
    return {"step": step, "preview": session.preview} | DETAILS[step](session)


def _consent(session: Session) -> Reply:
    return {"text": session.study.design.consent}


def _instructions(session: Session) -> Reply:
    design = session.study.design
    return {
        "text": design.briefing,
        "quiz": [{"question": item.text, "options": item.options} for item in design.quiz],
        "attempt": session.quiz_attempts,
        "attempts": design.quiz_attempts,
    }


def _gate(session: Session) -> Reply:
    assert session.device_check
    return {"gate": check_url(session.device_check)}


def _trial(session: Session) -> Reply:
    design, position, base = session.study.design, session.position, session_path(session)

    def clips(at: int) -> list[str]:
        count = design.clips_per_trial if at < session.trial_count else 0
        return [f"{base}clips/{at}/{index}" for index in range(count)]

    return {
        "trial": {
            "position": position,
            "count": session.trial_count,
            "training": session.stage == Session.Stage.TRAINING,
            "clips": clips(position),
            "next_clips": clips(position + 1),
            "start": trials.slider_start(session, position) if design.scale.continuous else None,
        },
        "task": {
            "prompt": design.prompt,
            "scale": asdict(design.scale),
            "clip_names": clip_names(design),
            "side_by_side": design.side_by_side,
            "native_size": design.native_size,
            "hdr": design.gate.hdr and not session.preview,
            "gate": check_url(session.device_check) if session.device_check else "",
            "max_dropped": design.screening.max_dropped_frames,
            "max_drift": MAX_DRIFT_SECONDS,
            "max_replays": design.screening.max_replays,
        },
    }


def _questionnaire(session: Session) -> Reply:
    questions = session.study.design.questionnaire
    return {"questions": [{"question": item.text, "options": item.options} for item in questions]}


def _end(session: Session) -> Reply:
    title, message = farewell(session)
    page = {"outcome": session.state, "reason": session.end_reason, "title": title}
    ending = page | {"message": message} | asdict(entrance_of(session).ending(session))
    failed_check = session.end_reason == "gate"
    return {"ending": ending} | (_gate(session) if failed_check else {})


DETAILS = {
    "consent": _consent,
    "instructions": _instructions,
    "gate": _gate,
    "trial": _trial,
    "questionnaire": _questionnaire,
    "end": _end,
}


def feedback(session: Session, trial: Trial | None, answer: float) -> Reply:
    """After a practice vote, how it compares with the known answer."""
    if not trial or trial.role != Role.TRAINING:
        return {}
    design = session.study.design
    if trial.expected is None:
        return {"feedback": {"answer": answer, "expected": None, "close": None}}
    expected = design.score(trial.expected, trial.other_first)
    close = abs(answer - expected) <= design.scale.span / 4
    return {"feedback": {"answer": answer, "expected": expected, "close": close}}
