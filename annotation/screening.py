"""Decide whether a session is paid and whether its votes are used. Votes are never changed."""

import math

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from annotation.core import screening as rules
from annotation.models import Block, Override, Rater, Role, Screening, Session, Vote
from common.database.steps import Writing
from common.refusal import Refusal
from studies import plan
from studies.core.design import Design
from studies.models import Study

DECIDED = ["pay", "pay_reasons", "use", "use_reasons"]
SESSIONS_PER_WRITE = 100
NOTABLE_CHANGE = 0.02
# One poor session may be bad luck.
LEAST_SESSIONS_TO_BAR = 2


def screened_sessions() -> QuerySet[Session]:
    """Sessions finished here. Imported ones have no trials, and are not screened."""
    return Session.objects.filter(state=Session.State.FINISHED, trial_count__gt=0)


@transaction.atomic
def screen_session(session: Session) -> None:
    """Judge a finished session by itself, count its usable votes, and reissue the rest."""
    answers = session.votes.annotate(decided=F("seconds") - F("trial__duration")).values_list(
        "role",
        "stimulus_id",
        "other_id",
        "trial__other_first",
        "score",
        "trial__expected",
        "fault",
        "decided",
        "playback__decision_seconds",
    )
    design = session.study.design
    session.measures |= rules.measure(design, list(map(rules.Answer._make, answers)))
    _decide(session, design, list(session.overrides.order_by("pk")))
    session.save(update_fields=[*DECIDED, "measures"])
    _settle(session)


def screen_study(study: Study, writing: Writing = transaction.atomic) -> None:
    """Judge each session by its agreement with the others. New votes can reverse a verdict.

    It changes only whether votes are used, never pay. A job passes its `run.writing`.
    """
    import numpy as np

    from annotation.core.screening_agreement import Votes, agreement, reliability
    from annotation.votes import as_array

    design = study.design
    sessions = list(
        screened_sessions()
        .filter(study=study)
        .order_by("pk")
        .values_list("pk", "rater", "measures")
    )
    if not sessions:
        return
    ids, raters, measures = zip(*sessions, strict=True)
    rows = as_array(
        Vote.objects.filter(session__study=study, role=Role.TEST, fault=""),
        session=F("session_id"),
        stimulus=F("stimulus_id"),
        other=Coalesce("other_id", "stimulus_id"),
    )
    rows = rows[np.isin(rows["session"], ids)]
    stimuli, names = zip(*study.stimuli.order_by("pk").values_list("pk", "condition"), strict=True)
    conditions = np.unique(names, return_inverse=True)[1]
    session = np.searchsorted(ids, rows["session"])
    stimulus, other = (np.searchsorted(stimuli, rows[side]) for side in ("stimulus", "other"))
    pair = (other, conditions[other]) if design.protocol == "pair" else ()
    rater = np.array(raters)[session]
    votes = Votes(session, rater, stimulus, conditions[stimulus], rows["score"], *pair)
    trusted = [not rules.reasons_not_to_use(design, one) for one in measures]

    found = {
        pk: {"agreement": round(float(r), 3), "guessing": round(float(guessing), 3)}
        for pk, r, guessing in zip(ids, *agreement(votes, measures, trusted), strict=True)
        if not math.isnan(r)
    }
    changed = [
        pk
        for pk, old in zip(ids, measures, strict=True)
        if pk in found and _is_news(design, old, found[pk])
    ]
    # Short transactions, so that raters' votes do not wait behind a large study.
    for start in range(0, len(changed), SESSIONS_PER_WRITE):
        with writing():
            _record(design, {pk: found[pk] for pk in changed[start : start + SESSIONS_PER_WRITE]})

    in_use = list(study.sessions.filter(use=True).values_list("pk", flat=True))
    used = np.isin(rows["session"], in_use)
    outcome = {
        "sessions": len(ids),
        "reliability": reliability(votes.item[used], votes.score[used]),
    }
    with writing():
        Screening.objects.update_or_create(study=study, defaults=outcome)


