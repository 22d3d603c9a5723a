from typing import Any

from django.contrib import admin
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.template.loader import render_to_string
from django.urls import reverse

from common.models import Job
from ingest import services, tasks
from ingest.admin import forms
from ingest.admin.findings import findings
from ingest.models import Collection, Source
from portal.pages import Menu, Operation, Page, Panel, admin_url

ACCEPTED, CHECKING, REFUSED = Source.State.ACCEPTED, Source.State.CHECKING, Source.State.REFUSED
SHOWN_THUMBNAILS, SHOWN_REFUSALS = 18, 10


def has_sources(collection: Collection) -> bool:
    return collection.sources.exists()


def has_unaccepted(collection: Collection) -> bool:
    return collection.sources.filter(state__in=[CHECKING, REFUSED]).exists()


def described(collection: Collection) -> QuerySet[Source]:
    return collection.sources.filter(state=ACCEPTED, descriptors__has_key="si")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{pluralize(number)}"


@admin.register(Collection)
class CollectionPage(Page):
    menu = Menu("Clips", "video_library", 10)
    form = forms.CollectionForm
    fields = ["name", "profile", "members"]
    list_display = ["name", "profile", "accepted", "refused", "owner", "created_at"]
    list_select_related = ["owner"]
    search_fields = ["name"]

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        shown = {collection.pk: collection for collection in listing.result_list}
        tallies = Source.objects.filter(collection__in=shown).values_list("collection", "state")
        for pk, state, count in tallies.annotate(Count("pk")):
            setattr(shown[pk], f"{state}_count", count)
        return listing

    def accepted(self, collection: Collection) -> int:
        return getattr(collection, "accepted_count", 0)

    def refused(self, collection: Collection) -> int:
        return getattr(collection, "refused_count", 0)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            services.set_profile(obj, obj.profile, request.user)  # type: ignore[arg-type]
        super().save_model(request, obj, form, change)

    def response_add(
        self, request: HttpRequest, obj: Any, post_url_continue: Any = None
    ) -> HttpResponse:
        if "_save" in request.POST:
            self.message_user(request, f"“{obj}” is ready for clips.")
            return redirect(admin_url(obj))
        return super().response_add(request, obj, post_url_continue)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Counts, where Django would load and list every source, rendition and stimulus."""
        chosen = Collection.objects.filter(pk__in=[one.pk for one in objs])
        counts = {
            "collections": len(objs),
            "sources": Source.objects.filter(collection__in=chosen).count(),
            "renditions": chosen.aggregate(n=Count("sources__renditions"))["n"],
        }
        studied = chosen.filter(study__isnull=False).distinct()
        in_the_way = [f"A study of “{collection}”" for collection in studied]
        return list(map(str, objs)), counts, set(), in_the_way

    def delete_model(self, request: HttpRequest, obj: Collection) -> None:
        services.delete_collection(obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Collection]) -> None:
        for collection in queryset:
            services.delete_collection(collection)

    @Operation(title="Upload clips", form=forms.UploadForm, primary=True, order=10)
    def upload(self, request: Any, collection: Collection, form: forms.UploadForm) -> str:
        """Each clip is checked on its own. One that is refused says why, and stops no other."""
        clips, manifest = form.cleaned_data["clips"], form.cleaned_data["manifest"]
        sources = services.add_uploads(collection, clips, request.user, manifest)
        return f"{counted(len(sources), 'clip')} uploaded for checking."

    @Operation(title="Import a folder", admins_only=True, form=forms.ImportForm, order=11)
    def import_clips(self, request: Any, collection: Collection, form: forms.ImportForm) -> str:
        """Clips are copied in, from sub-folders too. Importing again adds only what is new."""
        location, manifest = form.cleaned_data["location"], form.cleaned_data["manifest"]
        services.import_folder(collection, location, request.user, manifest)
        return "The import has started."

    @Operation(title="Set licence and consent", form=forms.DetailsForm, when=has_sources, order=80)
    def set_details(self, request: Any, collection: Collection, form: forms.DetailsForm) -> str:
        """This changes every source of the collection. A field left empty stays as it is.
        To change only some, select them in the list of sources."""
        count = services.set_details(collection.sources.all(), request.user, **form.details)
        return f"{counted(count, 'source')} changed."

    @Operation(title="Apply a manifest", form=forms.ManifestForm, when=has_sources, order=81)
    def apply_manifest(self, request: Any, collection: Collection, form: forms.ManifestForm) -> str:
        """Each row gives its details to the source of that file. An empty cell changes nothing."""
        entries = form.cleaned_data["manifest"]
        count, unmatched = services.apply_manifest(collection, entries, request.user)
        if unmatched:
            some = ", ".join(name[:80] for name in unmatched[:5]) + ", …" * (len(unmatched) > 5)
            warning = f"{counted(len(unmatched), 'row')} matched no source: {some}"
            self.message_user(request, warning, "warning")
        return f"{counted(count, 'source')} changed."

    @Operation(title="Check again", when=has_unaccepted, order=82)
    def check_again(self, request: Any, collection: Collection) -> str:
        """Check each source that is refused, or whose check has not finished."""
        count = services.check_again(collection.sources.exclude(state=ACCEPTED), request.user)
        return f"{counted(count, 'source')} queued for checking."

    @Panel(title="Sources", live=services.is_importing, order=10)
    def sources(self, request: HttpRequest, collection: Collection) -> str:
        sources = collection.sources.order_by("name")
        accepted = Q(state=ACCEPTED)
        counts = sources.aggregate(
            total=Count("pk"),
            accepted=Count("pk", filter=accepted),
            checking=Count("pk", filter=Q(state=CHECKING)),
            refused=Count("pk", filter=Q(state=REFUSED)),
            **{name: Count("pk", filter=test) for name, test in findings().items()},
        )
        jobs = services.import_jobs(collection)
        latest = [
            jobs.filter(kind=kind.name).only("state", "error", "label").first()
            for kind in (tasks.list_location, tasks.compare_sources)
        ]
        context = {
            "counts": counts,
            "checked": counts["total"] - counts["checking"],
            "importing": services.is_importing(collection),
            "failures": [job for job in latest if job and job.state == Job.State.FAILED],
            "refused": sources.filter(state=REFUSED).only("collection", "name", "problem")[
                :SHOWN_REFUSALS
            ],
            "pictured": sources.filter(accepted)
            .exclude(thumbnail="")
            .only("collection", "name", "thumbnail")[:SHOWN_THUMBNAILS],
            "list_url": reverse(
                "admin:ingest_source_changelist", query={"collection__id__exact": collection.pk}
            ),
        }
        return render_to_string("ingest/collection_sources.html", context)

    @Panel(title="Coverage", when=lambda collection: described(collection).exists(), order=60)
    def coverage(self, request: HttpRequest, collection: Collection) -> str:
        from ingest.admin.coverage import coverage_charts

        rows = list(described(collection).values_list("descriptors", flat=True))
        return render_to_string("ingest/coverage.html", {"charts": coverage_charts(rows)})
