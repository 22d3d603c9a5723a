from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import models, transaction
from django.db.models import Prefetch
from django_filters import ChoiceFilter
from rest_framework import serializers

from common.models import Job
from common.refusal import Refusal
from ingest import services
from ingest.admin.findings import findings
from ingest.admin.forms import MANIFEST_HELP
from ingest.core.manifest import Entry, read_manifest
from ingest.models import Collection, Source
from ingest.services.editing import DETAILS
from ingest.services.importing import on_disk
from portal.api.fields import MEMBERS, OWNERS, columns, showing, uploads
from portal.api.jobs import JOB
from portal.api.views import Count, Rows, change, download, operation


class ManifestFile(serializers.FileField):
    def to_internal_value(self, data: Any) -> Any:
        with on_disk(super().to_internal_value(data)) as path:
            return read_manifest(path, data.name)


MANIFEST = {"manifest": ManifestFile(required=False, help_text=MANIFEST_HELP)}
LOCATION_HELP = "A folder on the server, or s3://bucket/prefix."
SourceShown = showing(
    Source,
    f"collection name state problem file_name sha256 facts descriptors {' '.join(DETAILS)} "
    "near_duplicates",
)


@dataclass(frozen=True)
class Applied:
    count: int
    unmatched: list[str]


@dataclass(frozen=True)
class SourceCounts:
    importing: bool
    checking: int = 0
    accepted: int = 0
    refused: int = 0


class Collections(Rows):
    queryset = Collection.objects.all()
    serializer_class = showing(Collection, "name profile", **OWNERS)
    filters = ["name", "profile"]
    search_fields = ["name"]

    @operation({**columns(Collection, "name profile"), **MEMBERS})
    @transaction.atomic
    def create(self, user: User, members: Any = None, **values: Any) -> Collection:
        change(collection := services.create_collection(owner=user, **values), members)
        return collection

    @operation({**columns(Collection, "name profile", optional=True), **MEMBERS})
    @transaction.atomic
    def partial_update(self, user: User, collection: Collection, **values: Any) -> None:
        if "profile" in values:
            services.set_profile(collection, values.pop("profile"), user)
        change(collection, **values)

    @operation()
    def destroy(self, user: User, collection: Collection) -> None:
        services.delete_collection(collection)

    @operation({"clips": uploads(), **MANIFEST}, gives=SourceShown(many=True), status=202)
    def upload(self, user: User, collection: Collection, clips: Any, **more: Any) -> list[Source]:
        return services.add_uploads(collection, clips, user, **more)

    @operation(
        {"location": serializers.CharField(max_length=1000, help_text=LOCATION_HELP), **MANIFEST},
        **JOB,
    )
    def import_clips(self, user: User, collection: Collection, location: str, **more: Any) -> Job:
        return services.import_folder(collection, location, user, **more)

    @operation(columns(Source, "category licence author consent", optional=True), gives=Count)
    def set_details(self, user: User, collection: Collection, **details: Any) -> Count:
        """Change every source of the collection. What is left out stays as it is."""
        return Count(services.set_details(collection.sources.all(), user, **details))

    @operation({"manifest": ManifestFile(help_text=MANIFEST_HELP)}, gives=Applied)
    def apply_manifest(self, user: User, collection: Collection, manifest: list[Entry]) -> Applied:
        return Applied(*services.apply_manifest(collection, manifest, user))

    @operation(gives=Count, status=202)
    def check_again(self, user: User, collection: Collection) -> Count:
        unaccepted = collection.sources.exclude(state=Source.State.ACCEPTED)
        return Count(services.check_again(unaccepted, user))

    @operation(gives=SourceCounts, reads=True)
    def source_counts(self, user: User, collection: Collection) -> SourceCounts:
        """How many sources are in each state, and whether an import is still at work."""
        importing = services.is_importing(collection)
        counts = collection.sources.values_list("state").annotate(models.Count("pk"))
        return SourceCounts(importing, **dict(counts))


class Sources(Rows):
    queryset = Source.objects.prefetch_related(
        Prefetch("near_duplicates", Source.objects.only("pk"))
    )
    serializer_class = SourceShown
    filters = ["collection", "name", "state", "category", "consent"]
    own_filters = {
        "finding": ChoiceFilter(
            choices=[(name, name) for name in findings()],
            method=lambda sources, _, name: sources.filter(findings()[name]),
        )
    }
    search_fields = ["name", "title", "category", "author", "licence"]

    thumbnail = download("thumbnail", "image/jpeg")
    original = download("original", "application/octet-stream")

    @operation(columns(Source, " ".join(DETAILS), optional=True))
    def partial_update(self, user: User, source: Source, **details: Any) -> None:
        services.set_details([source], user, **details)

    @operation()
    def destroy(self, user: User, source: Source) -> None:
        services.delete_sources(Source.objects.filter(pk=source.pk))

    @operation()
    def check_again(self, user: User, source: Source) -> None:
        if not services.check_again(Source.objects.filter(pk=source.pk), user):
            raise Refusal("There is no file to check. Upload the clip again.")
