import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from portal.pages import admin_url
from tests.support.renditions import make_collection
from transcode import services
from transcode.models import Rendition, SavedLadder

pytestmark = pytest.mark.django_db

LIST = "admin:transcode_rendition_changelist"
COLLECTION_VIEWS = (
    "make_ladder", "make_stutter", "convert", "measure_quality", "import_renditions",
    "delete_renditions", "renditions",
)  # fmt: skip


@pytest.fixture
def ada(client, researcher):
    client.force_login(researcher)
    return client


def test_a_researcher_makes_their_own_ladder_and_sees_its_curves(ada, collection, run_jobs):
    collection.sources.filter(name="hlg").delete()
    add = reverse("admin:transcode_savedladder_add")
    assert "not a rung" in ada.post(add, {"name": "Mine", "codec": "av1", "rungs": "big"}).text
    ada.post(add, {"name": "Mine", "codec": "av1", "rungs": "64p 50k\r\n\r\n64P, 100\r\n"})
    assert "Mine (AV1)" in ada.get(admin_url(collection, "make_ladder")).text

    sent = {"ladder": SavedLadder.objects.get().pk, "metrics": "on"}
    page = ada.post(admin_url(collection, "make_ladder"), sent, follow=True).text
    assert "Started 1 job." in page
    assert admin_url(collection, "renditions") in page
    run_jobs()
    panel = ada.get(admin_url(collection, "renditions")).text
    assert "64p_100k" in panel
    assert "data-live-url" not in panel
    assert "VMAF by bitrate" in ada.get(admin_url(collection.sources.get())).text


@pytest.mark.parametrize(
    ("view", "sent", "label"),
    [
        ("make_stutter", {"seed": 4, "codec": "av1"}, "Stutter of clip00"),
        ("convert", {"to": "sdr", "codec": "av1"}, "SDR version of clip00"),
        ("measure_quality", {}, "Metrics of clip00"),
    ],
)
def test_each_operation_starts_its_job(ada, researcher, view, sent, label):
    collection = make_collection(researcher, sources=1)
    ada.post(admin_url(collection, view), sent | {"csrfmiddlewaretoken": "x"})
    assert services.jobs_of(collection).get().label == label


def test_a_failure_shows_until_the_work_is_started_again(ada, researcher):
    collection = make_collection(researcher, sources=1)
    services.queue_stutter(collection)
    services.jobs_of(collection).update(state="failed", error="<b>No disk</b>")
    assert "&lt;b&gt;No disk" in ada.get(admin_url(collection)).text
    services.queue_stutter(collection)
    assert "No disk" not in ada.get(admin_url(collection)).text


def test_only_those_with_access_see_or_change_anything(client, researcher, stranger):
    collection = make_collection(researcher, sources=1, playable=True)
    rendition = Rendition.objects.first()
    saved = SavedLadder.objects.create(name="Secret", rungs="64p 50k", owner=researcher)
    addresses = [
        *(admin_url(collection, view) for view in COLLECTION_VIEWS),
        *(admin_url(rendition, view) for view in ("change", "video", "download", "discard")),
        *(admin_url(rendition.source, view) for view in ("renditions", "delete_renditions")),
        admin_url(saved),
    ]
    for address in addresses:
        assert "login" in client.get(address).url
    client.force_login(stranger)
    for address in addresses:
        assert client.get(address).status_code in (302, 404)
        assert client.post(address, {"ladder": "web"}).status_code in (302, 403, 404)
    assert "clip00" not in client.get(reverse(LIST)).text
    own = make_collection(stranger, sources=1)
    assert "valid choice" in client.post(admin_url(own, "make_ladder"), {"ladder": saved.pk}).text
    assert collection.sources.get().renditions.count() == 3
    assert not services.jobs_of(collection).exists()
    client.force_login(researcher)
    assert {client.get(address).status_code for address in addresses} == {200}


def test_pages_take_as_many_queries_for_many_sources_as_for_few(ada, researcher):
    counts = []
    for sources in (2, 20):
        collection = make_collection(researcher, sources=sources)
        listing = f"{reverse(LIST)}?source__collection={collection.pk}&condition=reference"
        with CaptureQueriesContext(connection) as queries:
            for view in ("renditions", "make_ladder", "make_stutter"):
                ada.get(admin_url(collection, view))
            assert ada.get(listing).context["cl"].result_count == sources
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_deleting_renditions_keeps_the_sources(ada, researcher):
    collection = make_collection(researcher, sources=2)
    confirm = {"csrfmiddlewaretoken": "x"}
    ada.post(admin_url(Rendition.objects.first(), "discard"), confirm)
    assert Rendition.objects.count() == 5
    ada.post(admin_url(collection.sources.get(name="clip01"), "delete_renditions"), confirm)
    assert Rendition.objects.count() == 2
    ada.post(admin_url(collection, "delete_renditions"), confirm)
    assert (Rendition.objects.count(), collection.sources.count()) == (0, 2)


@pytest.mark.browser
def test_chromium_plays_a_rendition_on_its_page(open_page, live_server, ada, researcher):
    make_collection(researcher, sources=1, playable=True)
    rendition = Rendition.objects.first()
    page = open_page(hdr=True)
    session = {"name": "sessionid", "value": ada.cookies["sessionid"].value}
    page.context.add_cookies([session | {"url": live_server.url}])
    page.goto(live_server.url + admin_url(rendition))
    played = page.locator("video").evaluate(
        """async (video, codec) => {
            const shown = new Promise((resolve) => video.requestVideoFrameCallback(resolve));
            video.loop = true;
            video.scrollIntoView();
            await Promise.all([video.play(), shown]);
            return [video.canPlayType(`video/mp4; codecs="${codec}"`), video.videoWidth,
                    new VideoFrame(video).colorSpace.transfer];
        }""",
        rendition.codec_string,
    )
    assert played == ["probably", 128, "pq"]
