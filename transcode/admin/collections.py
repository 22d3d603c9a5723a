"""Transcoding, on the collection's page."""

from contextlib import nullcontext
from typing import Any

from django.db.models import Avg, Count, Max, Sum
from django.http import HttpRequest
from django.template.defaultfilters import pluralize
from django.template.loader import render_to_string

from common.models import Job
from ingest.models import Collection, Source
from ingest.services.importing import on_disk
from portal.pages import Operation, Page, Panel, adds_to
from transcode import services
from transcode.admin.forms import ConversionForm, ImportForm, LadderForm, StutterForm
from transcode.models import Rendition

SHOWN_FAILURES = 5
SHOWN_CONDITIONS = 60


def has_accepted_sources(collection: Collection) -> bool:
    return collection.sources.filter(state=Source.State.ACCEPTED).exists()


def has_ladders(collection: Collection) -> bool:
    return _renditions(collection).filter(kind=Rendition.Kind.LADDER).exists()


def has_renditions(collection: Collection) -> bool:
    return _renditions(collection).exists()


def has_work(collection: Collection) -> bool:
    return has_renditions(collection) or services.jobs_of(collection).exists()


@adds_to(Collection)
class CollectionTranscoding(Page):
    @Operation(title="Make ladder", form=LadderForm, primary=True, order=60)
    def make_ladder(self, request: Any, collection: Collection, form: LadderForm) -> str:
        """Each accepted source is cut to its window, 10 s at most, and encoded as a reference and
        at each rung. HLG becomes PQ. Only missing renditions are made."""
        return _queued(services.queue_ladder(collection, user=request.user, **form.cleaned_data))

    @Operation(title="Make stutter", form=StutterForm, when=has_accepted_sources, order=61)
    def make_stutter(self, request: Any, collection: Collection, form: StutterForm) -> str:
        """Each accepted source gets an anchor and seven levels of dropped and repeated frames."""
        return _queued(services.queue_stutter(collection, user=request.user, **form.cleaned_data))

    @Operation(title="Convert", form=ConversionForm, when=has_accepted_sources, order=62)
    def convert(self, request: Any, collection: Collection, form: ConversionForm) -> str:
        """Each accepted source gets a version in another transfer, at its own size."""
        jobs = services.queue_conversion(collection, user=request.user, **form.cleaned_data)
        return _queued(jobs)

    @Operation(title="Measure quality", when=has_ladders, order=63)
    def measure_quality(self, request: Any, collection: Collection) -> str:
        """PSNR, SSIM and VMAF are measured for each ladder rendition that has none. Each source's
        page then shows its rate-quality curves."""
        return _queued(services.queue_metrics(collection, user=request.user))

    @Operation(title="Import renditions", form=ImportForm, order=64)
    def import_renditions(self, request: Any, collection: Collection, form: ImportForm) -> str:
        """Clips made elsewhere, such as colour grades or a published dataset, are taken in without
        encoding them again. Name them like beach__grade1.mp4 and beach__anchor.mp4, or give a
        table. A source that the collection lacks is added."""
        data, user = form.cleaned_data, request.user
        with on_disk(data["table"]) if data["table"] else nullcontext() as table:
            if data["clips"]:
                return _queued(services.upload_renditions(collection, data["clips"], user, table))
            return _queued(services.import_renditions(collection, data["location"], user, table))

    @Operation(title="Delete renditions", when=has_renditions, order=90)
    def delete_renditions(self, request: Any, collection: Collection) -> str:
        """Every rendition of the collection is deleted with its file, imported ones too, unless a
        study uses any. The sources stay."""
        return f"Deleted {services.delete_renditions(_renditions(collection)):,} renditions."

    @Panel(title="Renditions", when=has_work, live=services.is_transcoding, order=45)
    def renditions(self, request: HttpRequest, collection: Collection) -> str:
        groups = _renditions(collection).values("kind", "condition")
        conditions = groups.annotate(
            count=Count("pk"),
            size=Sum("size_bytes"),
            target=Max("target_kbps"),
            achieved=Avg("achieved_kbps"),
        )
        rows = sorted(conditions, key=_place)
        jobs = services.jobs_of(collection)
        # A failure no longer matters once the same work has been started again.
        latest = jobs.order_by().values("key").annotate(last=Max("pk")).values("last")
        failed = jobs.filter(state=Job.State.FAILED, pk__in=latest)
        context = {
            "collection": collection,
            "conditions": rows[:SHOWN_CONDITIONS],
            "condition_count": len(rows),
            "count": sum(row["count"] for row in rows),
            "size": sum(row["size"] for row in rows),
            "queued": jobs.filter(state=Job.State.QUEUED).count(),
            "running": jobs.filter(state=Job.State.RUNNING)[:SHOWN_FAILURES],
            "failed": failed.count(),
            "failures": failed[:SHOWN_FAILURES],
        }
        return render_to_string("transcode/collection.html", context)


def _renditions(collection: Collection) -> Any:
    return Rendition.objects.filter(source__collection=collection)


def _place(row: dict[str, Any]) -> tuple[Any, ...]:
    side = row["condition"].partition("p_")[0] if row["target"] else ""
    return row["kind"], len(side), side, row["target"] or 0, row["condition"]


def _queued(jobs: list[Job]) -> str:
    if not jobs:
        return "Nothing is missing, so no job was started."
    return f"Started {len(jobs):,} job{pluralize(len(jobs))}."
