from aggregation.services.imports import store_imported_votes
from common.jobs.kinds import job
from common.jobs.run import Run
from studies.models import Study


@job("aggregation.import")
def store_votes(run: Run, study_id: int) -> dict[str, int]:
    return {"votes": store_imported_votes(run, Study.objects.get(pk=study_id))}
