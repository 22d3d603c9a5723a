import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from aggregation.core.files import Layout, read_votes
from aggregation.core.scaling import Recipe, scale_votes
from aggregation.services import imports
from aggregation.services.scoring import scores_table
from aggregation.services.votes import usable_votes
from annotation.models import Rater, Vote
from annotation.screening import screen_study
from common.jobs.runner import run_job
from common.models import Job
from portal.pages import admin_url
from studies.models import Study

pytestmark = pytest.mark.django_db

ELEVEN_POINTS = (
    "worker,video,content,condition,stars\n"
    "W1,a,sea,ref,9\nW2,a,sea,ref,7\nW1,b,sea,low,0\nW2,b,sea,low,2\nW2,b,sea,low,1\n"
)


@pytest.mark.parametrize(
    ("name", "protocol"),
    [("ratings/nflx_public.csv", "acr"), ("comparisons/pwcmp_tmo.csv", "pair")],
)
def test_an_imported_study_scores_as_its_file_does(
    researcher, run_jobs, shared_data, name, protocol
):
    study = imports.import_study(shared_data / name, "Imported", researcher)
    run_jobs()
    expected = scale_votes(read_votes(shared_data / name).votes, Recipe(protocol)).stimuli
    columns = ["stimulus", "score", "n"]
    stored = scores_table(study.scorings.get())
    pd.testing.assert_frame_equal(stored[columns], expected[columns], check_dtype=False, atol=1e-4)


def test_import_in_the_admin(client, researcher, run_jobs):
    def send(**fields):
        file = SimpleUploadedFile("lab.csv", ELEVEN_POINTS.encode())
        values = {"file": file, "score_column": "stars", "reference": "ref", "lowest_score": 0}
        return client.post(reverse("admin:studies_study_import_votes"), values | fields)

    assert "login" in send(highest_score=10).url
    client.force_login(researcher)
    assert "lab.csv, row 2" in send(highest_score=5).text
    assert "both ends" in send().text
    assert not Study.objects.exists()

    send(highest_score=10)
    run_jobs()
    study = Study.objects.get(owner=researcher, name="lab", state="closed")
    scores = scores_table(study.scorings.get()).set_index("stimulus")
    assert scores.dmos["a"] == 10
    assert scores.n.to_dict() == {"a": 2, "b": 3}
    assert not Rater.objects.filter(pseudonym__contains="W").exists()
    assert "Read the report" in client.get(admin_url(study)).text
    screen_study(study)
    assert len(usable_votes(study)) == 5
    assert not study.sessions.filter(pay=True).exists()


def test_an_interrupted_import_stores_each_vote_once(researcher, run_jobs, tmp_path, monkeypatch):
    (tmp_path / "v.csv").write_text(ELEVEN_POINTS)
    study = imports.import_study(tmp_path / "v.csv", "Lab", researcher, Layout(score="stars"))
    add_votes = imports.imports.add_votes
    monkeypatch.setattr(imports, "VOTES_PER_TRANSACTION", 2)
    with monkeypatch.context() as broken:
        broken.setattr(
            imports.imports,
            "add_votes",
            lambda rows: 1 / (not Vote.objects.exists()) and add_votes(rows),
        )
        run_job(Job.objects.get().pk)
    assert Vote.objects.count() == 2
    screen_study(study)
    assert usable_votes(study).empty

    Job.objects.update(not_before=study.created_at)
    run_job(Job.objects.get().pk)
    assert list(usable_votes(study).score) == [9, 7, 0, 2, 1]
