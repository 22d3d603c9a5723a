import io
import json
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from django.urls import reverse
from django.utils import timezone

from aggregation.core.mos import mos
from aggregation.models import Score, Scoring
from aggregation.services import rows
from aggregation.services.scoring import latest_scoring, queue_scoring, scores_table
from annotation.votes import used_ratings
from common.database import steps
from common.database.statements import insert
from common.refusal import Refusal
from portal.pages import admin_url
from tests.support.api import Api
from tests.support.studies import RUNGS, draft_study, live_study, rated_study

pytestmark = pytest.mark.django_db


@pytest.fixture
def scored(researcher, run_jobs):
    def score(preset="quality", method=None, **options):
        study = rated_study(researcher, preset, **options)
        job = queue_scoring(study, method)
        run_jobs()
        job.refresh_from_db()
        return Scoring.objects.get(pk=job.result["scoring"])

    return score


def by_condition(scoring, column="score"):
    return scores_table(scoring).groupby("condition")[column].mean()[list(RUNGS)]


def test_stored_scores_are_those_of_the_used_votes(scored):
    scoring = scored(method="sureal", bad=0.3)
    votes = used_ratings(scoring.study)
    columns = ["stimulus", "score", "ci_low", "ci_high", "n"]
    expected = mos(votes, "sureal").stimuli[columns]
    pd.testing.assert_frame_equal(scores_table(scoring)[columns], expected, check_dtype=False)
    assert f"{len(votes)} votes by {votes.rater.nunique()} raters on 16 stimuli" in scoring.methods
    unused = scoring.study.sessions.filter(state="finished", use=False)
    assert f"Screening set aside {unused.count()} of" in scoring.methods
    assert unused[0].rater.pseudonym in scoring.report
    assert "simulated" in scoring.methods


def test_hidden_references_give_dmos(scored):
    scoring = scored("acr", hidden_reference=True)
    mean = by_condition(scoring)
    assert np.allclose(by_condition(scoring, "dmos"), mean - mean["reference"] + 5)


@pytest.mark.parametrize(
    ("preset", "options", "unit", "zero"),
    [
        ("dcr", {}, "DMOS", None),
        ("ccr", {}, "CMOS", "reference"),
        ("pair", {"anchor": "360p_200k"}, "JOD", "360p_200k"),
    ],
)
def test_each_protocol_ranks_the_ladder_the_right_way_up(scored, preset, options, unit, zero):
    scoring = scored(preset, **options)
    assert scoring.unit == unit
    worst, middle, *best = by_condition(scoring)
    assert worst < middle < min(best)
    assert zero is None or by_condition(scoring)[zero] == 0


def test_what_cannot_be_scored_is_refused(researcher, run_jobs):
    with pytest.raises(Refusal, match="draft"):
        queue_scoring(draft_study(researcher))
    with pytest.raises(Refusal, match="learned, none"):
        queue_scoring(live_study(researcher, "pair"), "sureal")
    job = queue_scoring(live_study(researcher))
    run_jobs(may_fail=True)
    job.refresh_from_db()
    assert "no usable votes" in job.error
    assert not Scoring.objects.exists()


def test_researcher_scores_and_downloads_in_the_admin(client, researcher, stranger, run_jobs):
    study = rated_study(researcher)
    study.stimuli.filter(name="source00/reference").update(name="=<i>x")
    client.force_login(researcher)
    assert 'value="pooled"' in client.get(admin_url(study, "compute_scores")).text
    client.post(admin_url(study, "compute_scores"), {"method": "mean"})
    assert "data-live-url" in client.get(admin_url(study, "scores")).text
    run_jobs()
    scoring = study.scorings.get()
    assert "=&lt;i&gt;x" in client.get(admin_url(study)).text

    table = pd.read_csv(io.StringIO(client.get(admin_url(scoring, "scores_csv")).text))
    assert table.stimulus[0] == "'=<i>x"
    assert table.n.sum() == scoring.votes
    dataset = json.loads(client.get(admin_url(scoring, "votes_sureal")).text)
    assert len(dataset["dis_videos"]) == 16
    for view in ("change", "report_html"):
        assert "Rate-quality curves" in client.get(admin_url(scoring, view)).text
    scores = reverse("admin:aggregation_score_changelist") + f"?scoring__id__exact={scoring.pk}"
    assert "source01/reference" in client.get(scores).text

    client.force_login(stranger)
    assert "source01" not in client.get(scores).text
    assert study.name not in client.get(reverse("admin:aggregation_scoring_changelist")).text
    assert client.get(admin_url(scoring)).status_code == 302
    for view in ("scores_csv", "report_html", "votes_sureal", "read_report"):
        assert client.get(admin_url(scoring, view)).status_code == 404
    for view in ("scores", "compute_scores", "golden_from_pilot"):
        assert client.post(admin_url(study, view), {"method": "mean"}).status_code == 404


def test_a_scoring_is_stored_in_steps_and_shown_only_when_whole(researcher, run_jobs, monkeypatch):
    study, api, seen = rated_study(researcher), Api(researcher), []

    def insert_and_look(step):
        insert(step)
        seen.append((len(step), api.rows("scorings"), api.rows("scores"), latest_scoring(study)))
        if len(seen) == 2:
            raise Refusal("The first job stops half way.")

    monkeypatch.setattr(rows, "ROWS_PER_TRANSACTION", 6)
    monkeypatch.setattr(steps, "insert", insert_and_look)
    queue_scoring(study)
    run_jobs(may_fail=True)
    assert Scoring.unfinished().update(created_at=timezone.now() - timedelta(days=1)) == 1
    queue_scoring(study)
    run_jobs()
    assert seen == [(size, [], [], None) for size in (6, 6, 6, 6, 4)]
    assert len(api.rows("scores")) == Score._base_manager.count() == latest_scoring(study).stimuli


def test_a_study_that_screening_emptied_says_so_and_overrides_are_reported(
    client, researcher, run_jobs
):
    study = rated_study(researcher)
    study.sessions.update(use=False)
    client.force_login(researcher)
    assert "screening set its sessions aside" in client.get(admin_url(study, "scores")).text
    for session in study.sessions.all()[:2]:
        ruling = {"decision": "use", "value": True, "reason": "They were fine"}
        Api(researcher).post(f"sessions/{session.pk}/override", **ruling)
    queue_scoring(study)
    run_jobs()
    assert "after a researcher overrode it for 2 sessions" in study.scorings.get().methods
