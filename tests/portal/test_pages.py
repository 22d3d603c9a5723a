import pytest

from ingest.models import Collection
from portal.pages import admin_url
from studies import services as studies
from tests.support.api import Api
from tests.support.renditions import make_collection
from transcode.services import queue_stutter


def test_a_collection_opens_for_its_owner_and_members_only(client, researcher, stranger):
    collection = Collection.objects.create(name="Phones", owner=researcher)
    client.force_login(researcher)
    assert client.get(admin_url(collection)).status_code == 200
    client.force_login(stranger)
    assert client.get(admin_url(collection)).status_code == 302
    assert b"Phones" not in client.get("/admin/ingest/collection/").content
    assert b"video_library" in client.get("/admin/").content
    collection.members.add(stranger)
    assert client.get(admin_url(collection)).status_code == 200


@pytest.mark.parametrize("what", ["collection", "source"])
def test_a_delete_page_does_not_name_a_members_private_study(what, client, researcher, stranger):
    collection = make_collection(researcher, sources=2)
    studies.launch(studies.create_study(collection, "Unannounced", stranger))
    doomed = collection if what == "collection" else collection.sources.first()
    client.force_login(researcher)
    response = client.post(admin_url(doomed, "delete"), {"post": "yes"})
    (in_the_way,) = response.context["protected"]
    assert in_the_way in ("A study of “Clips”", "3 rows that depend on it")
    assert "Unannounced" not in response.text


def test_a_job_is_for_those_who_work_on_its_subject_now(client, researcher, stranger):
    collection = make_collection(researcher, sources=1)
    collection.members.add(stranger)
    (job,) = queue_stutter(collection, user=stranger)
    owner, member = Api(researcher), Api(stranger)
    assert [row["id"] for row in member.rows("jobs")] == [job.pk]
    assert owner.post(f"jobs/{job.pk}/cancel")["state"] == "cancelled"

    collection.members.clear()
    assert member.rows("jobs") == []
    member.post(f"jobs/{job.pk}/retry", 404)
    client.force_login(stranger)
    assert client.post(admin_url(job, "retry")).status_code == 404
    assert owner.post(f"jobs/{job.pk}/retry")["state"] == "queued"
