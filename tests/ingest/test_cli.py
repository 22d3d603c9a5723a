import json
import shutil

import pytest

from tests.support.clips import write_clip


@pytest.fixture
def probe(nitjury, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        result = nitjury("probe", "--json", *words)
        assert result.exit_code == 0, result.output
        return {one["path"]: one for one in map(json.loads, result.stdout.splitlines())}

    return run


def test_each_file_gets_one_line_in_order(probe, tmp_path):
    write_clip(tmp_path / "-b.mp4", "hlg", rotation=90, fps=25)
    write_clip(tmp_path / "a.mp4", "sdr")
    reports = probe("--", "a.mp4", "absent.mp4", "-b.mp4")
    assert [(path, one["accepted"]) for path, one in reports.items()] == [
        ("a.mp4", False),
        ("absent.mp4", False),
        ("-b.mp4", True),
    ]
    contract = {"codec": "hevc", "bit_depth": 10, "transfer": "hlg", "primaries": "bt2020"}
    contract |= {"width": 72, "height": 128, "fps": 25, "frames": 10, "duration": 0.4}
    assert contract.items() <= reports["-b.mp4"].items()
    assert probe("a.mp4", "--profile", "any")["a.mp4"]["accepted"]


def test_text_names_the_problem_and_strict_fails(nitjury, tmp_path):
    result = nitjury("probe", "--strict", write_clip(tmp_path / "a.mp4", "sdr"))
    assert result.exit_code == 1
    assert "problem: This 8-bit clip is SDR" in result.stdout and "1 of 1" in result.stderr


def test_duplicates_in_a_folder(probe, tmp_path):
    shutil.copy(write_clip(tmp_path / "a.mp4", frames=40), tmp_path / "b.mp4")
    write_clip(tmp_path / "c.mp4", frames=40, crf=35)
    write_clip(tmp_path / "d.mp4", frames=40, seed=1)
    reports = probe(".", "--duplicates").values()
    assert [(one["exact_duplicates"], one["near_duplicates"]) for one in reports] == [
        (["b.mp4"], ["c.mp4"]),
        (["a.mp4"], ["c.mp4"]),
        ([], ["a.mp4", "b.mp4"]),
        ([], []),
    ]


def test_descriptors_and_thumbnails_follow_the_manifest(probe, tmp_path):
    # Code 509 is 100 nits in PQ.
    write_clip(tmp_path / "clips/grey.mp4", planes=(509, 512, 512), crf=0)
    (tmp_path / "list.csv").write_text("file,title,start\ngrey,Grey,0.1\n")
    options = ("--manifest", "list.csv", "--descriptors", "--thumbnails", "out")
    report = probe("clips", *options)["clips/grey.mp4"]
    assert (report["title"], report["trim_start"], report["static"]) == ("Grey", 0.1, True)
    assert report["descriptors"]["mean_luminance"] == pytest.approx(100, rel=0.02)
    assert (tmp_path / "out/grey.jpg").read_bytes().startswith(b"\xff\xd8")
