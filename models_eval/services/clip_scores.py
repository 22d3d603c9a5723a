"""Score uploaded clips with a finished run, as a job."""

import uuid
from collections.abc import Sequence

from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction

from common import storage
from common.jobs.run import Run
from common.models import Job
from common.refusal import Refusal
from ingest.core.limits import check_file_size
from ingest.services.importing import on_disk
from models_eval.core.training.scoring import Scorer
from models_eval.models import ClipScore, TrainingRun
from models_eval.services.training import folder_of
from models_eval.tasks import training as tasks

MALFORMED = "The model's answer was malformed, so there is no score."


def queue_scoring(training: TrainingRun, uploads: Sequence[File], user: User) -> Job:
    if not training.finished_at:
        raise Refusal("This run has not finished. Wait for it.")
    for upload in uploads:
        check_file_size(upload.size)
    clips = []
    for upload in uploads:
        with on_disk(upload) as path:
            file = storage.store(path, f"to-score/{uuid.uuid4().hex}")
        clips.append(ClipScore(run=training, name=(upload.name or "clip")[:300], file=file))
    with transaction.atomic():
        label = f"Score clips with {training}"
        job = tasks.score.enqueue(
            label=label, owner=user, subject=training, training_id=training.pk
        )
        for clip in clips:
            clip.job = job
        ClipScore.objects.bulk_create(clips)
    return job


def score_waiting_clips(run: Run, training_id: int) -> dict[str, int]:
    clips = ClipScore.objects.filter(job=run.job).order_by("pk")
    if waiting := list(clips.exclude(file="")):
        run.progress(0, "Loading the model")
        scorer = Scorer(folder_of(TrainingRun.objects.get(pk=training_id)))
    for number, clip in enumerate(waiting):
        run.progress(number / len(waiting), clip.name)
        file, clip.file = clip.file, ""
        with storage.local_copy(file) as path:
            try:
                clip.explanation = scorer(path)
            except Refusal as refusal:
                clip.problem = str(refusal).replace(f"{path}: ", "").replace(str(path), clip.name)
            else:
                clip.score = clip.explanation.pop("score")
                clip.problem = MALFORMED if clip.score is None else ""
        with run.writing():
            clip.save(force_update=True)
        default_storage.delete(file)
    return {"scored": clips.filter(problem="").count(), "failed": clips.exclude(problem="").count()}
