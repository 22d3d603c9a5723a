from ingest.models import Collection
from portal.pages import admin_url
from studies.models import Study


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


def test_a_delete_page_does_not_name_a_members_private_study(client, researcher, stranger):
    collection = Collection.objects.create(name="Phones", owner=researcher)
    Study.objects.create(name="Unannounced", collection=collection, owner=stranger)
    client.force_login(researcher)
    page = client.post(admin_url(collection, "delete"), {"post": "yes"}).text
    assert "A study of" in page
    assert "Unannounced" not in page
