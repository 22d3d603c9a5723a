"""Simulated raters who work straight on the database: the real plan and screening, but no HTTP.

Honest raters are modelled on real crowds: a clip's true score has a standard deviation of about
0.15 of the scale, and a rater's noise is about as large.
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from random import Random

from django.db import transaction
from django.utils import timezone

from annotation.models import Rater, Session, Trial, Vote
from annotation.screening import screen_session, screen_study
from studies import plan

BAD_KINDS = ("random", "constant", "speeding")


def true_quality(study, spread=1.0):
    """Stimulus id -> quality on 0..1: the condition's place, plus its source's own level."""
    random, rows = Random(0), list(study.stimuli.order_by("pk"))
    conditions = list(dict.fromkeys(row.condition for row in rows))
    level = {row.content: random.gauss(0, 0.08) for row in rows}
    return {
        row.pk: 0.55
        + spread
        * (
            0.34 * (conditions.index(row.condition) / max(len(conditions) - 1, 1) - 0.5)
            + level[row.content]
            + random.gauss(0, 0.04)
        )
        for row in rows
    }


class Person:
    """kind: honest, random, constant, speeding, or sly (random, but passes every trap)."""

    def __init__(self, design, truth, kind="honest", seed=0):
        self.design, self.truth, self.kind, self.random = design, truth, kind, Random(seed)
        self.bias = self.random.gauss(0, 0.09)
        self.noise = 0.15 * self.random.lognormvariate(0, 0.3) * (3 if kind == "speeding" else 1)
        self.habit = self.random.random()

    def seconds(self):
        return (0.15 if self.kind == "speeding" else 1.4) * self.random.lognormvariate(0, 0.5)

    def score(self, trial):
        design, random = self.design, self.random
        if trial.role == "trap" and random.random() < {"honest": 0.97, "sly": 1}.get(self.kind, 0):
            return trial.expected
        if self.kind == "constant":
            pressed = self._snap(self.habit + random.gauss(0, 0.02) * design.slider)
            return design.score(pressed, trial.other_first)
        if trial.role == "trap" or self.kind in ("random", "sly"):
            return random.uniform(0, 100) if design.slider else random.choice(design.scale.values)
        seen = self.truth[trial.stimulus_id] + random.gauss(0, self.noise)
        if design.protocol == "acr":
            return self._snap(seen + self.bias)
        seen -= self.truth[trial.other_id]
        if design.protocol == "dcr":
            return self._snap(0.9 + 1.3 * seen + self.bias)
        seen += random.gauss(0, self.noise)
        return self._snap(0.5 + seen * (4 if design.protocol == "pair" else 0.8))

    def _snap(self, share):
        scale = self.design.scale
        value = scale.low + min(max(share, 0), 1) * scale.span
        return round(value) if scale.continuous else min(scale.values, key=lambda v: abs(v - value))


@transaction.atomic
def rate_session(study, person, *, rater=None, drops_out=False, faults=0):
    """One whole session. Its first `faults` test trials stall. Raises `plan.NoWork`."""
    session = Session.objects.create(study=study, rater=rater or Rater.objects.create())
    planned = plan.reserve(study, session.pk, session.rater_id)
    trials = Trial.objects.bulk_create(
        Trial(
            session=session,
            position=position,
            role=one.role,
            slot_id=one.slot_id,
            stimulus_id=None if one.role == "trap" else one.stimulus_id,
            other_id=None if one.role == "trap" else one.other_id,
            other_first=one.other_first,
            expected=one.expected,
            duration=2,
        )
        for position, one in enumerate(planned)
    )
    answered = trials[: person.random.randrange(len(trials))] if drops_out else trials
    stalled = [trial for trial in trials if trial.role == "test"][:faults]
    votes = Vote.objects.bulk_create(
        Vote(
            session=session,
            trial=trial,
            role=trial.role,
            stimulus_id=trial.stimulus_id,
            other_id=trial.other_id,
            score=person.score(trial),
            fault="stalled" if trial in stalled else "",
            seconds=trial.duration + person.seconds(),
        )
        for trial in answered
    )
    session.trial_count, session.position = len(trials), len(answered)
    session.state = Session.State.ABANDONED if drops_out else Session.State.FINISHED
    session.stage = Session.Stage.RATING if drops_out else Session.Stage.DONE
    session.ended_at = timezone.now()
    session.started_at = session.ended_at - timedelta(seconds=sum(v.seconds for v in votes))
    session.save()
    if drops_out:
        plan.give_back(session.pk, [trial.slot_id for trial in answered])
    else:
        screen_session(session)
    return session


@dataclass
class Outcome:
    finished: Counter = field(default_factory=Counter)
    excluded: Counter = field(default_factory=Counter)
    unpaid: Counter = field(default_factory=Counter)

    def share_excluded(self, *kinds):
        return sum(self.excluded[k] for k in kinds) / sum(self.finished[k] for k in kinds)


def run_crowd(study, *, bad=0.0, drop_outs=0.0, kinds=BAD_KINDS, spread=1.0, seed=0):
    """Send raters until the plan has no work left, even after screening."""
    random, truth, kind_of = Random(seed), true_quality(study, spread), {}
    while True:
        kind = random.choice(kinds) if random.random() < bad else "honest"
        person = Person(study.design, truth, kind, random.random())
        try:
            kind_of[rate_session(study, person, drops_out=random.random() < drop_outs).pk] = kind
        except plan.NoWork:
            screen_study(study)
            if not plan.progress(study).open:
                break
    outcome = Outcome()
    for session in study.sessions.filter(pk__in=kind_of, state=Session.State.FINISHED):
        outcome.finished[kind_of[session.pk]] += 1
        outcome.excluded[kind_of[session.pk]] += not session.use
        outcome.unpaid[kind_of[session.pk]] += not session.pay
    return outcome
