"""Deal a session its trials, and take its votes. `deal` and `report` take a locked session."""

import random
from dataclasses import fields
from typing import Any

from django.db import transaction
from django.utils import timezone

from annotation import clips, sessions
from annotation.core.playback import LEAST_SHARE_OF_DURATION, Playback
from annotation.gate.services import recheck
from annotation.models import ClipReport, Role, Session, Trial, Vote
from common.database.statements import fetch, fetch_all, insert, update, update_and_insert
from common.refusal import Refusal
from studies import plan
from studies.core.order import PlannedTrial
from transcode.models import Rendition

Stage = Session.Stage

READ_FOR_A_CLIP = ("clips", "session__state", "session__position", "session__device_check__state")
READ_FOR_A_VOTE = (
    *("state", "stage", "preview", "seed", "position", "trial_count", "turn_started_at"),
    *("study__stored_design", "device_check__state", "device_check__requirements"),
)


class OutOfTurn(Refusal):
    pass


class TooEarly(Refusal):
    pass


def deal(session: Session) -> None:
    """Reserve the session's work and fix its trials. Raises `plan.NoWork`."""
    study = session.study
    if session.preview:
        planned = plan.preview(study, seed=session.seed)
    else:
        training = "training" not in session.skipped
        planned = plan.reserve(study, session.pk, session.rater_id, training=training)
    wanted = {rendition for trial in planned for rendition in trial.rendition_ids}
    renditions = Rendition.objects.defer("metrics").in_bulk(wanted)
    trials = [
        _trial(session, position, trial, [renditions[pk] for pk in trial.rendition_ids])
        for position, trial in enumerate(planned)
    ]
    insert(trials)
    session.trial_count = len(trials)
    sessions.save(session, "trial_count")
    _turn_to(session, trials[0])


def _trial(session: Session, position: int, planned: PlannedTrial, shown: list[Rendition]) -> Trial:
    design = session.study.design
    trial = Trial(session=session, position=position, role=planned.role, slot_id=planned.slot_id)
    trial.expected = planned.expected
    if planned.role == Role.TRAP:
        assert planned.expected is not None
        trial.clips = [clips.trap(like, design.scale, planned.expected) for like in shown]
    else:
        trial.other_first = planned.other_first
        if not session.preview:
            trial.stimulus_id, trial.other_id = planned.stimulus_id, planned.other_id
        describe = clips.repeat if planned.role == Role.REPEAT else clips.plain
        trial.clips = [describe(rendition) for rendition in shown]
    seconds = [clip["seconds"] for clip in trial.clips]
    trial.duration = max(seconds) if design.side_by_side else sum(seconds)
    return trial


def playable(session_id: int, position: int) -> Trial | None:
    """A session's trial, if it is the one that is due or the next."""
    related = "session", "session__device_check"
    trial = fetch(Trial, *related, only=READ_FOR_A_CLIP, session=session_id, position=position)
    if trial and _is_rating(trial.session) and position - trial.session.position in (0, 1):
        return trial
    return None


def _is_rating(session: Session) -> bool:
    check = session.device_check
    return session.state == Session.State.ACTIVE and (not check or check.passed)


def slider_start(session: Session, position: int) -> int:
    scale = session.study.design.scale
    return random.Random(f"{session.seed} {position}").randint(int(scale.low), int(scale.high))


def _turn_to(session: Session, trial: Trial | None, vote: Vote | None = None) -> bool:
    """Move on to a trial, or past the last, and store the vote that leads there.

    It does neither, and gives False, if the session has changed since it was read.
    """
    unchanged = {"id": session.pk, "state": Session.State.ACTIVE, "position": session.position}
    now = timezone.now()
    changes = {"turn_started_at": now, "last_seen_at": now}
    if trial:
        stage = Stage.TRAINING if trial.role == Role.TRAINING else Stage.RATING
        progress = {"position": trial.position, "stage": stage}
    else:
        progress = {"position": session.trial_count, "stage": Stage.QUESTIONNAIRE}
    for name, value in (changes | progress).items():
        setattr(session, name, value)
    if vote and not session.preview:
        return update_and_insert(Session, unchanged, changes | progress, vote)
    return bool(update(Session, unchanged, **changes, **progress))


def _finish_if_done(session: Session) -> None:
    if session.stage == Stage.QUESTIONNAIRE and not session.study.design.questionnaire:
        sessions.end(session, Session.State.FINISHED)


def _due(session: Session, position: int) -> tuple[Trial, Trial | None]:
    """The trial at this position, if it is the one that is due, and the one after it."""
    if not (_is_rating(session) and position == session.position < session.trial_count):
        raise OutOfTurn("This clip is not the one that is due. Reload the page to go on.")
    both = fetch_all(Trial, session=session.pk, position__gte=position, position__lte=position + 1)
    found = {trial.position: trial for trial in both}
    return found[position], found.get(position + 1)


def cast(
    session: Session,
    position: int,
    answer: float,
    playback: dict[str, Any],
    display: dict[str, Any] | None = None,
) -> Trial | None:
    """Store a vote and return its trial. If that trial has been answered, the first vote stands."""
    if position < session.position:
        return None
    trial, following = _due(session, position)
    design = session.study.design
    if not design.scale.accepts(answer):
        raise Refusal(f"{answer:g} is not on this study's scale. Choose one of its answers.")
    assert session.turn_started_at
    seconds = (timezone.now() - session.turn_started_at).total_seconds()
    if seconds < LEAST_SHARE_OF_DURATION * trial.duration:
        raise TooEarly("The clip cannot have ended yet. Watch all of it, then vote.")
    if design.scale.continuous:
        playback = playback | {"start": slider_start(session, position)}
    vote = Vote(
        session=session,
        trial=trial,
        role=trial.role,
        stimulus_id=trial.stimulus_id,
        other_id=trial.other_id,
        score=answer if trial.role == Role.TRAP else design.score(answer, trial.other_first),
        fault=_fault(session, playback, display),
        seconds=seconds,
        playback=playback,
    )
    if following:
        if _turn_to(session, following, vote):
            return trial
    else:
        with transaction.atomic():
            if _turn_to(session, None, vote):
                _finish_if_done(session)
                return trial
    # A twin of this request, or expiry, came first.
    session.refresh_from_db()
    return cast(session, position, answer, playback, display)


def _fault(session: Session, playback: dict[str, Any], display: dict[str, Any] | None) -> str:
    design, check = session.study.design, session.device_check
    if check and (recheck(check, display) if display else design.gate.hdr):
        return Vote.Fault.DISPLAY
    measured = {f.name: playback[f.name] for f in fields(Playback) if f.name in playback}
    return Playback(**measured).fault(design.screening.max_dropped_frames)


def skips_allowed(session: Session) -> int:
    """Reporting a clip skips it, but not so often that a rater could be paid for skipping."""
    return max(2, session.trial_count // 10)


def report(session: Session, position: int, reason: str, comment: str) -> None:
    if position < session.position:
        return
    trial, following = _due(session, position)
    if not session.preview:
        ClipReport.objects.update_or_create(
            trial=trial, defaults={"reason": reason, "comment": comment}
        )
    if ClipReport.objects.filter(trial__session=session).count() <= skips_allowed(session):
        _turn_to(session, following)
        _finish_if_done(session)
