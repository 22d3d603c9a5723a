import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from common.models import Job
from common.refusal import Refusal
from ingest import services as ingest
from portal.pages import admin_url
from tests.support.clips import write_clip
from tests.support.s3 import bucket, s3_endpoint  # noqa: F401
from transcode import services
from transcode.core.grouping import Member, group
from transcode.models import Rendition

pytestmark = pytest.mark.django_db


@pytest.fixture
def empty(researcher):
    return ingest.create_collection("Grades", researcher)


def upload(path):
    return SimpleUploadedFile(path.name, path.read_bytes())


def imported():
    return set(
        Rendition.objects.values_list("source__name", "condition", "transfer", "is_reference")
    )


def test_grades_with_an_sdr_anchor_are_imported_once_from_a_folder(
    empty, admin_user, run_jobs, tmp_path
):
    write_clip(tmp_path / "in/beach/anchor.mp4", "sdr")
    write_clip(tmp_path / "in/beach/warm.mp4", seed=1)
    write_clip(tmp_path / "in/city__cool.mkv", "hlg", seed=2)
    for _ in range(2):
        assert len(services.import_renditions(empty, tmp_path / "in", admin_user)) == 2
        run_jobs()
    assert imported() == {
        ("beach", "anchor", "sdr", True),
        ("beach", "warm", "pq", False),
        ("city", "cool", "hlg", False),
    }
    sources = empty.sources.values_list("name", "state", "facts__transfer")
    assert set(sources) == {("beach", "accepted", "pq"), ("city", "accepted", "hlg")}


def test_renditions_are_imported_from_an_s3_prefix(empty, admin_user, bucket, run_jobs, tmp_path):  # noqa: F811
    keys = ["grades/beach/anchor.mp4", "grades/beach/warm é.mp4", "grades-private/city__cool.mp4"]
    for seed, key in enumerate(keys):
        bucket.put(key, write_clip(tmp_path / "clip.mp4", seed=seed).read_bytes())
    bucket.put("grades/notes.txt", b"Not a clip")
    for _ in range(2):
        services.import_renditions(empty, f"s3://{bucket.name}/grades", admin_user)
        run_jobs()
    assert imported() == {("beach", "anchor", "pq", True), ("beach", "warm é", "pq", False)}
    assert all(default_storage.exists(one.file) for one in Rendition.objects.all())
    assert empty.sources.get().state == "accepted"


def test_an_import_from_a_place_without_clips_is_refused(empty, admin_user, bucket, tmp_path):  # noqa: F811
    for place in (f"s3://{bucket.name}/misspelt", tmp_path):
        with pytest.raises(Refusal, match=r"no (video|clip)"):
            services.import_renditions(empty, place, admin_user)


def test_only_an_administrator_imports_from_the_server(empty, researcher, tmp_path):
    with pytest.raises(Refusal, match="administrator"):
        services.import_renditions(empty, tmp_path, researcher)


def test_a_table_places_uploads_and_a_bad_file_stops_no_other(
    collection, client, run_jobs, tmp_path
):
    clips = [
        upload(write_clip(tmp_path / "a.mp4")),
        upload(write_clip(tmp_path / "b.mp4", frames=4)),
    ]
    table = b"Video;Content;Condition;Anchor\na;PQ;best;yes\nb.mp4;pq;cut;\nc.mp4;pq;broken;no\n"
    client.force_login(collection.owner)
    sent = {
        "clips": [*clips, SimpleUploadedFile("c.mp4", b"no video")],
        "table": SimpleUploadedFile("list.csv", table),
    }
    assert client.post(admin_url(collection, "import_renditions"), sent).status_code == 302
    run_jobs(may_fail=True)
    assert imported() == {("pq", "best", "pq", True), ("pq", "cut", "pq", False)}
    assert "It lasts 0.13 s" in Rendition.objects.get(condition="cut").warnings[0]
    job = Job.objects.get(kind="transcode.adopt")
    assert "2 of 3 files were added. c.mp4: This is not a video" in job.error
    assert not any(default_storage.exists(one["upload"]) for one in job.arguments["members"])


def test_another_clip_never_takes_the_place_of_an_imported_one(empty, run_jobs, tmp_path):
    for seed in (1, 2):
        clip = write_clip(tmp_path / "beach__warm.mp4", seed=seed)
        [job] = services.upload_renditions(empty, [upload(clip)], empty.owner)
        run_jobs(may_fail=seed == 2)
    assert "already has another “warm”" in Job.objects.get(pk=job.pk).error
    assert Rendition.objects.count() == 1


def test_sdr_alone_needs_a_collection_that_accepts_it(empty, run_jobs, tmp_path):
    clip = write_clip(tmp_path / "beach__anchor.mp4", "sdr")
    [job] = services.upload_renditions(empty, [upload(clip)], empty.owner)
    run_jobs(may_fail=True)
    assert "is SDR" in Job.objects.get(pk=job.pk).error
    assert not empty.sources.exists()


def test_names_tell_source_condition_and_reference():
    assert group(["Beach/Reference.mp4", "beach__720p_500k.mov"]) == {
        "Beach": [
            Member("Beach/Reference.mp4", "Reference", True),
            Member("beach__720p_500k.mov", "720p_500k", False),
        ]
    }


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([], "no video file"),
        (["beach.mp4"], "does not tell"),
        (["beach/a.mp4", "beach__A.mov"], "are both"),
        (["beach/ref.mp4", "beach/anchor.mp4"], "several references"),
        (["beach/a?.mp4"], "part of a file's name"),
        (["a?/x.mp4", "a*/y.mp4"], "both be named"),
    ],
)
def test_an_ambiguous_import_is_refused(files, cause):
    with pytest.raises(Refusal, match=cause):
        group(files)
