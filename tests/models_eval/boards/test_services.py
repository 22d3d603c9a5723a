import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection
from django.utils import timezone
from scipy import stats

from aggregation.services.releases import labels_of
from common.refusal import Refusal
from models_eval.models import Entry
from models_eval.services import boards
from tests.support.boards import as_csv, as_upload, predictions_for
from tests.support.releases import make_labels, make_release

pytestmark = pytest.mark.django_db


def table(release):
    return list(boards.standings(boards.board_of(release)).values_list("name", "rank"))


def test_a_new_board_has_the_rung_only_baseline_learnt_from_the_train_split(release):
    labels = labels_of(release)
    means = labels.query("split == 'train'").groupby("rung")["score"].mean()
    test = labels.query("split == 'test'")
    entry = boards.board_of(release).entries.get()
    assert (entry.name, entry.kind, entry.rank) == ("Rung only", "baseline", 1)
    assert entry.srcc == pytest.approx(stats.spearmanr(test["rung"].map(means), test["score"])[0])


def test_models_that_do_not_differ_significantly_share_a_rank(release, researcher):
    for name, noise, seed in [("a", 2, 0), ("b", 2, 1), ("poor", 60, 2)]:
        boards.post_predictions(release, name, predictions_for(release, noise, seed), researcher)
    assert dict(table(release)) == {"a": 1, "b": 1, "Rung only": 3, "poor": 4}


def test_withdrawing_moves_the_others_up_and_gives_no_submission_back(release, stranger):
    entry = boards.submit(release, as_upload(predictions_for(release)), stranger, "mine")
    assert table(release) == [("mine", 1), ("Rung only", 2)]
    boards.withdraw(entry, stranger)
    assert table(release) == [("Rung only", 1)]
    assert boards.check_allowance(entry.board, stranger) == 4


def test_a_name_replaces_only_its_senders_own_entry(release, researcher, stranger):
    for user, name in [
        (researcher, "m"),
        (stranger, "m"),
        (stranger, "m"),
        (stranger, "Rung only"),
    ]:
        boards.submit(release, as_upload(predictions_for(release)), user, name)
    assert sorted(name for name, _ in table(release)) == ["Rung only", "Rung only", "m", "m"]


def test_the_daily_limit_counts_measured_files_for_24_hours(release, stranger):
    good = predictions_for(release)
    with pytest.raises(Refusal, match="No prediction for 1 clip"):
        boards.submit(release, as_upload(dict(list(good.items())[1:])), stranger, "short")
    for number in range(5):
        boards.submit(release, as_upload(good), stranger, f"try {number}")
    with pytest.raises(boards.LimitReached, match="daily limit of 5"):
        boards.submit(release, as_upload(good), stranger, "one more")
    Entry.objects.filter(name="try 0").update(created_at=timezone.now() - timedelta(hours=25))
    assert boards.submit(release, as_upload(good), stranger, "next day").rank == 1


def test_other_splits_are_passed_over_and_unknown_clips_refused(release, stranger):
    everything = labels_of(release).set_index("stimulus")["score"].to_dict()
    assert boards.submit(release, as_upload(everything), stranger, "all").report["n"] == 80
    with pytest.raises(Refusal, match="does not have 1 clip: “stray”"):
        boards.submit(release, as_upload(everything | {"stray": 1}), stranger, "stray")


def test_a_private_board_takes_files_only_from_its_researchers(researcher, stranger):
    release = make_release(researcher)
    with pytest.raises(Refusal, match="not open to you"):
        boards.submit(release, as_upload(predictions_for(release)), stranger, "theirs")
    assert boards.submit(release, as_upload(predictions_for(release)), researcher, "own").pk


def test_grading_ignores_each_sources_offset(researcher):
    release = make_release(researcher, task="grading")
    exact = predictions_for(release, noise=0)
    shifted = {name: value - 100 * int(name[6:8]) for name, value in exact.items()}
    report = boards.post_predictions(release, "shifted", shifted, researcher).report
    assert (report["srcc"], report["plcc"], report["rmse"]) == pytest.approx((1, 1, 0), abs=1e-6)


def test_the_baselines_job_can_run_twice(release, run_jobs):
    for _ in range(2):
        job = boards.queue_baselines(release)
        run_jobs()
    job.refresh_from_db()
    assert list(job.result) == ["Rung only"] == [name for name, _ in table(release)]


def test_a_release_without_a_test_split_says_why_it_has_no_ranking(researcher):
    release = make_release(researcher, labels=make_labels().assign(split="train"))
    with pytest.raises(Refusal, match="test split cannot rank"):
        boards.post_predictions(release, "m", {}, researcher)


@pytest.mark.django_db(transaction=True)
def test_the_daily_limit_holds_when_files_arrive_at_once(release, entrant, monkeypatch):
    predictions, together, measure = predictions_for(release), Barrier(8), boards.measure_entry
    boards.board_of(release)

    def measure_then_wait(*args, **options):
        result = measure(*args, **options)
        together.wait(30)
        return result

    def send(number):
        try:
            return boards.submit(release, as_upload(predictions), entrant, f"try {number}")
        except boards.LimitReached:
            return None
        finally:
            connection.close()

    monkeypatch.setattr(boards, "measure_entry", measure_then_wait)
    with ThreadPoolExecutor(8) as pool:
        accepted = [entry for entry in pool.map(send, range(8)) if entry]
    assert len(accepted) == Entry.objects.filter(user=entrant).count() == 5
    assert [rank for _, rank in table(release)] == [1, 1, 1, 1, 1, 6]


def test_the_command_repeats_a_public_boards_figures(release, entrant, nitjury, tmp_path):
    (file := tmp_path / "mine.csv").write_text(as_csv(predictions_for(release)))
    entry = boards.submit(release, file, entrant, "mine")
    report = json.loads(nitjury("evaluate", file, "--labels", release.folder, "--json").stdout)
    for name, interval in entry.report["intervals"].items():
        expected = [entry.report[name], *interval]
        assert [report[name], *report["intervals"][name]] == pytest.approx(expected)
