import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from models_eval.core.evaluation.matching import match
from tests.support.boards import as_csv, predictions_for
from tests.support.releases import make_release

LABELS = "video,mos,content\n" + "".join(f"v{n}.mp4,{n * n},s{n // 2}\n" for n in range(8))
GOOD = {f"v{n}.mp4": n for n in range(8)}


@pytest.fixture
def evaluate(nitjury, tmp_path):
    def run(predictions, *options, labels=LABELS):
        text = predictions if isinstance(predictions, str) else as_csv(predictions)
        (tmp_path / "p.csv").write_text(text)
        if isinstance(labels, str):
            (tmp_path / "l.csv").write_text(labels)
            labels = tmp_path / "l.csv"
        return nitjury("evaluate", tmp_path / "p.csv", "--labels", labels, *options)

    return run


def report_of(result):
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    "file, weight, published", [("dover_kv1k", 0.540, 0.883), ("dover_livevqc", 0.598, 0.854)]
)
def test_dovers_published_figures_are_reproduced(evaluate, shared_data, file, weight, published):
    table = pd.read_csv(path := shared_data / "labels" / f"{file}.csv")
    fused = weight * stats.zscore(table["fragments"]) + (1 - weight) * stats.zscore(table["resize"])
    report = report_of(
        evaluate(dict(zip(table["video"], fused, strict=True)), "--json", labels=path)
    )
    assert (report["n"], round(report["plcc_raw"], 3)) == (len(table), published)
    assert report["srcc"] == pytest.approx(stats.spearmanr(fused, table["mos"])[0])
    assert report["krcc"] == pytest.approx(stats.kendalltau(fused, table["mos"])[0])
    assert report["plcc"] >= report["plcc_raw"]
    assert all(low < report[name] < high for name, (low, high) in report["intervals"].items())


def test_chug_is_read_as_published_and_its_rungs_alone_reach_072(evaluate, shared_data):
    table = pd.read_csv(path := shared_data / "labels" / "chug.csv").set_index("Video")
    means = table.groupby("bitladder")["mos_j"].transform("mean")
    report = report_of(evaluate(means.to_dict(), "--json", "--bootstrap", 50, labels=path))
    assert (round(report["srcc"], 2), report["sources"]) == (0.72, table["content_name"].nunique())
    assert {row["srcc"] for row in report["slices"]["rung"]} == {0}
    for row in report["slices"]["orientation"]:
        part = table["orientation"] == row["value"]
        assert row["srcc"] == pytest.approx(stats.spearmanr(means[part], table["mos_j"][part])[0])
    assert report["srcc"] < report["ceiling"]["srcc"] < 1 and report["krasula"]["correct"] > 0.7


@pytest.mark.parametrize(
    "text, message",
    [
        (as_csv(GOOD).replace("v3.mp4,3\n", ""), "No prediction for 1 clip: “v3.mp4”"),
        (as_csv(GOOD) + "v3.mp4,3\n", "Repeated predictions for 1 clip: “v3.mp4”"),
        (as_csv(GOOD) + "clips/v3,4\n", "Repeated predictions for 1 clip: “v3.mp4”"),
        (as_csv(GOOD | {"v3.mp4": "NaN"}), "No finite number for 1 clip: “v3.mp4”"),
        (as_csv(GOOD | {"v3.mp4": ""}), "No finite number for 1 clip: “v3.mp4”"),
        (as_csv(GOOD | {"v3.mp4": "-inf"}), "Infinite predictions for 1 clip: “v3.mp4”"),
        (as_csv({"other": 1}), "No label for 1 clip: “other”"),
        ("video,guess\nv1.mp4,1\n", "no column “prediction”"),
    ],
)
def test_faulty_predictions_are_named_in_one_line(evaluate, text, message):
    result = evaluate(text, "--json")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr


@pytest.mark.parametrize(
    "labels, message",
    [
        (LABELS + "v1.mp4,2,s0\n", "repeats 1 clip: “v1.mp4”"),
        ("video,mos\nv0.mp4,1\nv1.mp4,2\n", "needs 3"),
        ("video,mos\nv0.mp4,1\nv1.mp4,1\nv2.mp4,1\n", "do not vary"),
        ("video,jod\nv0.mp4,1\n", "no sources to compare within"),
    ],
)
def test_labels_that_can_rank_nothing_are_refused(evaluate, labels, message):
    assert message in evaluate(GOOD, labels=labels).stderr


def test_what_is_left_out_is_named(evaluate):
    given = dict(list(GOOD.items())[1:]) | {"v1.mp4": "nan", "stray": 1}
    result = evaluate(given, "--json", "--allow-missing", labels=LABELS + "blank,,s9\n")
    found = [report_of(result)[key] for key in ("n", "missing", "non_finite", "unknown")]
    assert found == [6, ["v0.mp4"], ["v1.mp4"], ["stray"]]
    assert all(f"“{name}”" in result.stderr for name in ("v0.mp4", "v1.mp4", "stray", "blank"))


def test_constant_predictions_correlate_with_nothing(evaluate):
    result = evaluate(dict.fromkeys(GOOD, 0.1), "--json")
    report = report_of(result)
    assert [report[name] for name in ("srcc", "krcc", "plcc", "plcc_raw")] == [0] * 4
    assert report["rmse"] == pytest.approx(np.std(np.arange(8) ** 2))
    assert "constant" in result.stderr


def test_a_lower_is_better_metric_keeps_its_sign_until_declared(evaluate):
    falling = {name: -value for name, value in GOOD.items()}
    plain, declared = evaluate(falling, "--json"), evaluate(falling, "--json", "--lower-is-better")
    assert report_of(plain)["srcc"] == -1 and report_of(plain)["plcc"] > 0.99
    assert "lower is better" in plain.stderr and "lower is better" not in declared.stderr
    assert (report_of(declared)["srcc"], report_of(declared)["rmse_raw"]) == (1, None)


def test_the_order_of_rows_changes_nothing(evaluate):
    header, *rows = LABELS.splitlines()
    given, turned = GOOD | {"v2.mp4": 9}, "\n".join([header, *reversed(rows)])
    assert evaluate(given).stdout == evaluate(dict(reversed(given.items())), labels=turned).stdout


def test_a_name_is_not_guessed_when_two_clips_fit():
    found = match([("x", 1), ("/data/b/x.MP4", 2), ("c/y", 3)], ["a/x", "b/x", "a/y"])
    assert (found.values[1], found.missing, found.unknown) == (2, ["a/x", "a/y"], ["x", "c/y"])


@pytest.mark.django_db
def test_a_release_folder_gives_its_test_split_and_task(evaluate, researcher, tmp_path):
    release = make_release(researcher, sources=60, task="grading")
    (rival := tmp_path / "rival.csv").write_text(as_csv(predictions_for(release, 40)))
    text = evaluate(predictions_for(release), "--against", rival, labels=release.folder).stdout
    assert text.startswith("48 clips of 12 sources, compared within each source")
    assert all(part in text for part in ("simulated", "Krasula", "By rung", ", significant"))
    secret = make_release(researcher, "secret", withheld=True)
    assert "Submit to its board" in evaluate(GOOD, labels=secret.folder).stderr
