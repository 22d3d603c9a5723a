"""The clips of a collection that a study takes."""

from django.db.models import Q, QuerySet

from ingest.models import Source
from studies.core.items import Clip
from studies.models import Study
from transcode.models import Rendition


def accepted_sources(study: Study) -> QuerySet[Source]:
    return Source.objects.filter(collection=study.collection_id, state=Source.State.ACCEPTED)


def offered_renditions(study: Study) -> QuerySet[Rendition]:
    return Rendition.objects.filter(
        source__collection=study.collection_id, source__state=Source.State.ACCEPTED
    )


def chosen_renditions(study: Study) -> QuerySet[Rendition]:
    design, rows = study.design, offered_renditions(study)
    if design.kinds:
        rows = rows.filter(kind__in=design.kinds)
    if design.conditions:
        chosen = Q(condition__in=design.conditions)
        if design.needs_reference and not rows.filter(chosen, is_reference=True).exists():
            chosen |= Q(is_reference=True)
        rows = rows.filter(chosen)
    return rows


def as_clips(renditions: QuerySet[Rendition]) -> list[Clip]:
    rows = renditions.order_by("source_id", "pk").values_list(
        "pk", "source__name", "condition", "is_reference", "transfer", "duration"
    )
    return list(map(Clip._make, rows))
