"""Score a study, and read its scores back."""

from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.contrib.auth.models import User
from django.utils import timezone

from aggregation.models import Score, Scoring
from aggregation.services.rows import insert_table
from aggregation.services.votes import recipe_for, votes_of
from common.jobs.run import Run
from common.models import Job
from common.refusal import Refusal
from studies.models import Study

if TYPE_CHECKING:
    import pandas as pd

FIGURES = ["score", "ci_low", "ci_high", "n"]
EXTRAS = ["dmos", "dmos_ci_low", "dmos_ci_high", "unpooled_score"]
# Storing takes seconds, so an unfinished scoring of this age was left by a job that stopped.
ABANDONED_AFTER = timedelta(hours=1)


def queue_scoring(study: Study, method: str | None = None, user: User | None = None) -> Job:
    """Score the usable votes in a job, whose result is {"scoring": id}."""
    from aggregation.tasks.scoring import score

    if study.state == Study.State.DRAFT:
        raise Refusal(f"“{study}” is a draft, so it has no votes. Launch it first.")
    method = recipe_for(study, method).method
    return score.enqueue(
        label=f"Score {study}",
        owner=user or study.owner,
        subject=study,
        # A job that began while the study was live must not stand in for the final scoring.
        key=f"study:{study.pk}:{method}:{study.state}",
        study_id=study.pk,
        method=method,
    )


def latest_scoring(study: Study) -> Scoring | None:
    return study.scorings.defer("report").first()


def latest_scoring_job(study: Study) -> Job | None:
    """The latest job that works toward the study's scores."""
    kinds = ["aggregation.score", "aggregation.import"]
    return Job.objects.filter(kind__in=kinds, key__startswith=f"study:{study.pk}:").first()


def score_study(run: Run, study: Study, method: str) -> Scoring:
    from aggregation.core.scaling import scale_votes
    from aggregation.services.reports import report_on

    run.progress(0.05, "Reading the votes")
    votes = votes_of(study)
    run.progress(0.4, "Scaling")
    scaled = scale_votes(votes, recipe_for(study, method))
    run.progress(0.7, "Writing the report")
    report = report_on(study, votes, scaled)
    ids = _stimulus_ids(study, scaled.stimuli, scaled.recipe.paired)
    scoring = Scoring(
        study=study,
        method=method,
        unit=scaled.recipe.unit,
        votes=len(votes),
        raters=len(scaled.raters),
        stimuli=0,
        mean_interval=report.mean_interval,
        split_half=report.split_half,
        warnings=report.warnings,
        methods=report.methods,
        report=report.body,
        created_by=run.job.owner,
    )
    with run.writing():
        Scoring.unfinished().filter(created_at__lt=timezone.now() - ABANDONED_AFTER).delete()
        scoring.save()
    scores = scaled.stimuli.filter(items=FIGURES + EXTRAS).assign(stimulus_id=ids)
    insert_table(run.writing, Score, scores, scoring_id=scoring.pk)
    scoring.stimuli = len(scores)
    with run.writing():
        scoring.save(update_fields=["stimuli"])
    return scoring


def _stimulus_ids(study: Study, stimuli: "pd.DataFrame", paired: bool) -> list[int]:
    fields, columns = (["content", "condition"],) * 2 if paired else (["name"], ["stimulus"])
    ids = {tuple(key): pk for pk, *key in study.stimuli.values_list("pk", *fields)}
    return [ids[key] for key in zip(*(stimuli[column].tolist() for column in columns), strict=True)]


def scores_table(scoring: Scoring) -> "pd.DataFrame":
    """stimulus, content, condition, score, ci_low, ci_high, n, and any extras that are filled."""
    import pandas as pd

    labels = ["stimulus__name", "stimulus__content", "stimulus__condition"]
    rows: Any = scoring.scores.order_by("pk").values_list(*labels, *FIGURES, *EXTRAS)
    table = pd.DataFrame(
        list(rows), columns=["stimulus", "content", "condition", *FIGURES, *EXTRAS]
    )
    return table.drop(columns=[column for column in EXTRAS if table[column].isna().all()])
