from aggregation.services.scoring import score_study
from common.jobs.kinds import job
from common.jobs.run import Run
from studies.models import Study


@job("aggregation.score")
def score(run: Run, study_id: int, method: str) -> dict[str, int]:
    return {"scoring": score_study(run, Study.objects.get(pk=study_id), method).pk}
