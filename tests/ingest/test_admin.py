import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from ingest import services
from ingest.models import Collection, Source
from portal.pages import admin_url
from tests.support.clips import write_clip

SOURCES = "/admin/ingest/source/"


@pytest.fixture
def source(collection, researcher, tmp_path, run_jobs, client):
    client.force_login(researcher)
    source = services.add_file(collection, write_clip(tmp_path / "lake.mp4"), researcher)
    run_jobs()
    source.refresh_from_db()
    return source


def test_many_files_are_uploaded_and_the_panel_is_live_until_they_are_checked(
    client, researcher, collection, tmp_path, run_jobs
):
    client.force_login(researcher)
    clips = [
        SimpleUploadedFile("good.mp4", write_clip(tmp_path / "a.mp4").read_bytes()),
        SimpleUploadedFile("<img src=x>.mp4", b"text"),
        SimpleUploadedFile("empty.mp4", b""),
    ]
    manifest = SimpleUploadedFile("list.csv", b"file,licence\ngood,CC0\n")
    sent = {"clips": clips, "manifest": manifest}
    page = client.post(admin_url(collection, "upload"), sent, follow=True).text
    assert "1 of 3 checked" in page and "data-live-url" in page
    run_jobs()
    page = client.get(admin_url(collection)).text
    assert "not a video file" in page and "The file is empty" in page and "Peak luminance" in page
    assert "<img src=x>" not in page and "data-live-url" not in page
    assert collection.sources.get(state="accepted").licence == "CC0"
    for one in collection.sources.all():
        assert "<img src=x>" not in client.get(admin_url(one)).text


def test_a_new_collection_opens_on_its_own_page(client, researcher):
    client.force_login(researcher)
    sent = {"name": "New", "profile": "any", "_save": ""}
    response = client.post(reverse("admin:ingest_collection_add"), sent)
    assert response.url == admin_url(Collection.objects.get(owner=researcher, profile="any"))


def test_a_researcher_cannot_import_from_the_server(client, admin_client, source, tmp_path):
    url, sent = admin_url(source.collection, "import_clips"), {"location": tmp_path}
    assert url not in client.get(admin_url(source.collection)).text
    assert client.post(url, sent).status_code == 403
    assert "not a folder" in admin_client.post(url, {"location": tmp_path / "absent"}).text
    assert admin_client.post(url, sent).status_code == 302


def test_a_stranger_reaches_nothing(client, source, stranger):
    collection = source.collection
    urls = [admin_url(source, view) for view in ("thumbnail", "original", "clip")]
    views = ("upload", "set_details", "apply_manifest", "sources", "coverage")
    urls += [admin_url(collection, view) for view in views]
    assert {client.get(url).status_code for url in urls} == {200}
    client.force_login(stranger)
    urls += [admin_url(source, "check_again"), admin_url(collection, "check_again")]
    assert {client.get(url).status_code for url in urls} == {404}
    assert {client.post(url).status_code for url in urls} == {404}
    assert client.get(admin_url(source)).status_code == 302
    assert "lake" not in client.get(SOURCES).text
    client.post(
        SOURCES, {"action": "edit_details", "_selected_action": source.pk, "consent": "yes"}
    )
    assert not Source.objects.get().consent


def test_details_are_set_on_a_selection(client, source):
    other = Source.objects.create(collection=source.collection, name="other", author="Kept")
    Source.objects.create(collection=source.collection, name="left")
    sent = {"action": "edit_details", "_selected_action": [source.pk, other.pk]}
    assert "Change 2 sources" in client.post(SOURCES, sent | {"index": 0}).text
    client.post(SOURCES, sent | {"licence": "CC0", "consent": "yes"})
    stored = Source.objects.order_by("pk").values_list("licence", "consent", "author")
    assert list(stored) == [("CC0", True, ""), ("CC0", True, "Kept"), ("", False, "")]
    client.post(admin_url(source.collection, "set_details"), {"consent": "no"})
    assert not Source.objects.filter(consent=True).exists()


def test_saving_a_new_trim_checks_the_source_again(client, source):
    client.post(admin_url(source), {"title": "Lake", "trim_start": 0.1, "trim_seconds": 10})
    source.refresh_from_db()
    assert (source.title, source.trim_start, source.state) == ("Lake", 0.1, "checking")


def test_pages_take_as_many_queries_for_many_sources_as_for_one(client, source):
    def queries():
        with CaptureQueriesContext(connection) as made:
            for url in (SOURCES, "/admin/ingest/collection/", admin_url(source.collection)):
                assert client.get(url).status_code == 200
        return len(made)

    queries()
    few = queries()
    for number in range(30):
        source.pk, source.name = None, str(number)
        source.save()
    assert queries() == few
