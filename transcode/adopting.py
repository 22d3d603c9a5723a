"""What a job does to import one source's renditions."""

from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files.storage import default_storage

from common import storage
from common.jobs.run import Run
from common.refusal import Refusal
from ingest import services as ingest
from ingest.core import locations
from ingest.models import Collection, Source
from transcode import files
from transcode.core.adopt import adopt
from transcode.core.outputs import EncodedClip
from transcode.models import Rendition

# A member's file, condition and is_reference, with "upload" (in storage) or "address" (elsewhere).
Listed = dict[str, Any]


def adopt_group(run: Run, collection: Collection, name: str, members: list[Listed]) -> int:
    """A file that is refused does not stop the others."""
    problems, added = [], 0
    try:
        with storage.scratch_folder() as folder:
            clips = []
            for place, member in enumerate(members):
                run.progress(place / len(members), "Checking")
                try:
                    with _readable(member) as path:
                        clips.append((member, adopt(path, folder / f"{place}.mp4")))
                except Refusal as refusal:
                    problems.append(f"{member['file']}: {refusal}")
            if clips:
                source = _source(run, collection, name, clips)
                longest = max(clip.duration for _, clip in clips)
                for member, clip in clips:
                    try:
                        added += _save(run, source, member, _compared(clip, longest))
                    except Refusal as refusal:
                        problems.append(f"{member['file']}: {refusal}")
    except Refusal as refusal:
        problems.append(str(refusal))
    _discard_uploads(members)
    if problems:
        raise Refusal(f"{added} of {len(members)} files were added. {' '.join(problems)}")
    return added


def _discard_uploads(members: list[Listed]) -> None:
    for member in members:
        if "upload" in member:
            default_storage.delete(member["upload"])


def _readable(member: Listed) -> AbstractContextManager[Path]:
    if "address" in member:
        return locations.fetched(member["address"], settings.S3_ENDPOINT_URL, settings.SCRATCH_ROOT)
    if not default_storage.exists(member["upload"]):
        raise Refusal("The upload is no longer kept. Upload it again.")
    return storage.local_copy(member["upload"])


def _compared(clip: EncodedClip, longest: float) -> EncodedClip:
    if clip.duration > longest - 0.1:
        return clip
    warning = f"It lasts {clip.duration:.2f} s, and another of its source's {longest:.2f} s."
    return replace(clip, warnings=[warning])


def _source(
    run: Run, collection: Collection, name: str, clips: list[tuple[Listed, EncodedClip]]
) -> Source:
    """The source of that name, or a new one from the best clip: an SDR anchor is not it."""
    _, best = max(
        clips, key=lambda one: (one[1].transfer != "sdr", one[0]["is_reference"], one[1].size_bytes)
    )
    with run.writing():
        Collection.objects.select_for_update(no_key=True).filter(pk=collection.pk).first()
        if source := collection.sources.filter(name__iexact=name).first():
            return source
        if best.transfer == "sdr" and collection.profile == Collection.Profile.HDR:
            raise Refusal(f"Every clip of “{name}” is SDR. Let the collection accept SDR.")
        return ingest.add_file(collection, best.path, run.job.owner or collection.owner, name)


def _save(run: Run, source: Source, member: Listed, clip: EncodedClip) -> bool:
    with files.stored(clip) as fields, run.writing():
        if not Source.objects.select_for_update().filter(pk=source.pk).first():
            raise Refusal("Its source has been deleted. Import it again.")
        if earlier := source.renditions.filter(condition__iexact=member["condition"]).first():
            if earlier.sha256 == fields["sha256"]:
                return False
            raise Refusal(
                f"“{source}” already has another “{earlier.condition}”. Delete that first."
            )
        Rendition.objects.create(
            source=source,
            kind=Rendition.Kind.IMPORTED,
            condition=member["condition"],
            is_reference=member["is_reference"],
            **fields,
        )
    return True
