from ingest.models import Collection
from portal.pages import admin_url
from tests.support.studies import draft_study, make_collection


def test_the_confirmation_counts_what_goes_without_loading_it(
    client, researcher, django_assert_max_num_queries
):
    client.force_login(researcher)
    address = admin_url(make_collection(researcher, sources=3), "delete")
    with django_assert_max_num_queries(10):
        counts = dict(client.get(address).context["model_count"])
    assert counts == {"collections": 1, "sources": 3, "renditions": 12}
    client.post(address, {"post": "yes"})
    assert not Collection.objects.exists()


def test_a_collection_that_a_study_uses_stays(client, researcher):
    client.force_login(researcher)
    address = admin_url(draft_study(researcher).collection, "delete")
    assert "A study of “Clips”" in client.post(address, {"post": "yes"}).text
    assert Collection.objects.exists()
