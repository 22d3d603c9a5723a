from datetime import timedelta

from aggregation.services import sampling
from common.jobs.kinds import job
from common.jobs.run import Run
from studies.models import Study


@job("aggregation.watch_sampling", every=timedelta(seconds=15))
def watch_sampling(run: Run) -> None:
    for study in sampling.studies_due():
        sample.enqueue(
            label=f"Choose the next trials of {study}",
            owner=study.owner,
            subject=study,
            key=f"sampling:{study.pk}",
            study_id=study.pk,
        )


@job("aggregation.sample")
def sample(run: Run, study_id: int) -> dict[str, int]:
    return {"added": sampling.sample(run, Study.objects.get(pk=study_id))}
