"""Make, publish and withdraw releases."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import ProtectedError, Q, QuerySet
from django.utils import timezone

from aggregation.core.release.options import Options, check_name
from aggregation.models import Release
from aggregation.services.release_files import (
    check_ready,
    delete_files,
    keep_local_copy,
    labels_of,
    local_folder,
    store_release,
)
from aggregation.services.scoring import latest_scoring
from aggregation.services.votes import check_has_votes, recipe_for, study_scale
from common.jobs.run import Run
from common.models import Job
from common.refusal import Refusal
from common.tables.columns import quoted
from ingest.models import Collection
from portal.access import visible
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
    collections = Collection.objects.filter(study__in=studies).distinct()
    if options.clips and collections.count() > visible(collections, user).count():
        raise Refusal("You were not given these clips' collection. Ask for it, or leave them out.")
    scoring = latest_scoring(studies[0])
    method = recipe_for(studies[0], method or (scoring.method if scoring else None)).method
    options = replace(options, task=options.task or task_of(studies[0]))
    simulated = any(study.simulated for study in studies)
    with new_release(name, user, options, previous, method=method, simulated=simulated) as release:
        release.studies.set(studies)
        release.job = build.enqueue(
            label=f"Release {name}", owner=user, subject=release, release_id=release.pk
        )
        return release.job


def task_of(study: Study) -> str:
    """A guess from what the study compares. `Options.task` overrules it."""
    kinds = set(study.stimuli.values_list("rendition__kind", flat=True).distinct())
    if "stutter" in kinds:
        return "fluency"
    is_graded = study.design.protocol == "pair" and study.design.anchor == "sdr"
    return "grading" if is_graded else "quality"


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
        check_has_votes(study)
    if len(studies) == 1:
        return
    for study in studies:
        if study.design.slider and not study_scale(study):
            raise Refusal(
                f"“{study}” was imported without a scale, so it may not be on the others'. "
                "Import it again with its scale, or release it alone."
            )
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
    from aggregation.services.release_material import material_of, record_of

    if release.state == Release.State.READY:
        keep_local_copy(release)
        return
    studies, options = list(release.studies.order_by("pk")), Options(**release.options)
    _check_studies(studies)
    run.progress(0, "Reading the votes")
    material, clips = material_of(studies, release.method, options, _splits_of(release.previous))
    run.progress(0.3, "Scaling")
    facts = facts_of(release) | {"studies": [record_of(study) for study in studies]}
    # The day on which the last study closed: the day of building would change the bytes.
    if days := [study.closed_at.date().isoformat() for study in studies if study.closed_at]:
        facts["date"] = max(days)
    if release.previous:
        facts["split_method"] = (
            f"Sources keep their splits from {release.previous}. New ones were drawn with the seed "
            f"{options.seed}. Known near duplicates share a split."
        )
    contents = from_votes(release.name, options, material, facts)
    run.progress(0.5, "Writing the files")
    store_release(release, contents, clips, run)


def _splits_of(version: Release | None) -> dict[str, str]:
    """Of the versions before it too, since a source may be left out of one and come back."""
    splits: dict[str, str] = {}
    while version:
        splits = dict(version.clips.values_list("content", "split")) | splits
        version = version.previous
    return splits


def facts_of(release: Release) -> dict[str, Any]:
    facts = {"version": release.version, "url": settings.SITE_URL + release.get_absolute_url()}
    return facts | ({"previous": release.previous.name} if release.previous else {})


def publish(release: Release) -> None:
    """Open the release's page and files to everyone."""
    check_ready(release)
    with transaction.atomic():
        # Locked in one order, so that two releases that expose each other cannot both pass.
        kin = Release.objects.filter(Q(pk=release.pk) | Q(pk__in=_kin(release).values("pk")))
        for other in kin.select_for_update().order_by("pk"):
            if other.published and _exposes(release, other):
                raise Refusal(
                    f"This would give away test labels that “{other}” withholds. Unpublish that "
                    "first, or make a next version of it that withholds them too."
                )
            if other.published_at and _exposes(other, release):
                raise Refusal(
                    f"“{other}” has made test labels of this release public. Make a release "
                    "that withholds nothing, or only new sources."
                )
        release.published, release.published_at = True, release.published_at or timezone.now()
        release.save(update_fields=["published", "published_at"])


def _kin(release: Release) -> QuerySet[Release]:
    """Releases in which a clip of the same name has the same label, or nearly."""
    studies = release.studies.all()
    if not studies.exists():
        return Release.objects.filter(studies=None, owner=release.owner, task=release.task)
    same_clips = Q(studies__collection__in=studies.values("collection"), task=release.task)
    return Release.objects.filter(Q(studies__in=studies) | same_clips)


def _exposes(telling: Release, withholding: Release) -> bool:
    if not withholding.withheld:
        return False
    hidden = withholding.clips.filter(split="test").values("stimulus")
    return telling.clips.filter(score__isnull=False, stimulus__in=hidden).exists()


def unpublish(release: Release) -> None:
    release.published = False
    release.save(update_fields=["published"])


def delete_release(release: Release) -> None:
    """Remove a release that was never public. A name that may be cited is never used again."""
    with transaction.atomic():
        row = Release.objects.select_for_update().get(pk=release.pk)
        if row.published_at:
            raise Refusal("This release has been public, so it is kept. Unpublish it instead.")
        if row.job and row.job.state in Job.ACTIVE:
            raise Refusal("This release is being built. Cancel its job first.")
        try:
            row.delete()
        except ProtectedError:
            raise Refusal("A later version or a model rests on it. Delete that first.") from None
    delete_files(row)
