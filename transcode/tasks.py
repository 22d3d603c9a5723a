"""The video libraries are imported inside the jobs, so the web process does without them."""

from typing import Any

from common.jobs.kinds import job
from common.jobs.queues import Queue
from common.jobs.run import Run
from common.refusal import Refusal
from ingest.models import Collection, Source
from transcode.core.recipes import Recipe


@job("transcode.make", queue=Queue.MEDIA)
def make(run: Run, source_id: int, recipe: dict[str, Any], metrics: bool) -> dict[str, int]:
    from transcode.making import Maker, measure_source

    source = _accepted(source_id)
    counts = Maker(run, source, Recipe.from_json(recipe)).make()
    return counts | {"measured": measure_source(run, source) if metrics else 0}


@job("transcode.measure", queue=Queue.MEDIA)
def measure(run: Run, source_id: int) -> dict[str, int]:
    from transcode.making import measure_source

    return {"measured": measure_source(run, _accepted(source_id))}


@job("transcode.adopt", queue=Queue.MEDIA)
def adopt(run: Run, collection_id: int, name: str, members: list[dict[str, Any]]) -> dict[str, int]:
    from transcode.adopting import adopt_group

    if not (collection := Collection.objects.filter(pk=collection_id).first()):
        raise Refusal("The collection has been deleted. Import into another.")
    return {"added": adopt_group(run, collection, name, members)}


def _accepted(source_id: int) -> Source:
    if source := Source.objects.filter(pk=source_id, state=Source.State.ACCEPTED).first():
        return source
    raise Refusal("The source was deleted or is no longer accepted. Check it, and start again.")
