from aggregation.models import Release
from aggregation.services.releases import build_release
from common.jobs.kinds import job
from common.jobs.run import Run


@job("aggregation.release")
def build(run: Run, release_id: int) -> dict[str, int]:
    build_release(run, Release.objects.get(pk=release_id))
    return {"release": release_id}
