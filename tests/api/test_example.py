import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from django.db import transaction

from aggregation.models import Release
from studies.models import Study
from tests.support.api import Api
from tests.support.clips import write_clip
from tests.support.crowd_model import run_crowd

SCRIPT = Path(__file__).parents[2] / "docs/examples/run_study.py"


def test_the_script_is_short():
    assert len(SCRIPT.read_text().splitlines()) < 40


@pytest.mark.timeout(240)
def test_the_script_runs_a_study_from_upload_to_release(api, live_server, run_jobs, tmp_path):
    clips = [tmp_path / f"clip{seed}.mp4" for seed in range(3)]
    for seed, clip in enumerate(clips):
        write_clip(clip, "pq", seed=seed)
    command = [sys.executable, SCRIPT, live_server.url, "by-script", *clips]
    environment = os.environ | {"NITJURY_TOKEN": api.token, "no_proxy": "*"}
    script = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
    try:
        while script.poll() is None:
            run_jobs()
            if study := Study.objects.filter(state="live", sessions=None).first():
                with transaction.atomic():
                    run_crowd(study)
            time.sleep(0.1)
    finally:
        script.kill()
        printed = script.communicate()[0]

    assert script.returncode == 0
    study, release = Study.objects.get(), Release.objects.get()
    assert study.rater_link in printed
    assert release.manifest["sources"] == 3
    rows = Api().rows("public/clips", release="by-script")
    assert len(rows) == study.stimuli.count()
    assert all(row["n"] >= study.design.votes_per_clip for row in rows)
