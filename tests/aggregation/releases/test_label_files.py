import json

import av
import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from aggregation.core.release.label_files import read_label_file
from aggregation.core.release.labelled import match_clips
from aggregation.models import Release
from aggregation.services.releases import labels_of
from common.refusal import Refusal
from ingest.models import Source
from ingest.services import add_file, create_collection
from models_eval.core.training.data import read_release
from tests.support.clips import write_clip

BEYOND8BITS = """\
video_id,mos,sos,type,ref,resolution,bitrate,orientation,framerate,split,height,width
a1,20.5,2,Crowd,0,360p,0.2M,Portrait,30,train,640,360
b2,70,3,Crowd,1,ref,ref,Landscape,30,Validation,1080,1920
c3,55,2.5,Vimeo,0,720p,2M,Landscape,24,test,720,1280
"""


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "labels.csv").write_text(text)
        return read_label_file(tmp_path / "labels.csv")

    return read_text


@pytest.mark.parametrize(
    ("file", "video", "score", "layout", "scale", "sources"),
    [
        ("chug.csv", "Video", "mos_j", "CHUG", [0, 100], 856),
        ("KONVID_1K_metadata.csv", "flickr_id", "mos", "KoNViD-1k", [1, 5], 1200),
        ("LIVE_VQC_metadata.csv", "File", "MOS", "LIVE-VQC", [0, 100], 585),
        ("YOUTUBE_UGC_metadata.csv", "vid", "MOSFull", "YouTube-UGC", [1, 5], 1380),
        ("lsvq_1080p.txt", 0, 3, "LSVQ", [0, 100], 3573),
    ],
)
def test_published_files(
    shared_data, nitjury, tmp_path, file, video, score, layout, scale, sources
):
    path, out = shared_data / "labels" / file, tmp_path / "out"
    assert nitjury("release", "import", path, "--out", out).exit_code == 0
    given = pd.read_csv(path, header=None if video == 0 else 0)
    data = read_release(out)
    expected = dict(zip(given[video].astype(str), given[score], strict=True))
    assert {one.name: one.score for one in data.stimuli} == pytest.approx(expected)
    assert len({one.content for one in data.stimuli}) == sources
    assert (layout in data.labels, data.scale) == (True, scale)
    assert "cannot be recomputed" in nitjury("release", "verify", out).stdout
    assert "never overwritten" in nitjury("release", "import", path, "--out", out).stderr


def test_chugs_own_table_comes_back_in_its_columns(shared_data, nitjury, tmp_path):
    path = shared_data / "labels/chug.csv"
    nitjury("release", "import", path, "--out", tmp_path / "chug")
    given = pd.read_csv(path).sort_values("Video", ignore_index=True)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "chug/chug.csv"), given)


def test_the_order_of_a_file_does_not_give_away_withheld_labels(shared_data, nitjury, tmp_path):
    rows = pd.read_csv(shared_data / "labels/chug.csv", dtype=str)[:300]
    for name, table in {"a": rows, "b": rows[::-1]}.items():
        table.to_csv(tmp_path / "in.csv", index=False)
        words = ["--out", tmp_path / name, "--name", "x", "--withhold"]
        nitjury("release", "import", tmp_path / "in.csv", *words)
    assert (tmp_path / "a/SHA256SUMS").read_text() == (tmp_path / "b/SHA256SUMS").read_text()
    tests = pd.read_csv(tmp_path / "a/stimuli.csv").query("split == 'test'")
    assert len(tests) > 0
    assert tests[["score", "sos", "ci_low", "ci_high"]].isna().all(axis=None)


