from typing import Any

from common.jobs.kinds import job
from common.jobs.queues import Queue
from common.jobs.run import Run


@job("ingest.list")
def list_location(
    run: Run, collection_id: int, location: str, entries: list[dict[str, Any]] | None
) -> dict[str, int]:
    from ingest.services import importing

    return importing.add_clips_at(run, collection_id, location, entries)


@job("ingest.check", queue=Queue.MEDIA)
def check_source(run: Run, source_id: int, revision: int) -> dict[str, str]:
    from ingest.services import checking

    return {"state": checking.check(run, source_id, revision)}


@job("ingest.compare", queue=Queue.MEDIA)
def compare_sources(run: Run, collection_id: int) -> dict[str, int]:
    from ingest.services import checking

    return {"near_duplicates": checking.compare(run, collection_id)}
