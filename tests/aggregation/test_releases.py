import hashlib
import io
import json

import pandas as pd
import pytest

from aggregation.core.release.splits import split_sources
from aggregation.models import Release
from aggregation.services.releases import queue_release
from annotation.votes import used_ratings
from common.refusal import Refusal
from portal.pages import admin_url
from studies import services
from tests.support.studies import live_study, rated_study

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def releases_root(settings, tmp_path):
    settings.RELEASES_ROOT = tmp_path


def test_a_release_gives_back_its_scores(researcher, run_jobs, nitjury, tmp_path):
    study = rated_study(researcher, bad=0.2, close=True)
    for name in ("one", "two"):
        queue_release([study], name, researcher)
    run_jobs()
    folder = tmp_path / "one"
    stimuli = pd.read_csv(folder / "stimuli.csv")
    again = pd.read_csv(io.StringIO(nitjury("mos", folder / "ratings.csv").stdout))
    pd.testing.assert_frame_equal(again, stimuli[again.columns], check_exact=True)
    assert len(pd.read_csv(folder / "ratings.csv")) == len(used_ratings(study))
    assert (stimuli.groupby("content").split.nunique() == 1).all()
    assert json.loads((folder / "release.json").read_text())["simulated"] is True
    sums = dict(line.split()[::-1] for line in (folder / "SHA256SUMS").read_text().splitlines())
    assert sums.keys() >= {"ratings.csv", "release.json", "stimuli.csv"}
    for name, digest in sums.items():
        assert hashlib.sha256((folder / name).read_bytes()).hexdigest() == digest
    for name in ("ratings.csv", "stimuli.csv"):
        assert (folder / name).read_bytes() == (tmp_path / "two" / name).read_bytes()


@pytest.mark.parametrize(("preset", "options"), [("pair", []), ("ccr", ["--anchor", "reference"])])
def test_comparisons_are_released_too(researcher, run_jobs, nitjury, tmp_path, preset, options):
    queue_release([rated_study(researcher, preset, close=True)], "pairs", researcher)
    run_jobs()
    again = nitjury("jod", tmp_path / "pairs/comparisons.csv", *options).stdout
    scores = pd.read_csv(tmp_path / "pairs/stimuli.csv").score
    assert list(pd.read_csv(io.StringIO(again)).iloc[:, 2]) == pytest.approx(list(scores))


@pytest.mark.parametrize(
    ("sources", "sizes"), [(100, [70, 10, 20]), (3, [1, 1, 1]), (1, [1, 0, 0])]
)
def test_split_sizes(sources, sizes):
    splits = list(split_sources({str(n) for n in range(sources)}).values())
    assert [splits.count(name) for name in ("train", "val", "test")] == sizes


def test_refusals_and_a_failed_name_can_be_used_again(researcher, run_jobs, tmp_path):
    empty = live_study(researcher)
    with pytest.raises(Refusal, match="Close it first"):
        queue_release([empty], "a", researcher)
    services.close(empty)
    with pytest.raises(Refusal, match="name"):
        queue_release([empty], "../a", researcher)
    queue_release([empty], "a", researcher)
    run_jobs(may_fail=True)
    assert not list(tmp_path.iterdir())
    study = rated_study(researcher, close=True)
    queue_release([study], "a", researcher)
    with pytest.raises(Refusal, match="already"):
        queue_release([study], "a", researcher)


def test_only_its_owner_makes_and_reads_a_release(client, researcher, stranger, run_jobs):
    study = rated_study(researcher, close=True)
    client.force_login(researcher)
    client.post(admin_url(study, "make_release"), {"name": "mine"})
    run_jobs()
    release = Release.objects.get()
    file = admin_url(release, "download") + "?file="
    assert "stimuli.csv" in client.get(admin_url(release)).text
    assert client.get(file + "stimuli.csv").getvalue().startswith(b"stimulus,content")
    assert client.get(file + "../mine/stimuli.csv").status_code == 404
    client.force_login(stranger)
    assert client.get(file + "stimuli.csv").status_code == 404
    assert client.post(admin_url(study, "make_release"), {"name": "his"}).status_code == 404


def test_builder(researcher):
    from aggregation.services.releases import labels_of, local_folder
    from models_eval.core.training.data import read_release
    from tests.support.releases import make_release

    release = make_release(researcher, withheld=True, published=True)
    assert labels_of(release).score.notna().all()
    with local_folder(release) as folder:
        assert sum(s.score is None for s in read_release(folder).stimuli) == 16
