"""Start and follow a collection's transcoding. The admin, the API and the demo all call these."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet

from common import storage
from common.jobs.kinds import KINDS
from common.models import Job
from common.refusal import Refusal
from ingest.core import locations
from ingest.core.standards import TRANSFERS, Transfer
from ingest.models import Collection, Source
from ingest.services.importing import on_disk, server_location
from transcode import tasks
from transcode.core.estimate import Estimate
from transcode.core.grouping import Member, group
from transcode.core.ladders import BUILT_IN, Ladder
from transcode.core.outputs import CODECS
from transcode.core.recipes import Recipe
from transcode.files import delete_renditions, new_file_name
from transcode.models import Rendition, SavedLadder
from transcode.plans import Inventory

__all__ = [
    "delete_renditions",
    "estimate",
    "import_renditions",
    "is_transcoding",
    "jobs_of",
    "ladder_recipe",
    "new_file_name",
    "queue_conversion",
    "queue_ladder",
    "queue_metrics",
    "queue_stutter",
    "upload_renditions",
]

MAX_SEED = 2**32


def queue_ladder(
    collection: Collection,
    ladder: str | Ladder | SavedLadder = "web",
    *,
    user: User | None = None,
    metrics: bool = False,
) -> list[Job]:
    """One job for each accepted source that lacks part of the ladder."""
    with transaction.atomic():
        jobs = _queue(collection, ladder_recipe(ladder), "Ladder of", user, metrics)
        if metrics:
            queued = {job.arguments["source_id"] for job in jobs if job.arguments["metrics"]}
            jobs += _queue_metrics(collection, user, skip=queued)
    return jobs


def queue_stutter(
    collection: Collection, seed: int = 0, *, codec: str = "av1", user: User | None = None
) -> list[Job]:
    if not 0 <= seed <= MAX_SEED:
        raise Refusal(f"The seed is {seed}. Give a whole number from 0 to {MAX_SEED}.")
    return _queue(collection, Recipe("stutter", codec, seed=seed), "Stutter of", user)


def queue_conversion(
    collection: Collection, to: Transfer, *, codec: str = "av1", user: User | None = None
) -> list[Job]:
    if to not in TRANSFERS:
        raise Refusal(f"The transfer {to!r} is not known. Give pq, hlg or sdr.")
    return _queue(collection, Recipe("conversion", codec, to=to), f"{to.upper()} version of", user)


def queue_metrics(collection: Collection, *, user: User | None = None) -> list[Job]:
    """Measure PSNR, SSIM and VMAF of the ladder renditions that have none."""
    with transaction.atomic():
        return _queue_metrics(collection, user, skip=set())


def import_renditions(
    collection: Collection, location: Path | str, user: User, table: Path | None = None
) -> list[Job]:
    """Import clips made elsewhere from a server folder or an S3 prefix, with one job a source.

    `table` has the columns file, source, condition and optionally reference.
    """
    addresses = locations.list_clips(server_location(location, user), settings.S3_ENDPOINT_URL)
    places = {file: {"address": address} for file, address in addresses.items()}
    return _queue_groups(collection, group(addresses, table), places, user)


def upload_renditions(
    collection: Collection, uploads: Sequence[File], user: User, table: Path | None = None
) -> list[Job]:
    """As `import_renditions`, from uploaded files."""
    by_name = {upload.name or "": upload for upload in uploads}
    if len(by_name) < len(uploads):
        raise Refusal("Two of the files have the same name. Rename one.")
    groups = group(by_name, table)
    used = [member.file for members in groups.values() for member in members]
    if unlisted := by_name.keys() - used:
        raise Refusal(f"The table has no row for {min(unlisted)}. Add one, or leave the file out.")
    if len(used) > len(by_name):
        raise Refusal("The table lists one file twice. Give each file one row.")
    places = {file: {"upload": f"uploads/{secrets.token_hex(16)}"} for file in used}
    try:
        for file, place in places.items():
            with on_disk(by_name[file]) as path:
                storage.store(path, place["upload"])
        return _queue_groups(collection, groups, places, user)
    except BaseException:
        for place in places.values():
            default_storage.delete(place["upload"])
        raise


def estimate(collection: Collection, recipe: Recipe) -> Estimate:
    """The files, bytes and processor time that the recipe would add."""
    return Inventory(collection).estimate(recipe)


def ladder_recipe(ladder: str | Ladder | SavedLadder) -> Recipe:
    if isinstance(ladder, str):
        if ladder not in BUILT_IN:
            raise Refusal(f"There is no built-in ladder {ladder!r}. Give web or beyond8bits.")
        ladder = BUILT_IN[ladder]
    return Recipe.of_ladder(ladder.ladder if isinstance(ladder, SavedLadder) else ladder)


def jobs_of(collection: Collection) -> QuerySet[Job]:
    kinds = [kind for kind in KINDS if kind.startswith("transcode.")]
    return Job.objects.filter(kind__in=kinds, key__startswith=_key(collection, ""))


def is_transcoding(collection: Collection) -> bool:
    return jobs_of(collection).filter(state__in=Job.ACTIVE).exists()


def _key(collection: Collection, rest: str) -> str:
    return f"renditions:{collection.pk}:{rest}"


def _queue(
    collection: Collection, recipe: Recipe, label: str, user: User | None, metrics: bool = False
) -> list[Job]:
    if recipe.codec not in CODECS:
        raise Refusal(f"The codec {recipe.codec!r} is not known. Give av1, hevc or vp9.")
    if not collection.sources.filter(state=Source.State.ACCEPTED).exists():
        raise Refusal("The collection has no accepted source. Add clips, and wait for their check.")
    digest = _digest(recipe)
    lacks, written = Inventory(collection).lacking(recipe), recipe.to_json()
    with transaction.atomic():
        return [
            tasks.make.enqueue(
                label=f"{label} {lack.name}",
                owner=user or collection.owner,
                subject=collection,
                key=_key(collection, f"{lack.pk}:{digest}"),
                source_id=lack.pk,
                recipe=written,
                metrics=metrics,
            )
            for lack in lacks
        ]


@transaction.atomic
def _queue_groups(
    collection: Collection,
    groups: dict[str, list[Member]],
    places: dict[str, dict[str, str]],
    user: User,
) -> list[Job]:
    jobs = []
    for name, members in groups.items():
        listed = [asdict(member) | places[member.file] for member in members]
        job = tasks.adopt.enqueue(
            label=f"Import renditions of {name}",
            owner=user,
            subject=collection,
            key=_key(collection, f"import:{_digest((name, listed))}"),
            collection_id=collection.pk,
            name=name,
            members=listed,
        )
        jobs.append(job)
    return jobs


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _queue_metrics(collection: Collection, user: User | None, skip: set[int]) -> list[Job]:
    unmeasured = Rendition.objects.filter(kind=Rendition.Kind.LADDER, metrics={})
    sources = collection.sources.filter(
        state=Source.State.ACCEPTED, pk__in=unmeasured.values("source")
    )
    return [
        tasks.measure.enqueue(
            label=f"Metrics of {name}",
            owner=user or collection.owner,
            subject=collection,
            key=_key(collection, f"{pk}:metrics"),
            source_id=pk,
        )
        for pk, name in sources.values_list("pk", "name")
        if pk not in skip
    ]
