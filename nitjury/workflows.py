"""Steps that lead from one app up to another."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction

from aggregation.services.scoring import latest_scoring_job, queue_scoring
from annotation.models import Session
from annotation.screening import screen_study
from common.jobs.kinds import job
from common.jobs.run import Run
from common.models import Job
from studies import plan, services
from studies.models import Study


@transaction.atomic
def close_study(study: Study, user: User) -> Job:
    """Let nobody new start, then screen and score what was rated."""
    services.close(study)
    return _queue_conclusion(study, user)


def _queue_conclusion(study: Study, user: User) -> Job:
    label, key = f"Screen the sessions of {study}", f"study:{study.pk}:{study.state}"
    return conclude.enqueue(label=label, owner=user, subject=study, key=key, study_id=study.pk)


@job("nitjury.conclude")
def conclude(run: Run, study_id: int) -> None:
    study = Study.objects.get(pk=study_id)
    screen_study(study)
    if study.sessions.filter(use=True).exists():
        with run.writing():
            queue_scoring(study, user=run.job.owner)


@job("nitjury.keep_scores_current", every=timedelta(seconds=30))
def keep_scores_current(run: Run) -> None:
    """Score a study that has filled, and a closed one whose last raters finished afterwards."""
    for study in Study.objects.exclude(state=Study.State.DRAFT).select_related("owner"):
        finished = study.sessions.filter(state=Session.State.FINISHED, use=True)
        if scored := latest_scoring_job(study):
            finished = finished.filter(ended_at__gt=scored.created_at)
        if finished.exists() and (study.state == Study.State.CLOSED or plan.is_complete(study)):
            _queue_conclusion(study, study.owner)
