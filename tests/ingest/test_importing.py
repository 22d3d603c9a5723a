import os
import shutil

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from common.models import Job
from common.refusal import Refusal
from ingest import services
from ingest.core import examine
from ingest.core.manifest import Entry
from ingest.models import Source
from tests.support.clips import write_clip
from transcode.models import Rendition


@pytest.fixture
def bring(collection, tmp_path, admin_user, run_jobs):
    """Import tmp_path, and give the collection's sources by name."""

    def run(location=tmp_path, manifest=None):
        services.import_folder(collection, location, admin_user, manifest)
        run_jobs()
        return {source.name: source for source in collection.sources.all()}

    return run


def states(sources):
    return {name: source.state for name, source in sources.items()}


def add_rendition(source):
    numbers = "size_bytes bit_depth width height frames fps duration achieved_kbps"
    Rendition.objects.create(source=source, condition="a", **dict.fromkeys(numbers.split(), 1))


def test_a_refused_file_says_why_and_stops_no_other(bring, tmp_path, collection):
    original = write_clip(tmp_path / "day/good.mp4", "hlg")
    write_clip(tmp_path / "flat.MOV", "sdr")
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "._good.mp4").write_text("macOS")
    (tmp_path / "notes.txt").write_text("not a clip")
    sources = bring()
    assert states(sources) == {"good": "accepted", "flat": "refused", "empty": "refused"}
    assert "is SDR" in sources["flat"].problem and "empty" in sources["empty"].problem
    good = sources["good"]
    assert (good.clip_facts.transfer, good.facts["path"]) == ("hlg", "day/good.mp4")
    assert default_storage.open(good.file).read() == original.read_bytes()
    assert default_storage.open(good.thumbnail).read(2) == b"\xff\xd8"
    assert good.descriptors["peak_luminance"] > good.descriptors["mean_luminance"] > 0
    assert Job.objects.filter(kind="ingest.check", queue="media").count() == 3
    assert not services.is_importing(collection)


def test_importing_again_adds_what_is_new_and_retries_what_was_refused(bring, tmp_path):
    write_clip(tmp_path / "a.mp4")
    (tmp_path / "b.mp4").touch()
    first = bring()
    write_clip(tmp_path / "b.mp4", seed=1)
    write_clip(tmp_path / "more/A.mp4", seed=2)
    second = bring()
    assert states(second) == dict.fromkeys(["a", "b", "A-2"], "accepted")
    assert second["a"].file == first["a"].file


def test_odd_file_names_are_imported(bring, tmp_path):
    names = ["-i x.mp4", 'it\'s "so".mp4', "%d%20.mp4", "a\nb.mp4", os.fsdecode(b"caf\xe9.mp4")]
    for seed, name in enumerate(names):
        write_clip(tmp_path / "plain.mp4", seed=seed).rename(tmp_path / name)
    expected = ["-i x", "it's _so_", "%d%20", "a_b", "caf\ufffd"]
    assert states(bring()) == dict.fromkeys(expected, "accepted")


def test_only_an_administrator_reads_the_server(collection, researcher, tmp_path):
    with pytest.raises(Refusal, match="administrator"):
        services.import_folder(collection, tmp_path, researcher)
    with pytest.raises(Refusal, match="administrator"):
        services.import_folder(collection, "s3://clips/", researcher)
    assert not Job.objects.exists()


def test_a_copy_is_refused_and_a_trim_is_linked(bring, tmp_path, collection):
    shutil.copy(write_clip(tmp_path / "a.mp4", frames=60), tmp_path / "copy.mp4")
    write_clip(tmp_path / "other.mp4", seed=5, frames=60)
    sources = bring()
    assert "exact copy of “a”" in sources["copy"].problem
    assert not sources["copy"].file
    assert Job.objects.filter(kind="ingest.compare").count() == 1

    write_clip(tmp_path / "trim.mp4", first=17, frames=35, size=(96, 54), crf=32)
    near = {name: [str(one) for one in s.near_duplicates.all()] for name, s in bring().items()}
    assert near == {"a": ["trim"], "trim": ["a"], "copy": [], "other": []}


