import pytest

from tests.support.renditions import make_collection

pytestmark = pytest.mark.django_db


def test_builder(researcher):
    assert make_collection(researcher, playable=True).sources.count() == 3
    make_collection(researcher)


def test_ladder(collection, run_jobs, client, researcher):
    from transcode import services
    from portal.pages import admin_url
    from transcode.models import Rendition
    client.force_login(researcher)
    assert client.get(admin_url(collection, "make_ladder")).status_code == 200
    assert len(services.queue_ladder(collection, user=researcher, metrics=True)) == 2
    run_jobs()
    r = Rendition.objects.first()
    assert Rendition.objects.count() == 12
    for x in (collection, r, r.source):
        assert client.get(admin_url(x)).status_code == 200