def test_beyond8bits_keeps_its_splits(read):
    file = read(BEYOND8BITS)
    assert (file.layout, file.scale) == ("Beyond8Bits", (0, 100))
    assert list(file.rows.split) == ["train", "val", "test"]
    assert list(file.rows.condition) == ["360p_0.2M", "ref_ref", "720p_2M"]
    assert list(file.rows.is_reference) == [False, True, False]
    assert file.rows.ci_high.iloc[0] == pytest.approx(20.5 + 1.96 * 2, abs=0.001)
    assert "names no sources" in file.warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("video,mos\na,1\na,2\n", "row 3.*listed twice"),
        ("video,mos\na,1\nb,\n", "row 3.*is empty"),
        ("video,mos\na,1\nTotal,1\n", "row 3.*sums up"),
        ("video,mos,width\na,1,1.920\n", "is no count"),
        ("video,quality\na,1\n", "no column “mos”"),
        ("video,mos,split\na,1,later\n", "is no split"),
        ("video,mos,content,split\na,1,x,train\nb,2,x,test\n", "row 3.*second split"),
        ("video,mos,condition\na,1,low\nb,2,high\n", "names no sources"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, text, message):
    with pytest.raises(Refusal, match=message):
        read(text)


def test_a_group_is_one_whatever_its_letter_case(read):
    rows = read("video,mos,category\na,1,Sports\nb,2,SPORTS\nc,3,Sports\n").rows
    assert set(rows.category) == {"Sports"}


def test_a_clip_is_matched_only_where_there_is_no_doubt():
    labels = ["one/7.mp4", "two/7.mp4", "A001.mp4", "123", "take.1"]
    files = ["one/7.mp4", "x/a001.MOV", "a/123.mp4", "b/123.mp4", "take.1.mkv"]
    matched = {"one/7.mp4": "one/7.mp4", "A001.mp4": "x/a001.MOV", "take.1": "take.1.mkv"}
    assert match_clips(labels, files) == matched


def test_clips_are_copied_without_their_location(shared_data, nitjury, tmp_path):
    original = shared_data / "clips/awkward/android_hlg_gps.mp4"
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips/a.mp4").write_bytes(original.read_bytes())
    (tmp_path / "clips/b.mp4").write_text("no video")
    (tmp_path / "in.csv").write_text("video,mos\na,1\nb,2\nc,3\n")
    words = ["release", "import", tmp_path / "in.csv", "--out", tmp_path / "out"]
    words += ["--clips", tmp_path / "clips"]
    assert "--licence" in nitjury(*words).stderr
    assert "b.mp4 is left out" in nitjury(*words, "--licence", "MIT").stderr
    [example] = read_release(tmp_path / "out").examples
    with av.open(original) as before, av.open(example.clip) as after:
        assert ("location" in before.metadata, "location" in after.metadata) == (True, False)
    assert "for 2 clips" in json.loads((tmp_path / "out/release.json").read_text())["warnings"][0]
    assert nitjury("release", "verify", tmp_path / "out").exit_code == 0


@pytest.mark.django_db
def test_the_admin_imports_labels_with_clips(client, researcher, stranger, run_jobs, tmp_path):
    collection = create_collection("Clips", researcher)
    for seed, name in enumerate(("a1", "b2")):
        write_clip(tmp_path / f"{name}.mp4", seed=seed)
        add_file(collection, tmp_path / f"{name}.mp4", researcher, name)
    run_jobs()
    Source.objects.filter(name="a1").update(licence="MIT", consent=True)

    def send(user, text):
        client.force_login(user)
        form = {"file": SimpleUploadedFile("b8b.csv", text.encode()), "collection": collection.pk}
        form |= {"name": "b8b", "clips": True, "withhold": True}
        return client.post(reverse("admin:aggregation_release_import_labels"), form)

    assert "valid choice" in send(stranger, BEYOND8BITS).text
    assert "b8b.csv has no column" in send(researcher, "video,x\na,1\n").text
    send(researcher, BEYOND8BITS)
    run_jobs()
    release = Release.objects.get()
    assert list(labels_of(release).score) == [20.5, 70, 55]
    data = read_release(release.folder)
    assert [(one.name, one.clip.is_file()) for one in data.examples] == [("a1", True)]
    assert [one.score for one in data.stimuli] == [20.5, 70, None]
    assert data.descriptors["a1"]["si"] > 0
    assert "no licence and no consent" in client.get(release.get_absolute_url()).text
