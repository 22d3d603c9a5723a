"""Make, publish and withdraw releases."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils import timezone

from aggregation.core.release.options import Options, check_name
from aggregation.models import Release
from aggregation.services.release_files import check_ready, labels_of, local_folder, store_release
from aggregation.services.scoring import latest_scoring
from aggregation.services.votes import recipe_for, study_scale
from common.jobs.run import Run
from common.models import Job
from common.refusal import Refusal
from common.tables.columns import quoted
from studies.models import Stimulus, Study

__all__ = ["Options", "labels_of", "local_folder", "publish", "queue_release", "unpublish"]


def queue_release(
    studies: Iterable[Study],
    name: str,
    user: User,
    method: str | None = None,
    *,
    options: Options | None = None,
    previous: Release | None = None,
) -> Job:
    """Build a release in a job, whose result is {"release": id}.

    The method defaults to that of the first study's latest scoring. A release that follows a
    `previous` one gets the next version, and its sources keep their splits.
    """
    from aggregation.tasks.releases import build

    studies, options = list(dict.fromkeys(studies)), options or Options()
    _check_studies(studies)
    scoring = latest_scoring(studies[0])
    method = recipe_for(studies[0], method or (scoring.method if scoring else None)).method
    options = replace(options, task=options.task or task_of(studies[0]))
    simulated = any(study.simulated for study in studies)
    with new_release(name, user, options, previous, method=method, simulated=simulated) as release:
        release.studies.set(studies)
        release.job = build.enqueue(label=f"Release {name}", owner=user, release_id=release.pk)
        return release.job


def task_of(study: Study) -> str:
    stutter = study.stimuli.filter(rendition__kind="stutter").exists()
    return "fluency" if stutter else "quality"


@contextmanager
def new_release(
    name: str, user: User, options: Options, previous: Release | None = None, **fields: Any
) -> Iterator[Release]:
    """Claim a name. Set the release's `job` inside the block, which is one transaction."""
    check_name(name)
    taken = Refusal(f"There is already a release named “{name}”. Choose another name.")
    with transaction.atomic():
        failed = Release.objects.filter(state=Release.State.BUILDING)
        failed = failed.exclude(job__state__in=Job.ACTIVE)
        failed.filter(name=name, owner=user).delete()
        if previous:
            check_ready(previous)
            failed.filter(previous=previous).delete()
            if newer := Release.objects.filter(previous=previous).first():
                raise Refusal(f"“{newer}” already follows “{previous}”. Follow that one.")
        release = Release(
            name=name,
            title=options.title or name,
            owner=user,
            task=options.task or Release.Task.QUALITY,
            withheld=options.withhold,
            options=asdict(options),
            previous=previous,
            version=previous.version + 1 if previous else 1,
            **fields,
        )
        if release.folder.exists():
            raise taken
        try:
            release.save()
        except IntegrityError:
            raise taken from None
        yield release
        release.save(update_fields=["job"])


def _check_studies(studies: list[Study]) -> None:
    if not studies:
        raise Refusal("A release needs a study. Choose at least one.")
    for study in studies:
        if study.state != Study.State.CLOSED:
            raise Refusal(f"“{study}” is not closed, so its votes may change. Close it first.")
    if len(studies) == 1:
        return
    if len({(s.design.protocol, study_scale(s), s.design.anchor) for s in studies}) > 1:
        raise Refusal("These studies differ in protocol or scale. Release them one by one.")
    if len({study.simulated for study in studies}) > 1:
        raise Refusal("Simulated votes would mix with people's. Release these studies apart.")
    clips: dict[str, Any] = {}
    sources: dict[str, Any] = {}
    rows = Stimulus.objects.filter(study__in=studies)
    for name, content, *clip in rows.values_list(
        "name", "content", "rendition__source", "rendition"
    ):
        if clips.setdefault(name, (content, clip)) != (content, clip):
            raise Refusal(
                f"{quoted(name)} names different clips in these studies. Release them apart."
            )
        if sources.setdefault(content, clip[0]) != clip[0]:
            raise Refusal(
                f"{quoted(content)} names different sources here. Release the studies apart."
            )


def build_release(run: Run, release: Release) -> None:
    from aggregation.core.release.rated import from_votes
    from aggregation.services.release_material import material_of

    if release.state == Release.State.READY:
        return
    studies, options = list(release.studies.order_by("pk")), Options(**release.options)
    _check_studies(studies)
    run.progress(0, "Reading the votes")
    earlier = (
        dict(release.previous.clips.values_list("content", "split")) if release.previous else {}
    )
    material, clips = material_of(studies, release.method, options, earlier)
    run.progress(0.3, "Scaling")
    contents = from_votes(release.name, options, material, {"version": release.version})
    run.progress(0.5, "Writing the files")
    store_release(release, contents, clips, run)


def publish(release: Release) -> None:
    """Open the release's page and files to everyone."""
    check_ready(release)
    release.published, release.published_at = True, release.published_at or timezone.now()
    release.save(update_fields=["published", "published_at"])


def unpublish(release: Release) -> None:
    release.published = False
    release.save(update_fields=["published"])
