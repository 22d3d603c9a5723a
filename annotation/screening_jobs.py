from datetime import timedelta

from django.db.models import Count

from annotation.models import Screening
from annotation.screening import screen_study, screened_sessions
from common.jobs.kinds import job
from common.jobs.run import Run
from studies.models import Study


@job("annotation.screen", every=timedelta(minutes=1))
def screen_studies(run: Run) -> dict[str, int]:
    """Screen each study that has sessions which have not been judged against the others."""
    counts = dict(screened_sessions().values_list("study").annotate(Count("pk")))
    screened = dict(Screening.objects.values_list("study", "sessions"))
    due = [pk for pk, count in counts.items() if count != screened.get(pk)]
    for done, study in enumerate(Study.objects.filter(pk__in=due)):
        run.progress(done / len(due), study.name)
        screen_study(study, run.writing)
    return {"studies": len(due)}
