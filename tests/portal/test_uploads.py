import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from ingest.services import create_collection
from portal import uploads
from portal.pages import admin_url
from tests.support.api import Api, visitor
from tests.support.releases import make_release


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(uploads, "VISITOR_MEGABYTES", 1)
    return lambda: SimpleUploadedFile("large.mp4", bytes(1_000_001))


def test_a_visitor_cannot_fill_the_disk(large, client, researcher):
    response = client.post("/admin/login/", {"file": large()})
    assert (response.status_code, "too large" in response.text) == (400, True)
    make_release(researcher, published=True)
    refusal = Api(visitor()).upload("public/releases/sample/submit", 400, name="x", file=large())
    assert "over 1 MB" in refusal["error"]


def test_a_researcher_may_send_more(large, client, researcher):
    collection = create_collection("Phones", researcher)
    client.force_login(researcher)
    client.post(admin_url(collection, "upload"), {"clips": large()})
    Api(researcher).upload(f"collections/{collection.pk}/upload", clips=large())
    assert collection.sources.count() == 2
