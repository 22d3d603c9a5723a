from aggregation.models import Release
from aggregation.services.release_labels import build_label_release
from aggregation.services.releases import build_release
from common.jobs.kinds import job
from common.jobs.run import Run


@job("aggregation.release")
def build(run: Run, release_id: int) -> dict[str, int]:
    build_release(run, Release.objects.get(pk=release_id))
    return {"release": release_id}


@job("aggregation.release_labels")
def build_from_labels(
    run: Run, release_id: int, origin: str, collection_id: int | None
) -> dict[str, int]:
    build_label_release(run, Release.objects.get(pk=release_id), origin, collection_id)
    return {"release": release_id}
