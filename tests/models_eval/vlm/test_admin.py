import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from models_eval.models import ClipScore, Entry, TrainingRun
from models_eval.services.training import queue_evaluation, queue_training
from portal.pages import admin_url
from tests.support.training import register_release

pytestmark = [pytest.mark.models, pytest.mark.django_db]


@pytest.mark.parametrize(("model", "task"), [("hdr-q", "quality"), ("hdr-vlm", "grading")])
def test_from_the_admin_to_a_board_and_to_reasoning(
    request, researcher, client, run_jobs, model, task
):
    folder = request.getfixturevalue(f"{task}_release")
    client.force_login(researcher)
    form = {"model": model, "preset": "tiny", "seed": 0, "processes": 1, "settings": "steps=3"}
    client.post(admin_url(register_release(folder, researcher), "train"), form)
    run_jobs()
    training = TrainingRun.objects.get()
    assert training.finished_at, training.job.error
    assert Entry.objects.filter(name=str(training), withdrawn=False).count() == 1
    clip = SimpleUploadedFile("clip.mp4", min((folder / "clips").iterdir()).read_bytes())
    client.post(admin_url(training, "score"), {"clips": [clip]})
    run_jobs()
    assert "&lt;think&gt;" in client.get(admin_url(ClipScore.objects.get(problem=""))).text


def test_hdr_vlm_is_given_its_anchors_on_another_release_too(grading_release, researcher, run_jobs):
    own = register_release(grading_release, researcher)
    training = queue_training(own, "hdr-vlm", "tiny", researcher, settings=["steps=1"])
    run_jobs()
    other = register_release(grading_release, researcher, "other", prefix="other ")
    queue_evaluation(TrainingRun.objects.get(), other, researcher)
    run_jobs()
    first, second = (np.frombuffer(e.predictions) for e in Entry.objects.filter(name=str(training)))
    assert first == pytest.approx(second, abs=0.01)
