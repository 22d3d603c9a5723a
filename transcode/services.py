"""Start and follow a collection's transcoding. The admin, the API and the demo all call these."""

import hashlib

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from common.jobs.kinds import KINDS
from common.models import Job
from common.refusal import Refusal
from ingest.core.standards import TRANSFERS, Transfer
from ingest.models import Collection, Source
from transcode import tasks
from transcode.core.estimate import Estimate
from transcode.core.ladders import BUILT_IN, Ladder
from transcode.core.outputs import CODECS
from transcode.core.recipes import Recipe
from transcode.files import delete_renditions, new_file_name
from transcode.models import Rendition, SavedLadder
from transcode.plans import Inventory

__all__ = [
    "delete_renditions",
    "estimate",
    "is_transcoding",
    "jobs_of",
    "ladder_recipe",
    "new_file_name",
    "queue_conversion",
    "queue_ladder",
    "queue_metrics",
    "queue_stutter",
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
    digest = hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]
    lacks, written = Inventory(collection).lacking(recipe), recipe.to_json()
    with transaction.atomic():
        return [
            tasks.make.enqueue(
                label=f"{label} {lack.name}",
                owner=user or collection.owner,
                key=_key(collection, f"{lack.source_id}:{digest}"),
                source_id=lack.source_id,
                recipe=written,
                metrics=metrics,
            )
            for lack in lacks
        ]


def _queue_metrics(collection: Collection, user: User | None, skip: set[int]) -> list[Job]:
    unmeasured = Rendition.objects.filter(kind=Rendition.Kind.LADDER, metrics={})
    sources = collection.sources.filter(
        state=Source.State.ACCEPTED, pk__in=unmeasured.values("source")
    )
    return [
        tasks.measure.enqueue(
            label=f"Metrics of {name}",
            owner=user or collection.owner,
            key=_key(collection, f"{pk}:metrics"),
            source_id=pk,
        )
        for pk, name in sources.values_list("pk", "name")
        if pk not in skip
    ]
