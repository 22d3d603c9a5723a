from contextlib import nullcontext
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from rest_framework import serializers

from common.models import Job
from common.refusal import Refusal
from ingest.api import LOCATION_HELP
from ingest.core.standards import TRANSFERS
from ingest.models import Collection, Source
from ingest.services.importing import on_disk
from portal.api.fields import MEMBERS, OWNERS, VisibleRow, columns, showing, uploads
from portal.api.jobs import JOBS
from portal.api.views import Count, Rows, change, download, operation
from transcode import services
from transcode.core.estimate import Estimate
from transcode.core.ladders import BUILT_IN, Ladder, parse_rungs
from transcode.core.outputs import CODECS
from transcode.core.recipes import Recipe
from transcode.models import Rendition, SavedLadder


class LadderName(serializers.CharField):
    def to_internal_value(self, data: Any) -> Any:
        if (name := super().to_internal_value(data)).isdecimal():
            saved = VisibleRow(queryset=SavedLadder.objects.all())
            saved.bind("ladder", self.parent)
            return saved.to_internal_value(name)
        return name


LADDER = {
    "ladder": LadderName(default="web", help_text=f"{', '.join(BUILT_IN)}, or a ladder's id.")
}
CODEC = {"codec": serializers.ChoiceField(list(CODECS), default="av1")}
SEED = {"seed": serializers.IntegerField(min_value=0, max_value=services.MAX_SEED, default=0)}
BATCH = {
    "kind": serializers.ChoiceField(["ladder", "stutter", "conversion"], default="ladder"),
    "to": serializers.ChoiceField(list(TRANSFERS), default="sdr"),
}
ELSEWHERE = {
    "clips": uploads(required=False),
    "location": serializers.CharField(
        max_length=1000, required=False, help_text=f"{LOCATION_HELP} For administrators."
    ),
    "table": serializers.FileField(
        required=False, help_text="With the columns file, source, condition and perhaps reference."
    ),
}


class CollectionTranscoding:
    @operation({**LADDER, "metrics": serializers.BooleanField(default=False)}, **JOBS)
    def make_ladder(self, user: User, collection: Collection, **values: Any) -> list[Job]:
        return services.queue_ladder(collection, user=user, **values)

    @operation({**CODEC, **SEED}, **JOBS)
    def make_stutter(self, user: User, collection: Collection, **values: Any) -> list[Job]:
        return services.queue_stutter(collection, user=user, **values)

    @operation({"to": serializers.ChoiceField(list(TRANSFERS)), **CODEC}, **JOBS)
    def convert(self, user: User, collection: Collection, **values: Any) -> list[Job]:
        return services.queue_conversion(collection, user=user, **values)

    @operation(**JOBS)
    def measure_quality(self, user: User, collection: Collection) -> list[Job]:
        return services.queue_metrics(collection, user=user)

    @operation({**BATCH, **LADDER, **CODEC, **SEED}, gives=Estimate, reads=True)
    def estimate(
        self, user: User, collection: Collection, kind: str, ladder: Any, to: Any, **values: Any
    ) -> Estimate:
        """The files, bytes and processor time that a batch would add."""
        recipes = {
            "ladder": services.ladder_recipe(ladder),
            "stutter": Recipe("stutter", **values),
            "conversion": Recipe("conversion", values["codec"], to=to),
        }
        return services.estimate(collection, recipes[kind])

    @operation(ELSEWHERE, **JOBS)
    def import_renditions(
        self, user: User, collection: Collection, table: Any = None, **given: Any
    ) -> list[Job]:
        if len(given) != 1:
            raise Refusal("Give the clips or a location, but not both.")
        with on_disk(table) if table else nullcontext() as path:
            if "clips" in given:
                return services.upload_renditions(collection, given["clips"], user, path)
            return services.import_renditions(collection, given["location"], user, path)

    @operation(gives=Count)
    def delete_renditions(self, user: User, collection: Collection) -> Count:
        renditions = Rendition.objects.filter(source__collection=collection)
        return Count(services.delete_renditions(renditions))


class SourceRenditions:
    @operation(gives=Count)
    def delete_renditions(self, user: User, source: Source) -> Count:
        return Count(services.delete_renditions(source.renditions.all()))


class Renditions(Rows):
    queryset = Rendition.objects.all()
    serializer_class = showing(
        Rendition,
        "source kind condition is_reference sha256 size_bytes codec codec_string transfer "
        "bit_depth width height frames fps duration target_kbps achieved_kbps metrics warnings "
        "recipe rung seed",
    )
    filters = ["source", "source__collection", "kind", "condition", "is_reference", "codec"]
    search_fields = ["source__name", "condition"]

    video = download("video", "video/mp4")

    @operation()
    def destroy(self, user: User, rendition: Rendition) -> None:
        services.delete_renditions(Rendition.objects.filter(pk=rendition.pk))


class Ladders(Rows):
    queryset = SavedLadder.objects.all()
    serializer_class = showing(SavedLadder, "name codec rungs", "Ladder", **OWNERS)
    search_fields = ["name"]

    @operation({**columns(SavedLadder, "name codec rungs"), **MEMBERS})
    @transaction.atomic
    def create(self, user: User, members: Any = None, **values: Any) -> SavedLadder:
        _check(values)
        change(saved := SavedLadder.objects.create(owner=user, **values), members)
        return saved

    @operation({**columns(SavedLadder, "name codec rungs", optional=True), **MEMBERS})
    def partial_update(self, user: User, saved: SavedLadder, **values: Any) -> None:
        _check(vars(saved) | values)
        change(saved, **values)

    @operation()
    def destroy(self, user: User, saved: SavedLadder) -> None:
        saved.delete()


def _check(values: dict[str, Any]) -> None:
    Ladder(values["name"], values.get("codec", "av1"), parse_rungs(values["rungs"]))
