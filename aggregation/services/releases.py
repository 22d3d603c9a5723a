"""Make a release from closed studies."""

import re
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils import timezone

from aggregation.models import Release
from aggregation.services.scoring import latest_scoring
from aggregation.services.votes import recipe_for, study_scale, votes_of
from common.jobs.run import Run
from common.models import Job
from common.refusal import Refusal
from studies.models import Stimulus, Study

NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,99}")


def queue_release(
    studies: Iterable[Study], name: str, user: User, method: str | None = None
) -> Job:
    """Build a release in a job, whose result is {"release": id}.

    The method defaults to that of the first study's latest scoring.
    """
    from aggregation.tasks.releases import build

    studies = list(studies)
    if not NAME.fullmatch(name):
        raise Refusal("A release's name takes lower-case letters, digits, “.”, “-” and “_” only.")
    _check_studies(studies)
    scoring = latest_scoring(studies[0])
    method = recipe_for(studies[0], method or (scoring.method if scoring else None)).method
    taken = Refusal(f"There is already a release named “{name}”. Choose another name.")
    try:
        with transaction.atomic():
            failed = Release.objects.filter(name=name, owner=user, built_at=None)
            failed.exclude(job__state__in=Job.ACTIVE).delete()
            simulated = any(study.simulated for study in studies)
            release = Release.objects.create(
                name=name, owner=user, method=method, simulated=simulated
            )
            if release.folder.exists():
                raise taken
            release.studies.set(studies)
            release.job = build.enqueue(label=f"Release {name}", owner=user, release_id=release.pk)
            release.save(update_fields=["job"])
            return release.job
    except IntegrityError:
        raise taken from None


def _check_studies(studies: list[Study]) -> None:
    if not studies:
        raise Refusal("A release needs a study. Choose at least one.")
    for study in studies:
        if study.state != Study.State.CLOSED:
            raise Refusal(f"“{study}” is not closed, so its votes may change. Close it first.")
    if len({(s.design.protocol, study_scale(s), s.design.anchor) for s in studies}) > 1:
        raise Refusal("These studies differ in protocol or scale. Release them one by one.")
    clips: dict[str, int | None] = {}
    for name, clip in Stimulus.objects.filter(study__in=studies).values_list("name", "rendition"):
        if clips.setdefault(name, clip) != clip:
            raise Refusal(f"“{name}” names different clips in these studies. Release them apart.")


def build_release(run: Run, release: Release) -> None:
    import pandas as pd

    from aggregation.core.release import SUMS, in_fixed_order, write_release
    from aggregation.core.scaling import scale_votes

    if release.built_at:
        return
    studies = list(release.studies.order_by("pk"))
    votes = in_fixed_order(pd.concat([votes_of(study) for study in studies]))
    recipes = [recipe_for(study, release.method) for study in studies]
    references = sorted({name for recipe in recipes for name in recipe.reference or ()})
    run.progress(0.3, "Scaling")
    scaled = scale_votes(votes, replace(recipes[0], reference=references or None))
    run.progress(0.6, "Writing the files")
    with tempfile.TemporaryDirectory(dir=release.folder.parent, prefix=".") as scratch:
        draft = Path(scratch, release.name)
        draft.mkdir()
        release.manifest = write_release(
            draft, release.name, votes, scaled, simulated=release.simulated
        )
        with run.writing():
            release.built_at = timezone.now()
            release.save(update_fields=["manifest", "built_at"])
            # An attempt that died between this rename and its commit left its folder behind.
            if (release.folder / SUMS).exists():
                release.folder.rename(Path(scratch, "abandoned attempt"))
            draft.rename(release.folder)
