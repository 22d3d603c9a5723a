"""Make a release from a published label file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.contrib.auth.models import User
from django.core.files.storage import default_storage

from aggregation.core.release.options import Options
from aggregation.models import Release
from aggregation.services.release_files import keep_local_copy, store_release, upload_name
from aggregation.services.releases import facts_of, new_release
from common import storage
from common.jobs.run import Run
from common.models import Job
from ingest.models import Collection, Source

if TYPE_CHECKING:
    from aggregation.core.release.label_files import LabelFile


def queue_label_release(
    path: Path,
    name: str,
    user: User,
    *,
    options: Options | None = None,
    file_name: str = "",
    origin: str = "",
    simulated: bool = False,
    collection: Collection | None = None,
) -> Job:
    """Check the file now, and build the release in a job whose result is {"release": id}.

    `origin` is a sentence on where the scores come from. The clips are the sources of
    `collection` that are named like the labels.
    """
    from aggregation.core.release.label_files import read_label_file
    from aggregation.core.release.labelled import from_labels
    from aggregation.tasks.releases import build_from_labels

    options = options or Options()
    labels = read_label_file(path, file_name)
    from_labels(name, options, labels, {})
    if collection:
        _matching_sources(labels, collection.pk)
    with new_release(name, user, options, simulated=simulated or labels.simulated) as release:
        storage.store(path, upload_name(release))
        release.job = build_from_labels.enqueue(
            label=f"Release {name}",
            owner=user,
            subject=release,
            release_id=release.pk,
            origin=origin,
            collection_id=collection.pk if collection else None,
        )
        return release.job


def build_label_release(run: Run, release: Release, origin: str, collection_id: int | None) -> None:
    from aggregation.core.release.label_files import read_label_file
    from aggregation.core.release.labelled import from_labels, lacking_clips
    from aggregation.services.release_material import sources_table, twins_of

    if release.state != Release.State.READY:
        options = Options(**release.options)
        with storage.local_copy(upload_name(release)) as path:
            labels = replace(read_label_file(path), simulated=release.simulated)
        with storage.scratch_folder() as folder:
            more: dict[str, Any] = {"origin": origin}
            clips: dict[str, str] = {}
            if collection_id:
                sources = _matching_sources(labels, collection_id)
                rows = labels.rows[labels.rows["stimulus"].isin(sources)]
                named = zip(rows["content"], rows["stimulus"], strict=True)
                ids = [(content, sources[stimulus].pk) for content, stimulus in named]
                if options.clips:
                    clips = _copy_clips(run, sources, folder)
                    labels.warnings.extend(lacking_clips(labels, clips))
                more["twins"] = twins_of([collection_id], ids)
                more["sources"] = sources_table(_stand_ins(labels, sources))
            facts = facts_of(release)
            contents = from_labels(release.name, options, labels, facts, clips=clips, **more)
            store_release(release, contents, {clip: folder / clip for clip in clips.values()}, run)
    keep_local_copy(release)
    default_storage.delete(upload_name(release))


def _matching_sources(labels: "LabelFile", collection_id: int) -> dict[str, Source]:
    from aggregation.core.release.labelled import match_clips

    rows = Source.objects.filter(collection=collection_id, state=Source.State.ACCEPTED)
    by_name = {source.name: source for source in rows.exclude(file="")}
    return {
        one: by_name[name] for one, name in match_clips(labels.rows["stimulus"], by_name).items()
    }


def _stand_ins(labels: "LabelFile", sources: Mapping[str, Source]) -> dict[str, Source | None]:
    """The clip that describes each content: its reference, if the labels name one."""
    rows = labels.rows.sort_values([*labels.rows.filter(["is_reference"]), "stimulus"])
    named = zip(rows["content"], rows["stimulus"], strict=True)
    found = {content: sources[stimulus] for content, stimulus in named if stimulus in sources}
    return {content: found.get(content) for content in sorted(set(rows["content"]))}


def _copy_clips(run: Run, sources: Mapping[str, Source], folder: Path) -> dict[str, str]:
    from aggregation.core.release.labelled import copy_clip, mp4_paths
    from aggregation.services.release_material import held_back

    clips = mp4_paths(name for name, source in sources.items() if not held_back(source))
    for done, (stimulus, clip) in enumerate(list(clips.items())):
        run.progress(0.5 * done / len(sources), "Checking the clips")
        with storage.local_copy(sources[stimulus].file) as path:
            if copy_clip(path, folder, clip):
                del clips[stimulus]
    return clips
