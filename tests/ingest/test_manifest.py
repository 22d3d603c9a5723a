import pytest

from common.refusal import Refusal
from ingest import services
from ingest.core.manifest import Entry, matcher, read_manifest
from ingest.models import Source


def read(tmp_path, text):
    (tmp_path / "list.csv").write_text(text)
    return [(entry.file, entry.details) for entry in read_manifest(tmp_path / "list.csv")]


@pytest.mark.parametrize(
    "text",
    [
        "file,licence,consent,start,seconds\n007,CC0,yes,62.5,8\n",
        "\ufeffMy clips\r\n\r\nFile name;LICENSE;Consent;Start;End\r\n007;CC0;TRUE;62,5;70,5\r\n",
        "path\tlicence\tconsent\ttrim_start\ttrim_end\n007\tCC0\t1\t1:02.5\t00:01:10,500\n\n",
        "file,title,licence,consent,start (s),duration\n 007 ,,CC0,Y,6.25E+01,8 s\n",
    ],
)
def test_a_manifest_reads_the_same_however_it_is_typed(tmp_path, text):
    details = {"licence": "CC0", "consent": True, "trim_start": 62.5, "trim_seconds": 8}
    assert read(tmp_path, text) == [("007", details)]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ("maybe;;;", "consent is “maybe”"),
        (";-1;;", "start is “-1”"),
        (";1,500;;", "start is “1,500”"),
        (";5;3;", "lasts -2 s"),
        (";1;5;9", "disagree"),
        (";;;601", "within 600 s"),
    ],
)
def test_a_wrong_cell_is_named_with_its_row(tmp_path, cells, words):
    with pytest.raises(Refusal, match=f"list.csv, row 3: .*{words}"):
        read(tmp_path, f"file;consent;start;end;seconds\na.mp4;;;;\nb.mp4;{cells}\n")


def test_a_name_that_fits_two_files_is_refused():
    find = matcher(["a/x.mp4", "b/x.mp4", "y.mov"])
    assert [find(Entry(name, {})) for name in ("B\\X", "Y", "z")] == ["b/x.mp4", "y.mov", None]
    with pytest.raises(Refusal, match="could mean a/x"):
        find(Entry("x.mp4", {}))


def test_a_manifest_applies_whole_or_not_at_all(collection, researcher):
    for name in "ab":
        Source.objects.create(collection=collection, name=name, file_name=f"{name}.mp4", title="T")
    rows = [Entry("a.mp4", {"author": "Ada"}), Entry("b", {"consent": True}), Entry("c.mp4", {})]
    with pytest.raises(Refusal, match="name one source"):
        services.apply_manifest(collection, [*rows, Entry("a", {"author": "Bo"})], researcher)
    assert not collection.sources.exclude(author="").exists()
    assert services.apply_manifest(collection, rows, researcher) == (2, ["c.mp4"])
    stored = collection.sources.order_by("name").values_list("title", "author", "consent")
    assert list(stored) == [("T", "Ada", False), ("T", "", True)]
