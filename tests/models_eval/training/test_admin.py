import io
import json
import shutil
import sys
import zipfile

import pandas as pd
import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from common.jobs import run as job_run
from common.refusal import Refusal
from models_eval.models import ClipScore, Entry, TrainingRun
from models_eval.services import training as services
from portal.pages import admin_url
from tests.support.releases import make_release
from tests.support.training import LABELS, register_release, write_release

pytestmark = pytest.mark.django_db
FORM = {"model": "flunet", "preset": "tiny", "seed": 0, "processes": 1}
SHORT = ("rank.steps=6", "finetune.steps=4")


@pytest.fixture(scope="module")
def fluency(tmp_path_factory):
    return write_release(tmp_path_factory.mktemp("admin") / "smooth", "fluency", sources=(2, 1, 2))


@pytest.fixture
def release(fluency, researcher):
    return register_release(fluency, researcher)


@pytest.fixture
def training(release, researcher, client):
    client.force_login(researcher)
    return services.queue_training(release, "flunet", "tiny", researcher, settings=SHORT)


def fresh(training):
    return TrainingRun.objects.get(pk=training.pk)


@pytest.mark.models
def test_from_the_release_page_to_a_model_that_scores_uploads(
    release, researcher, client, run_jobs
):
    client.force_login(researcher)
    page = client.post(admin_url(release, "train"), FORM | {"settings": "\r\n".join(SHORT)})
    training = TrainingRun.objects.get()
    assert (page.url, training.job.queue) == (admin_url(training), "models")
    assert "data-live-url" in client.get(page.url).text
    run_jobs()
    text = client.get(page.url).text
    assert f"{fresh(training).manifest['results']['srcc']:.3f}" in text
    assert all(part in text for part in ('aria-label="Loss"', "Validation: srcc", LABELS))
    board = dict(Entry.objects.filter(withdrawn=False).values_list("name", "srcc"))
    assert board.pop(str(training)) == pytest.approx(fresh(training).manifest["results"]["srcc"])
    assert set(board) == {"Rung only", "Ridge on descriptors", "Share of repeated frames"}
    assert all(name in text for name in board)
    assert str(training) in client.get(reverse("models_eval:board", args=[release.name])).text
    download = client.get(admin_url(training, "download")).getvalue()
    assert "model.safetensors" in zipfile.ZipFile(io.BytesIO(download)).namelist()

    # As on a worker that did not train it.
    shutil.rmtree(training.folder)
    clip = (release.folder / "clips" / "scene4_stutter_3.mp4").read_bytes()
    uploads = [SimpleUploadedFile("<b>.mp4", clip), SimpleUploadedFile("bad.mp4", b"words")]
    client.post(admin_url(training, "score"), {"clips": uploads})
    files = list(ClipScore.objects.values_list("file", flat=True))
    run_jobs()
    good, bad = map(json.loads, client.get(admin_url(training, "scores_file")).text.splitlines())
    tested = pd.read_csv(training.folder / "predictions.csv", index_col="video")["prediction"]
    assert good["score"] == pytest.approx(tested["scene4_stutter_3"], abs=1e-3)
    assert bad["error"].startswith("This is not a video file")
    assert not any(map(default_storage.exists, files))
    assert "&lt;b&gt;.mp4" in client.get(page.url).text
    assert "Score over time" in client.get(admin_url(ClipScore.objects.get(problem=""))).text
    listing = reverse("admin:models_eval_clipscore_changelist")
    assert "bad.mp4" in client.get(listing, {"run__id__exact": training.pk}).text

    client.post(admin_url(training, "remove"))
    assert not (training.folder.exists() or default_storage.exists(training.archive))
    assert not TrainingRun.objects.exists()


@pytest.mark.models
def test_curves_are_live_and_a_stopped_run_resumes(training, client, run_jobs, monkeypatch):
    monkeypatch.setattr(job_run, "PROGRESS_INTERVAL_SECONDS", 0)
    report, panels = services._LiveCurves.__call__, []

    def watch(self, record):
        report(self, record)
        if record["done"] == 8 and "val" in record and not panels:
            panels.append(client.get(admin_url(training, "progress")).text)
            client.post(admin_url(training, "stop"))

    monkeypatch.setattr(services._LiveCurves, "__call__", watch)
    run_jobs()
    assert all(part in panels[0] for part in ("Step 8 of 10", 'aria-label="Loss"', "data-live-url"))
    assert (fresh(training).job.state, fresh(training).finished_at) == ("cancelled", None)
    client.post(admin_url(training, "resume"))
    run_jobs()
    loss = fresh(training).curves["Loss"]
    assert [step for step, _ in loss["rank"] + loss["finetune"]] == list(range(1, 11))


def test_without_the_extra_the_form_and_the_job_say_what_to_install(
    training, client, run_jobs, monkeypatch
):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert ".[models]" in client.get(admin_url(training.release, "train")).text
    run_jobs(may_fail=True)
    assert ".[models]" in client.get(admin_url(training)).text


def test_a_bad_setting_is_refused_on_the_form(release, researcher, client):
    client.force_login(researcher)
    page = client.post(admin_url(release, "train"), FORM | {"settings": "frames=7"})
    assert "FluNet needs 8 frames or more" in page.text
    assert not TrainingRun.objects.exists()


def test_a_stranger_reaches_no_run_score_or_release(training, stranger, client):
    clip = ClipScore.objects.create(run=training, name="secret.mp4", score=1)
    client.force_login(stranger)
    views = "progress", "stop", "resume", "remove", "download", "score", "scores", "scores_file"
    views += "evaluate", "results"
    urls = [admin_url(training, view) for view in views]
    for url in [*urls, admin_url(clip, "result"), admin_url(training.release, "train")]:
        assert client.get(url).status_code == client.post(url).status_code == 404, url
    for row in (training, clip):
        assert client.get(admin_url(row)).status_code == 302
        listing = reverse(f"admin:models_eval_{row._meta.model_name}_changelist")
        assert str(row) not in client.get(listing).text
    form = FORM | {"release": training.release_id}
    page = client.post(reverse("admin:models_eval_trainingrun_train"), form)
    assert "Select a valid choice" in page.text


@pytest.mark.models
def test_another_release_gets_a_row_only_if_its_test_sources_are_unseen(
    training, fluency, client, researcher, stranger, run_jobs, tmp_path
):
    run_jobs()
    swapped = shutil.copytree(fluency, tmp_path / "swapped")
    rows = (swapped / "stimuli.csv").read_text()
    (swapped / "stimuli.csv").write_text(rows.replace(",val,", ",test,"))
    seen = register_release(swapped, researcher, "seen")
    unseen = register_release(fluency, researcher, "unseen", prefix="other ")
    private = register_release(fluency, stranger, "private", prefix="other ")
    for release in (seen, unseen, private):
        client.post(admin_url(training, "evaluate"), {"release": release.pk})
    run_jobs(may_fail=True)
    posted = dict(Entry.objects.filter(kind="model").values_list("board__release__name", "srcc"))
    assert posted == pytest.approx(dict.fromkeys(("trainable", "unseen"), posted["trainable"]))
    assert "learned from the source “scene2”" in client.get(admin_url(training)).text


def test_a_release_without_clips_cannot_be_trained_on(researcher):
    with pytest.raises(Refusal, match="holds no clips"):
        services.queue_training(make_release(researcher), "flunet", "tiny", researcher)
