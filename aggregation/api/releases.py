from dataclasses import fields
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Prefetch
from django.http import HttpResponseBase
from rest_framework import serializers

from aggregation.api.scores import METHOD
from aggregation.core.release.options import LONGEST_TEXT, TASKS, Options
from aggregation.models import Release
from aggregation.services import releases
from aggregation.services.release_files import serve_file
from aggregation.services.release_labels import queue_label_release
from ingest.models import Collection
from ingest.services.importing import on_disk
from portal.api.fields import MEMBERS, OWNERS, VisibleRow, showing
from portal.api.views import Rows, change, operation
from studies.models import Study

PUBLIC_COLUMNS = "name title version task withheld simulated built_at published_at manifest files"
FILE = {"path": serializers.CharField(help_text="A name in `files`, or a clip's path.")}
OPTIONS = {
    "name": serializers.CharField(max_length=100, help_text="In lower case."),
    **{
        name: serializers.CharField(max_length=most, required=False, allow_blank=True)
        for name, most in LONGEST_TEXT.items()
    },
    "task": serializers.ChoiceField(TASKS, required=False),
    "seed": serializers.IntegerField(min_value=0, max_value=2**32, required=False),
    "shares": serializers.ListField(
        child=serializers.IntegerField(),
        required=False,
        help_text="The percentages of sources in train, val and test.",
    ),
    "withhold": serializers.BooleanField(required=False, help_text="Withhold the test labels."),
    "clips": serializers.BooleanField(required=False, help_text="Include the clips (the default)."),
}
LABELS = {
    "file": serializers.FileField(),
    "clips": serializers.BooleanField(default=True),
    "origin": serializers.CharField(max_length=500, default="", help_text="Of the scores."),
    "simulated": serializers.BooleanField(default=False),
    "collection": VisibleRow(queryset=Collection.objects.all(), required=False),
}


def studies_field(**options: Any) -> Any:
    return VisibleRow(queryset=Study.objects.all(), many=True, allow_empty=False, **options)


class ReleaseFiles:
    @operation(FILE, gives="application/octet-stream", reads=True)
    def file(self: Any, user: User, release: Release, path: str) -> HttpResponseBase:
        """Download one of the release's files or clips."""
        return serve_file(self.request, release, path)


class Releases(ReleaseFiles, Rows):
    """The releases that you work on. Follow a new one's `job` until it is built."""

    queryset = Release.objects.defer("plots").prefetch_related(
        Prefetch("studies", Study.objects.only("pk"))
    )
    serializer_class = showing(
        Release, f"{PUBLIC_COLUMNS} state published previous studies method options job", **OWNERS
    )
    filters = ["name", "task", "state", "published"]
    search_fields = ["name", "title"]

    @operation({**OPTIONS, "studies": studies_field(), **METHOD})
    def create(self, user: User, **values: Any) -> Release:
        """Build a release of closed studies. It is private until you publish it."""
        options = _options(values)
        return Release.objects.get(job=releases.queue_release(user=user, options=options, **values))

    @operation({**OPTIONS, "studies": studies_field(), **METHOD}, status=201)
    def next_version(self, user: User, release: Release, **values: Any) -> Release:
        """Make a release that follows this one. It keeps the options that you leave out, and its
        sources keep their splits."""
        options, values = _options(values, **release.options), {"method": release.method} | values
        job = releases.queue_release(user=user, options=options, previous=release, **values)
        return Release.objects.get(job=job)

    @operation({**OPTIONS, **LABELS}, on_list=True, status=201)
    def import_labels(self, user: User, file: Any, **values: Any) -> Release:
        options = _options(values)
        with on_disk(file) as path:
            job = queue_label_release(
                path, user=user, options=options, file_name=file.name, **values
            )
        return Release.objects.get(job=job)

    @operation(MEMBERS)
    def partial_update(self, user: User, release: Release, **values: Any) -> None:
        change(release, **values)

    @operation()
    def destroy(self, user: User, release: Release) -> None:
        """Delete a release that was never public."""
        releases.delete_release(release)

    @operation()
    def publish(self, user: User, release: Release) -> None:
        releases.publish(release)

    @operation()
    def unpublish(self, user: User, release: Release) -> None:
        releases.unpublish(release)


def _options(values: dict[str, Any], **earlier: Any) -> Options:
    """Takes the options out of `values`."""
    chosen = {one.name: values.pop(one.name) for one in fields(Options) if one.name in values}
    return Options(**earlier | chosen)
