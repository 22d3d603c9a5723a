"""A session's beginning and its end. `annotation.steps` and `annotation.trials` lie between."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import connection, transaction
from django.http import Http404
from django.utils import timezone

from annotation import clips
from annotation.entrances import OPEN, entrance_of
from annotation.models import Rater, Session
from annotation.screening import is_barred, screen_session
from common.database.statements import fetch
from common.refusal import Refusal
from studies import plan
from studies.models import Study

State, Stage = Session.State, Session.Stage

# No look-alikes such as 0 and O: people type these codes.
CODE_LETTERS = "ACDEFHJKMNPRTUVWXY3479"
CODE_LENGTH = 10
# Until rating starts a session holds no work, so a slow reader is given longer.
PATIENCE_BEFORE_RATING = timedelta(hours=1)


class NotEligible(Refusal):
    reason = "not_eligible"


def enter(study: Study, rater: Rater, channel: str = OPEN) -> Session:
    """Resume the rater's session in this study, or start one.

    Raises a `Refusal`: `NotEligible`, `plan.NoWork` or the channel's own. No work is reserved until
    the rater has passed the device checks.
    """
    with transaction.atomic():
        # The lock makes a double click wait, and then find the session of the first click.
        rater = Rater.objects.select_for_update().get(pk=rater.pk)
        if active := rater.sessions.filter(study=study, state=State.ACTIVE).first():
            return active
        check_entry(study, rater)
        session = Session.objects.create(study=study, rater=rater, channel=channel)
        entrance_of(session).admit(session)
        return session


def check_entry(study: Study, rater: Rater | None) -> None:
    """Raise what `enter` would for a new session, short of asking the channel."""
    if rater and (
        is_barred(study, rater)
        or rater.sessions.filter(study=study, state=State.SCREENED_OUT).exists()
    ):
        raise NotEligible("You are not eligible for this study. Thank you for your interest.")
    plan.check_work(study, rater.pk if rater else None)


def last_finished(study: Study, rater: Rater) -> Session | None:
    """Where a rater who lost their last page can see the code again."""
    return Session.objects.filter(study=study, rater=rater, state=State.FINISHED).last()


@transaction.atomic
def start_preview(study: Study) -> Session:
    """A session that needs no particular display, holds no work and stores no votes."""
    plan.preview(study)  # Refuses now, in the admin, if there is nothing to show.
    rater = Rater.objects.create()
    return Session.with_previews.create(study=study, rater=rater, channel="preview", preview=True)


def find(session_id: int, only: tuple[str, ...] = ()) -> Session:
    if session := fetch(Session, "study", "device_check", only=only, pk=session_id):
        return session
    raise Http404


@contextmanager
def locked(session_id: int) -> Iterator[Session]:
    """A transaction in which nothing else changes the session: not a second tab, not expiry."""
    with transaction.atomic():
        if connection.features.has_select_for_update:
            list(Session.with_previews.select_for_update().filter(pk=session_id).values("pk"))
        yield find(session_id)


def save(session: Session, *fields: str) -> None:
    session.last_seen_at = timezone.now()
    session.save(update_fields=[*fields, "last_seen_at"])


def end(session: Session, state: Session.State, reason: str = "") -> None:
    """End a locked, active session, and settle the work that it held."""
    session.state, session.end_reason, session.ended_at = state, reason, timezone.now()
    if state == State.FINISHED:
        session.stage = Stage.DONE
    if state == State.FINISHED and not session.preview:
        session.code = "".join(secrets.choice(CODE_LETTERS) for _ in range(CODE_LENGTH))
    session.save(update_fields=["state", "end_reason", "ended_at", "stage", "code"])
    clips.delete_copies(session)
    if session.preview:
        return
    if state == State.FINISHED:
        screen_session(session)
    elif session.trial_count:
        shown = session.trials.filter(position__lte=session.position, slot_id__isnull=False)
        plan.give_back(session.pk, seen=list(shown.values_list("slot_id", flat=True)))
    entrance_of(session).ended(session)


def leave(session: Session, reason: str) -> None:
    """End a locked session that the rater will not go on with."""
    if session.state != State.ACTIVE:
        return
    if session.stage == Stage.QUESTIONNAIRE:  # Every vote is in, and the questions are optional.
        end(session, State.FINISHED)
    elif session.device_check and session.device_check.turned_away:
        end(session, State.SCREENED_OUT, "gate")
    else:
        end(session, State.ABANDONED, reason)


def _is_idle(session: Session) -> bool:
    patience = timedelta(minutes=session.study.design.idle_minutes)
    if not session.trial_count or session.preview:
        patience = max(patience, PATIENCE_BEFORE_RATING)
    return session.last_seen_at + patience < timezone.now()


def expire_idle() -> int:
    """End the sessions that have gone silent, so that their work goes to other raters."""
    expired = 0
    active = Session.with_previews.filter(state=State.ACTIVE).prefetch_related("study")
    for candidate in filter(_is_idle, active):
        with locked(candidate.pk) as session:
            if _is_idle(session):  # A vote may have come since the list was read.
                leave(session, "idle")
                expired += 1
    return expired


def delete_old_previews() -> None:
    old = Session.with_previews.filter(
        preview=True, ended_at__lt=timezone.now() - PATIENCE_BEFORE_RATING
    )
    with transaction.atomic():
        raters = list(old.values_list("rater_id", flat=True))
        old.delete()
        Rater.objects.filter(pk__in=raters).delete()
