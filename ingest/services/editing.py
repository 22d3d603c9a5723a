"""Make, change and delete collections and sources."""

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import ProtectedError, QuerySet

from common.refusal import Refusal
from ingest.core.manifest import Entry, matcher, read_manifest
from ingest.models import Collection, Source
from ingest.services import files
from ingest.services.checking import check_again, in_use, lock

TRIM = ("trim_start", "trim_seconds")
DETAILS = ("title", "category", "licence", "author", "consent", *TRIM)


def create_collection(name: str, owner: User, profile: str = "hdr") -> Collection:
    return Collection.objects.create(
        owner=owner, **_cleaned(Collection, name=name, profile=profile)
    )


def check_profile(collection: Collection, profile: str) -> None:
    _cleaned(Collection, profile=profile)
    accepted = collection.sources.filter(state=Source.State.ACCEPTED)
    sdr = accepted.filter(facts__transfer__in=["sdr", "unknown"])
    if profile == Collection.Profile.HDR and (source := sdr.first()):
        raise Refusal(f"The collection holds SDR sources, such as “{source}”. Delete them first.")


@transaction.atomic
def set_profile(collection: Collection, profile: str, user: User) -> None:
    """Sources that the new profile might judge differently are checked again."""
    stored = lock(collection.pk)
    if stored and stored.profile != profile:
        check_profile(collection, profile)
        Collection.objects.filter(pk=collection.pk).update(profile=profile)
        check_again(collection.sources.exclude(state=Source.State.ACCEPTED), user)
    collection.profile = profile


def clean_details(details: dict[str, Any]) -> dict[str, Any]:
    if unknown := details.keys() - DETAILS:
        raise Refusal(f"A source has no detail “{min(unknown)}”. Use {', '.join(DETAILS)}.")
    details = _cleaned(Source, **details)
    if not all(math.isfinite(details.get(key, 0)) for key in TRIM):
        raise Refusal("The trim is not a number of seconds. Give one.")
    return details


def retrimmed(sources: QuerySet[Source], details: dict[str, Any]) -> list[int]:
    """The sources whose trim these details change. Refuses if one has renditions."""
    trim = {key: details[key] for key in TRIM if key in details}
    if not trim:
        return []
    changed = sources.exclude(**trim)
    if source := in_use(changed).first():
        raise Refusal(
            f"“{source}” has renditions of its present trim. Delete them before you change it."
        )
    return list(changed.values_list("pk", flat=True))


@transaction.atomic
def set_details(
    sources: QuerySet[Source] | Iterable[Source], user: User | None, **details: Any
) -> int:
    """Set any of `DETAILS` on many sources. A source whose trim changes is checked again."""
    ids: Any = (
        sources.values("pk") if isinstance(sources, QuerySet) else [one.pk for one in sources]
    )
    return _update(Source.objects.filter(pk__in=ids), user, clean_details(details))


def _update(chosen: QuerySet[Source], user: User | None, details: dict[str, Any]) -> int:
    stale = retrimmed(chosen, details)
    count = chosen.update(**details)
    if stale:
        check_again(Source.objects.filter(pk__in=stale), user)
    return count


def apply_manifest(
    collection: Collection, manifest: Path | list[Entry], user: User
) -> tuple[int, list[str]]:
    """Give sources the details in a manifest. Returns how many, and the files that match none."""
    entries = manifest if isinstance(manifest, list) else read_manifest(manifest)
    with transaction.atomic():
        lock(collection.pk)
        by_file, by_name = defaultdict(list), {}
        for pk, name, file_name in collection.sources.order_by("pk").values_list(
            "pk", "name", "file_name"
        ):
            by_file[file_name].append(pk)
            by_name[name] = pk
        find, unmatched = matcher(by_file), []
        rows: dict[int, Entry] = {}
        for entry in entries:
            fits = (
                [by_name[entry.file]] if entry.file in by_name else by_file.get(find(entry) or "\0")
            )
            if not fits:
                unmatched.append(entry.file)
            elif len(fits) > 1:
                raise Refusal(
                    f"Row {entry.row} of the manifest fits {len(fits)} sources. "
                    "Give the source's name in place of the file's."
                )
            elif (earlier := rows.setdefault(fits[0], entry)).details != entry.details:
                raise Refusal(
                    f"Rows {earlier.row} and {entry.row} of the manifest name one source. Keep one."
                )
        if not rows:
            raise Refusal("No row of the manifest names a source here. Check its file column.")
        _set_each(collection, {pk: entry.details for pk, entry in rows.items()}, user)
    return len(rows), unmatched


def _set_each(collection: Collection, details: dict[int, dict[str, Any]], user: User) -> None:
    """Writes only what differs: a manifest is often sent again with a few cells changed."""
    alike = defaultdict(list)
    for stored in collection.sources.values("pk", *DETAILS):
        given = details.get(stored["pk"], {})
        if changes := tuple((key, new) for key, new in given.items() if new != stored[key]):
            alike[changes].append(stored["pk"])
    for changes, pks in alike.items():
        _update(Source.objects.filter(pk__in=pks), user, clean_details(dict(changes)))


@transaction.atomic
def delete_sources(sources: QuerySet[Source]) -> None:
    """Their stored clips, thumbnails and renditions go too."""
    stored = sources.values_list("file", "thumbnail", "renditions__file")
    files.delete_on_commit(set(chain.from_iterable(stored)))
    _delete(Source.objects.filter(pk__in=sources.values("pk")))


@transaction.atomic
def delete_collection(collection: Collection) -> None:
    lock(collection.pk)
    delete_sources(collection.sources.all())
    _delete(Collection.objects.filter(pk=collection.pk))


def _delete(rows: QuerySet[Any]) -> None:
    try:
        rows.delete()
    except ProtectedError as error:
        raise Refusal("A study uses these clips, so they cannot be deleted.") from error


def _cleaned(model: Any, **values: Any) -> dict[str, Any]:
    cleaned = {}
    for name, value in values.items():
        try:
            cleaned[name] = model._meta.get_field(name).clean(value, None)
        except ValidationError as error:
            raise Refusal(f"{name}: {error.messages[0]}") from error
    return cleaned
