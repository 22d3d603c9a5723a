import pytest

from aggregation.models import Release
from aggregation.services.releases import publish
from portal.pages import admin_url
from tests.support.releases import make_release

pytestmark = pytest.mark.django_db
OPERATIONS = ("publish", "unpublish", "next_version", "discard", "files")


def test_a_release_is_private_until_published(
    build, study_with_clips, client, researcher, stranger
):
    release = build(study_with_clips, title="Nights")
    paths = ["", "clips/", "files/stimuli.csv", f"files/{release.clips.first().clip}"]

    def statuses():
        return {client.get(f"/releases/set/{path}").status_code for path in paths}

    assert statuses() == {404}
    client.force_login(stranger)
    assert statuses() == {404}
    assert {client.post(admin_url(release, name)).status_code for name in OPERATIONS} == {404}
    client.force_login(researcher)
    assert statuses() == {200}
    assert "Nights" not in client.get("/releases/").text
    client.post(admin_url(release, "publish"))
    client.logout()
    assert statuses() == {200}
    assert "Nights" in client.get("/releases/").text
    assert (
        client.get(f"/releases/set/{paths[-1]}", headers={"Range": "bytes=0-9"}).status_code == 206
    )
    client.force_login(researcher)
    client.post(admin_url(release, "unpublish"))
    client.logout()
    assert statuses() == {404}


@pytest.mark.parametrize(
    "path",
    ["../labels.parquet", "clips/../../labels.parquet", "labels.parquet", "clips/%00", "splits"],
)
def test_only_listed_files_are_served(client, researcher, path):
    make_release(researcher, published=True, withheld=True)
    assert client.get(f"/releases/sample/files/{path}").status_code == 404


def test_the_pages_escape_text_and_say_simulated(client, researcher):
    text = "<i>{x}</i>"
    make_release(researcher, published=True, title=text, authors=text, description=text)
    for path in ("", "sample/", "sample/clips/?q=<i>"):
        page = client.get(f"/releases/{path}").text
        assert "<i>" not in page
        assert "Simulated raters" in page
    page = client.get("/releases/sample/").text
    assert r"\textbraceleft{}x" in page
    assert "Distribution of scores" in page


def test_the_browser_filters_and_sorts(client, researcher, django_assert_max_num_queries):
    release = make_release(researcher, published=True)
    with django_assert_max_num_queries(3):
        page = client.get("/releases/sample/clips/?q=720p+2000&split=train&order=best")
    scores = [clip.score for clip in page.context["page"]]
    wanted = release.clips.filter(condition="720p_2000k", split="train")
    assert scores == sorted((clip.score for clip in wanted), reverse=True)
    assert len(scores) == 14
    assert "Page 4 of 4" in client.get("/releases/sample/clips/?page=99&order=x&q=%00").text


def test_the_admin_makes_versions_and_shares(client, study, researcher, stranger, run_jobs):
    client.force_login(stranger)
    assert client.post(admin_url(study, "make_release"), {"name": "his"}).status_code == 404
    client.force_login(researcher)
    form = {"name": "mine", "shares": "60 / 20 / 20", "withhold": True, "method": "mean"}
    assert (
        "add up to 100"
        in client.post(admin_url(study, "make_release"), form | {"shares": "1/2/3"}).text
    )
    assert (
        "Waiting for a worker"
        in client.post(admin_url(study, "make_release"), form, follow=True).text
    )
    run_jobs()
    first = Release.objects.get()
    assert (first.withheld, first.method, first.options["shares"]) == (True, "mean", [60, 20, 20])
    assert "stimuli.csv" in client.get(admin_url(first)).text
    assert 'value="mine-v2"' in client.get(admin_url(first, "next_version")).text
    client.post(admin_url(first, "next_version"), form | {"name": "mine-v2", "studies": study.pk})
    run_jobs()
    publish(first)
    assert "newer version" not in client.get("/releases/mine/").text
    client.post(admin_url(first.successor), {"members": stranger.pk, "name": "renamed"})
    client.force_login(stranger)
    client.post(admin_url(first.successor, "publish"))
    assert 'newer version: <a href="/releases/mine-v2/"' in client.get("/releases/mine/").text


@pytest.mark.browser
@pytest.mark.django_db(transaction=True)
def test_a_visitor_plays_a_clip_and_downloads(build, study_with_clips, live_server, open_page):
    publish(release := build(study_with_clips, title="Nights"))
    page = open_page()
    page.goto(f"{live_server.url}/releases/")
    page.get_by_role("link", name="Nights").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="stimuli.csv").click()
    assert download.value.path().read_bytes() == (release.folder / "stimuli.csv").read_bytes()
    page.get_by_role("link", name="Browse the clips").click()
    video = page.locator("video").first
    assert video.evaluate("async video => { await video.play(); return video.videoWidth }") > 0
