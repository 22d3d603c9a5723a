"""Train a model on a release, as a job."""

import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from aggregation.models import Release
from aggregation.services.release_files import check_ready
from aggregation.services.releases import local_folder
from common import storage
from common.jobs import control
from common.jobs.run import Run
from common.models import Job
from common.refusal import Refusal
from models_eval.core.training.curves import curves_of
from models_eval.core.training.folder import ModelFolder, Record
from models_eval.core.training.registry import config_of
from models_eval.core.training.request import Request
from models_eval.models import Evaluation, TrainingRun
from models_eval.services import boards
from models_eval.tasks import training as tasks

SECONDS_BETWEEN_CURVES = 2


def queue_training(
    release: Release,
    model: str,
    preset: str,
    user: User,
    *,
    settings: Sequence[str] = (),
    seed: int = 0,
    processes: int = 1,
    other_releases: Sequence[Release] = (),
) -> TrainingRun:
    """The worker, which may be another machine, checks that the `models` extra is installed."""
    settings = tuple(line.strip() for line in settings if line.strip())
    config_of(model, preset, settings)
    for one in (release, *other_releases):
        check_has_clips(one)
    with transaction.atomic():
        training = TrainingRun.objects.create(
            owner=user,
            release=release,
            model=model,
            preset=preset,
            settings="\n".join(settings),
            seed=seed,
            processes=processes,
        )
        training.other_releases.set(set(other_releases) - {release})
        _enqueue(training, user)
    return training


def queue_evaluation(training: TrainingRun, release: Release, user: User) -> Evaluation:
    """Test a finished run on a release that the user may work on, and post it to that board."""
    if not training.finished_at:
        raise Refusal("This run has not finished. Wait for it.")
    check_has_clips(release)
    with transaction.atomic():
        evaluation, _ = Evaluation.objects.get_or_create(run=training, release=release)
        evaluation.job = tasks.evaluate.enqueue(
            label=f"Test {evaluation}",
            owner=user,
            subject=training,
            key=f"evaluation:{evaluation.pk}",
            evaluation_id=evaluation.pk,
        )
        evaluation.save(update_fields=["job"])
        boards.queue_baselines(release, user)
    return evaluation


def check_has_clips(release: Release) -> None:
    check_ready(release)
    if not release.manifest.get("clips"):
        raise Refusal(f"The release “{release}” holds no clips. Make one that includes them.")


def is_active(training: TrainingRun) -> bool:
    return training.job is not None and training.job.state in Job.ACTIVE


def stop_training(training: TrainingRun) -> None:
    if training.job:
        control.cancel(training.job)


def resume_training(training: TrainingRun, user: User) -> None:
    """Go on from the last checkpoint."""
    if training.finished_at:
        raise Refusal("This run has finished. Start a new one.")
    with transaction.atomic():
        _enqueue(training, user)


def delete_training(training: TrainingRun) -> None:
    """Remove a run with its files. What it posted on boards stays."""
    if is_active(training):
        raise Refusal("This run is still going. Stop it first.")
    names = [
        training.archive,
        *training.clip_scores.exclude(file="").values_list("file", flat=True),
    ]
    folder = training.folder
    training.delete()
    shutil.rmtree(folder, ignore_errors=True)
    for name in names:
        default_storage.delete(name)


def carry_out(run: Run, training_id: int) -> dict[str, float]:
    from models_eval.core.training.trainer import train

    training = TrainingRun.objects.get(pk=training_id)
    if training.finished_at:
        return training.manifest["results"]
    run.progress(0, "Loading the model and decoding clips")
    with ExitStack() as stack:
        request = Request(
            training.model,
            training.preset,
            training.folder,
            releases=tuple(stack.enter_context(local_folder(one)) for one in training.releases),
            settings=tuple(training.settings.splitlines()),
            seed=training.seed,
            processes=training.processes,
        )
        folder = train(request, _LiveCurves(run, training))
    with storage.scratch_folder() as scratch:
        archive = shutil.make_archive(str(scratch / "model"), "zip", folder.path)
        storage.store(Path(archive), training.archive)
    with run.writing():
        training.curves, training.manifest = curves_of(folder.history), folder.manifest
        training.finished_at = timezone.now()
        training.save(update_fields=["curves", "manifest", "finished_at"])
        queue_evaluation(training, training.release, training.owner)
    return folder.results


def folder_of(training: TrainingRun) -> ModelFolder:
    """A finished run's folder on this machine, fetched from storage if another trained it."""
    folder = ModelFolder(training.folder)
    if not folder.is_finished:
        folder.path.parent.mkdir(exist_ok=True)
        with (
            storage.local_copy(training.archive) as archive,
            tempfile.TemporaryDirectory(dir=folder.path.parent) as scratch,
        ):
            shutil.unpack_archive(archive, draft := Path(scratch, "model"), "zip")
            # Another job may have fetched it meanwhile, and be reading it. It appears whole.
            if not folder.is_finished:
                shutil.rmtree(folder.path, ignore_errors=True)
                draft.rename(folder.path)
    return folder


def _enqueue(training: TrainingRun, user: User) -> None:
    training.job = tasks.train.enqueue(
        label=f"Train {training}",
        owner=user,
        subject=training,
        key=f"run:{training.pk}",
        training_id=training.pk,
    )
    training.save(update_fields=["job"])


class _LiveCurves:
    """Copies the history to the run's row, where the web process can see it."""

    def __init__(self, run: Run, training: TrainingRun) -> None:
        self.run, self.training = run, training
        self.history: list[Record] = []
        self.offset, self.written_at = 0, float("-inf")

    def __call__(self, record: Record) -> None:
        done, total = record["done"], record["total"]
        message = f"Step {done:,} of {total:,}, {record['stage']}"
        self.run.progress(done / total, message if done < total else "Testing")
        if time.monotonic() - self.written_at >= SECONDS_BETWEEN_CURVES or "val" in record:
            records, self.offset = ModelFolder(self.training.folder).history_from(self.offset)
            self.history += records
            curves = curves_of(self.history)
            with self.run.writing():
                TrainingRun.objects.filter(pk=self.training.pk).update(curves=curves)
            self.written_at = time.monotonic()