def _is_news(design: Design, old: rules.Measures, new: rules.Measures) -> bool:
    """Each new vote nudges most sessions' figures. Rewriting them all would hold up raters."""
    limit = design.screening.max_guessing
    return any(abs(new[name] - old.get(name, math.inf)) > NOTABLE_CHANGE for name in new) or (
        new["guessing"] > limit
    ) != (old["guessing"] > limit)


def _record(design: Design, found: dict[int, rules.Measures]) -> None:
    sessions = list(
        Session.objects.select_for_update(no_key=True).filter(pk__in=found).order_by("pk")
    )
    overrides = list(Override.objects.filter(session__in=found).order_by("pk"))
    for session in sessions:
        was_used = session.use
        session.measures |= found[session.pk]
        _decide(session, design, [one for one in overrides if one.session_id == session.pk])
        session.save(update_fields=["use", "use_reasons", "measures"])
        if session.use != was_used:
            _settle(session)


def _decide(session: Session, design: Design, overrides: list[Override]) -> None:
    measures = session.measures
    reasons = {
        "pay": rules.reasons_not_to_pay(design, measures),
        "use": rules.reasons_not_to_use(design, measures)
        + rules.reasons_from_agreement(design, measures),
    }
    rulings = {one.decision: one for one in overrides}
    for decision, against in reasons.items():
        value = not against
        if (ruling := rulings.get(decision)) and ruling.value is not None:
            value, against = ruling.value, [f"Researcher's decision: {ruling.reason}"]
        setattr(session, decision, value)
        setattr(session, f"{decision}_reasons", against)


def _settle(session: Session) -> None:
    usable = session.votes.filter(role=Role.TEST, fault="").values_list("trial__slot_id", flat=True)
    plan.settle(session.pk, set(usable) if session.use else ())


@transaction.atomic
def override(session: Session, decision: str, value: bool | None, reason: str, by: User) -> None:
    """Set "pay" or "use" by hand, for good. `None` hands the decision back to screening."""
    session.refresh_from_db(from_queryset=Session.objects.select_for_update(no_key=True))
    if session.state != Session.State.FINISHED or not session.trial_count:
        raise Refusal("Only a session that was finished here has decisions to override.")
    if decision not in Override.Decision.values:
        raise Refusal(f"There is no decision “{decision}”. Choose pay or use.")
    Override.objects.create(
        session=session, decision=decision, value=value, reason=_reason(reason), by=by
    )
    screen_session(session)


@transaction.atomic
def leave_out(sessions: QuerySet[Session], reason: str, by: User) -> None:
    # Sessions are always locked before their study, so all of them are locked first.
    rows = screened_sessions().filter(pk__in=sessions).select_for_update(no_key=True)
    for session in list(rows.order_by("pk")):
        override(session, Override.Decision.USE, False, reason, by)


def block(rater: Rater, owner: User, reason: str, by: User) -> None:
    """Keep a rater from starting a session in any of this owner's studies."""
    Block.objects.get_or_create(
        rater=rater, owner=owner, lifted_at=None, defaults={"reason": _reason(reason), "by": by}
    )


def unblock(rater: Rater, owner: User, by: User) -> None:
    in_force = Block.objects.filter(rater=rater, owner=owner, lifted_at=None)
    in_force.update(lifted_at=timezone.now(), lifted_by=by)


def is_barred(study: Study, rater: Rater) -> bool:
    """Whether the rater is blocked, or has had too much of their work here left out."""
    if Block.objects.filter(rater=rater, owner=study.owner_id, lifted_at=None).exists():
        return True
    work = screened_sessions().filter(study=study, rater=rater)
    counts = work.aggregate(all=Count("pk"), used=Count("pk", Q(use=True)))
    least = study.design.screening.min_usable_sessions * counts["all"]
    return counts["all"] >= LEAST_SESSIONS_TO_BAR and counts["used"] < least


def _reason(reason: str) -> str:
    if not 0 < len(reason := reason.strip()) <= 500:
        raise Refusal("This is logged, so it needs a reason. Give one of up to 500 characters.")
    return reason
