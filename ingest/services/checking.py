"""Queue and run the check of each source, and the search for near duplicates."""

import uuid
from pathlib import Path
from typing import TYPE_CHECKING

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from common.jobs.run import Run
from common.models import Job
from common.refusal import Refusal
from ingest import tasks
from ingest.core.facts import ClipFacts
from ingest.models import Collection, Fingerprint, Source
from ingest.services import files

if TYPE_CHECKING:
    from ingest.core.examine import Examination


def job_key(collection_id: int, what: str = "") -> str:
    return f"ingest:{collection_id}:{what}"


def import_jobs(collection: Collection) -> QuerySet[Job]:
    return Job.objects.filter(key__startswith=job_key(collection.pk))


def is_importing(collection: Collection) -> bool:
    return import_jobs(collection).filter(state__in=Job.ACTIVE).exists()


def lock(collection_id: int) -> Collection | None:
    """Make other writers to the collection wait for this transaction. None if it is deleted."""
    return Collection.objects.select_for_update(no_key=True).filter(pk=collection_id).first()


def in_use(sources: QuerySet[Source]) -> QuerySet[Source]:
    return sources.filter(renditions__isnull=False).distinct()


def queue_check(source: Source, user: User | None) -> None:
    tasks.check_source.enqueue(
        label=f"Check {source.name}",
        owner=user,
        subject=Collection(pk=source.collection_id),
        key=job_key(source.collection_id, f"check:{source.pk}:{source.revision}"),
        source_id=source.pk,
        revision=source.revision,
    )


@transaction.atomic
def check_again(sources: QuerySet[Source], user: User | None) -> int:
    """Sources that have renditions are left as they are."""
    unused = Source.objects.filter(pk__in=sources).exclude(pk__in=in_use(sources))
    chosen = list(
        unused.exclude(file="", origin="").select_for_update().defer("facts").order_by("pk")
    )
    for source in chosen:
        source.state, source.problem = Source.State.CHECKING, ""
        source.revision += 1
        source.save(update_fields=["state", "problem", "revision"])
        queue_check(source, user)
    return len(chosen)


def check(run: Run, source_id: int, revision: int) -> str:
    from ingest.core.examine import Examination

    due = Source.objects.filter(pk=source_id, revision=revision, state=Source.State.CHECKING)
    source = due.select_related("collection").first()
    if source is None:
        return "not needed"
    had_file, old_thumbnail = bool(source.file), source.thumbnail
    with files.new_files() as new:
        try:
            with files.readable(source) as path:
                found = _examine_and_store(run, source, path, new)
        except Refusal as refusal:
            found = Examination(ClipFacts(problems=[str(refusal)]))
        source.thumbnail = new.thumbnail(found.thumbnail) if found.thumbnail else ""
        with run.writing():
            lock(source.collection_id)
            if not due.select_for_update().exists():
                files.delete_on_commit(new)
                return "not needed"
            _refuse_a_copy(source, found)
            if not (found.facts.accepted or had_file):
                files.delete_on_commit([source.file])
                source.file = ""
            _record(source, found, run.job.owner)
            files.delete_on_commit([old_thumbnail])
    return source.state


def _examine_and_store(run: Run, source: Source, path: Path, new: files.NewFiles) -> "Examination":
    from ingest.core.examine import examine

    before = _size_and_time(path)
    found = examine(
        path,
        source.collection.profile,
        source.trim_start,
        source.trim_seconds,
        progress=lambda fraction: run.progress(fraction, "Decoding"),
    )
    if found.facts.accepted and not source.file:
        source.file = new.clip(path, source.file_name)
        if _size_and_time(path) != before:
            raise Refusal("The file changed while it was read. Check it again once it is whole.")
    return found


def _size_and_time(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _refuse_a_copy(source: Source, found: "Examination") -> None:
    """The same file with another trim is kept, and linked as a near duplicate."""
    twins = Source.objects.filter(
        collection=source.collection_id,
        state=Source.State.ACCEPTED,
        sha256=found.sha256,
        trim_start=source.trim_start,
        trim_seconds=source.trim_seconds,
    )
    if found.facts.accepted and (twin := twins.first()):
        found.facts.refuse(f"It is an exact copy of “{twin}”. Delete one of them.")


def _record(source: Source, found: "Examination", user: User | None) -> None:
    facts = found.facts
    facts.path = source.file_name
    source.state = Source.State.ACCEPTED if facts.accepted else Source.State.REFUSED
    source.problem, source.facts = " ".join(facts.problems), facts.to_json()
    source.sha256, source.descriptors = found.sha256, found.descriptors
    source.save(
        update_fields=["state", "problem", "facts", "sha256", "descriptors", "file", "thumbnail"]
    )
    source.near_duplicates.clear()
    Fingerprint.objects.filter(source=source).delete()
    if facts.accepted:
        Fingerprint.objects.create(source=source, signatures=found.fingerprint)
        same_file = source.collection.sources.filter(state=source.state, sha256=source.sha256)
        source.near_duplicates.add(*same_file.exclude(pk=source.pk).values_list("pk", flat=True))
        _queue_comparison(source.collection, user)


def _queue_comparison(collection: Collection, user: User | None) -> None:
    # One that still waits will see this source. It waits behind the other checks, so a large
    # import is compared about once.
    waiting = import_jobs(collection).filter(kind=tasks.compare_sources.name, state="queued")
    if not waiting.exists():
        tasks.compare_sources.enqueue(
            label=f"Find near duplicates in {collection}",
            owner=user,
            subject=collection,
            key=job_key(collection.pk, f"compare:{uuid.uuid4().hex}"),
            collection_id=collection.pk,
        )


def compare(run: Run, collection_id: int) -> int:
    from ingest.core.duplicates import near_duplicates

    prints = Fingerprint.objects.filter(source__collection=collection_id)
    with run.writing():
        # A check that saw this job waiting has committed by the time the lock is free.
        lock(collection_id)
        fresh = set(prints.filter(compared=False).values_list("pk", flat=True))
    if not fresh:
        return 0
    signatures = {pk: bytes(data) for pk, data in prints.values_list("pk", "signatures")}
    pairs = near_duplicates(signatures, involving=fresh)
    with run.writing():
        lock(collection_id)
        source_of = dict(prints.values_list("pk", "source_id"))
        link = Source.near_duplicates.through
        link.objects.bulk_create(
            [
                link(from_source_id=source_of[one], to_source_id=source_of[other])
                for pair in pairs
                for one, other in (pair, pair[::-1])
                if one in source_of and other in source_of
            ],
            ignore_conflicts=True,
            batch_size=5000,
        )
        prints.filter(pk__lte=max(fresh), compared=False).update(compared=True)
    return len(pairs)
