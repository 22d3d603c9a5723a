import io
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

LADDER = "rater,content,condition,score\n" + "".join(
    f"r{rater},<b>{content},{condition},{score + (rater + content) % 2}\n"
    for rater in range(6)
    for content in range(3)
    for condition, score in (("360p_200k", 1), ("720p_2M", 3), ("reference", 4))
)


@pytest.fixture
def ladder(tmp_path):
    (tmp_path / "ladder.csv").write_text(LADDER)
    return tmp_path / "ladder.csv"


def table(result):
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout), dtype={"stimulus": str})


@pytest.mark.parametrize("name", ["avt_uhd1_hdr", "vqeg_frtv_525_low"])
def test_mos_matches_sureal(nitjury, shared_data, name):
    scores = table(nitjury("mos", shared_data / f"ratings/{name}.csv", "--method", "sureal"))
    assert list(scores) == ["stimulus", "score", "ci_low", "ci_high", "n"]
    expected = pd.read_csv(shared_data / f"ratings/expected/{name}.stimuli.csv", dtype={0: str})
    both = expected.merge(scores, on="stimulus", how="left")
    np.testing.assert_allclose(both.score, both.quality, atol=1e-6, rtol=0)
    np.testing.assert_allclose(both.ci_high - both.score, both.ci95_solver2, atol=1e-6, rtol=0)


def test_jod_matches_pwcmp_on_its_own_table(nitjury, shared_data, tmp_path):
    path = shared_data / "comparisons/as-published/ex3_tmo_cmp_data.csv"
    tests = tmp_path / "tests.csv"
    scale = table(
        nitjury("jod", path, "--prior", "none", "--bootstrap", 20, "--significance", tests)
    )
    assert list(scale) == ["content", "condition", "jod", "ci_low", "ci_high"]
    both = pd.read_csv(shared_data / "comparisons/expected/pwcmp_tmo.csv").merge(scale, how="left")
    np.testing.assert_allclose(both.jod, both.jod_no_prior, atol=1e-3)
    assert len(pd.read_csv(tests)) == 5 * 21


@pytest.mark.parametrize("dataset", ["set.json", "set.py"])
def test_dmos_and_side_files(nitjury, ladder, tmp_path, dataset):
    words = ["--method", "mean", "--reference", "reference", "--scale", 1, 5]
    outputs = ["--raters", tmp_path / "raters.csv", "--to-sureal", tmp_path / dataset]
    scores = table(nitjury("mos", ladder, *words, *outputs))
    assert list(scores.dmos) == [2, 4, 5] * 3
    assert list(pd.read_csv(tmp_path / "raters.csv").n) == [9] * 6
    pd.testing.assert_frame_equal(table(nitjury("mos", tmp_path / dataset, *words)), scores)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["mos", "--scale", 1, 4], "row 7"),
        (["mos", "--scale", 5, 1], "low end"),
        (["mos", "--reference", "ref"], "No clip has the condition"),
        (["mos", "--score-column", "stars"], "no column “stars”"),
        (["jod"], "no column “condition_a”"),
        (["report", "--method", "best"], "Choose one of robust"),
    ],
)
def test_refusals_are_one_line(nitjury, ladder, words, message):
    result = nitjury(*words, ladder)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr


def test_an_output_never_replaces_the_votes(nitjury, ladder):
    assert "overwrite" in nitjury("report", ladder, "--out", ladder).stderr
    assert ladder.read_text() == LADDER


def test_report_is_one_file_with_the_real_numbers(nitjury, ladder):
    page = nitjury("report", ladder, "--method", "mean").stdout
    assert "54 votes by 6 raters on 9 stimuli from 3 sources (6 for each stimulus)" in page
    assert page.count("Bitrate (kbit/s)") == 4
    assert "<td>reference</td><td>4.50</td>" in page
    assert "&lt;b&gt;0" in page
    assert not re.search(r"<b>|<script|<link|src=|href=|url\(", page)


def test_report_on_comparisons(nitjury, shared_data):
    page = nitjury("report", shared_data / "comparisons/pwcmp_tmo.csv").stdout
    assert "1,213 comparisons by 18 raters on 35 stimuli from 5 sources" in page
    assert 0.7 < float(re.search(r"scales is ([\d.]+\d)", page)[1]) < 1


def test_file_commands_leave_django_unloaded(ladder):
    code = (
        "import sys; from nitjury.cli import main; main(sys.argv[1:], standalone_mode=False); "
        "assert not {'django', 'scipy.stats', 'openpyxl'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, "mos", ladder], check=True, capture_output=True)