def test_a_manifest_gives_details_and_may_cut_two_sources_from_a_file(bring, tmp_path):
    write_clip(tmp_path / "takes/Long.mp4", frames=60)
    write_clip(tmp_path / "unlisted.mp4", seed=1)
    (tmp_path / "list.csv").write_text(
        "File;Title;License;Consent;Start;End\n"
        "long;Morning;CC0;yes;0;0,5\n"
        "takes\\long.mp4;Noon;CC0;no;1;2\n"
        "lost.mp4;;;;;\n"
    )
    for _ in range(2):
        sources = bring(tmp_path / "list.csv")
        assert states(sources) == {"Long": "accepted", "Long-2": "accepted", "lost": "refused"}
    first, second = sources["Long"], sources["Long-2"]
    assert (first.title, first.licence, first.consent, first.trim_seconds) == (
        "Morning",
        "CC0",
        True,
        0.5,
    )
    assert (second.title, second.consent, second.trim_start) == ("Noon", False, 1)
    assert list(first.near_duplicates.all()) == [second]
    assert "no such file" in sources["lost"].problem


def test_uploads_take_a_manifest_but_it_cannot_name_server_files(
    collection, researcher, tmp_path, run_jobs
):
    clip, secret = write_clip(tmp_path / "a.mp4"), write_clip(tmp_path / "secret.mp4", seed=1)
    uploads = [SimpleUploadedFile("a.mp4", clip.read_bytes()), SimpleUploadedFile("b.mp4", b"")]
    manifest = [Entry("clips/a.mp4", {"author": "Ada", "trim_start": 0.1}), Entry(str(secret), {})]
    services.add_uploads(collection, uploads, researcher, manifest)
    run_jobs()
    assert list(collection.sources.order_by("name").values_list("name", "state", "author")) == [
        ("a", "accepted", "Ada"),
        ("b", "refused", ""),
    ]


def test_widening_the_profile_admits_sdr_and_narrowing_it_is_refused(
    bring, tmp_path, collection, researcher, run_jobs
):
    write_clip(tmp_path / "flat.mp4", "sdr")
    bring()
    services.set_profile(collection, "any", researcher)
    run_jobs()
    assert collection.sources.get().state == "accepted"
    with pytest.raises(Refusal, match="holds SDR sources"):
        services.set_profile(collection, "hdr", researcher)


def test_a_new_trim_is_checked_unless_renditions_depend_on_the_old(
    bring, tmp_path, researcher, run_jobs
):
    write_clip(tmp_path / "a.mp4")
    source = bring()["a"]
    services.set_details([source], researcher, trim_start=5)
    run_jobs()
    source.refresh_from_db()
    assert "the clip ends at 0.33 s" in source.problem
    services.set_details([source], researcher, trim_start=0)
    run_jobs()
    add_rendition(source)
    with pytest.raises(Refusal, match="has renditions"):
        services.set_details([source], researcher, trim_seconds=0.2)
    assert services.set_details([source], researcher, trim_start=0, licence="CC0") == 1
    assert Source.objects.get().state == "accepted"


@pytest.mark.parametrize(
    "details",
    [{"trim_start": -1}, {"trim_start": float("nan")}, {"file": "x"}, {"title": "x" * 301}],
)
def test_wrong_details_are_refused(collection, researcher, details):
    with pytest.raises(Refusal):
        services.set_details(collection.sources.all(), researcher, **details)


def test_a_check_that_a_new_trim_overtakes_records_nothing(bring, tmp_path, monkeypatch):
    write_clip(tmp_path / "a.mp4")
    real = examine.examine

    def overtaken(*args, **kwargs):
        services.set_details(Source.objects.all(), None, trim_start=9)
        return real(*args, **kwargs)

    monkeypatch.setattr(examine, "examine", overtaken)
    assert "starts at 9 s" in bring()["a"].problem


def test_a_file_that_is_still_being_written_is_refused(bring, tmp_path, monkeypatch):
    write_clip(tmp_path / "a.mp4")
    real = examine.examine

    def growing(path, *args, **kwargs):
        found = real(path, *args, **kwargs)
        path.write_bytes(path.read_bytes() + b"more")
        return found

    monkeypatch.setattr(examine, "examine", growing)
    source = bring()["a"]
    assert "changed while it was read" in source.problem and not source.file


def test_deleting_a_collection_deletes_its_files(
    bring, tmp_path, collection, django_capture_on_commit_callbacks
):
    write_clip(tmp_path / "a.mp4")
    source = bring()["a"]
    with django_capture_on_commit_callbacks(execute=True):
        services.delete_collection(collection)
    assert not default_storage.exists(source.file) and not default_storage.exists(source.thumbnail)
    assert (tmp_path / "a.mp4").exists()
