"""The systemd recipe's Caddyfile, in a real Caddy: Nitjury authorises, and Caddy sends."""

import os
from pathlib import Path

import httpx
import pytest
from django.core.files.storage import default_storage

from common import storage
from portal import tokens
from tests.support.installation import CHECKOUT
from tests.support.rating import ApiRater, bare_study, playable_collection
from tests.support.servers import Server, free_port, is_listening, program
from transcode.models import Rendition


@pytest.fixture
def proxy(live_server, settings, tmp_path):
    port = free_port()
    site = (CHECKOUT / "deploy/systemd/Caddyfile").read_text()
    site = site.replace("127.0.0.1:8000", live_server.url)
    site = site.replace("rate.example.org", f"http://127.0.0.1:{port}")
    site = site.replace("/srv/nitjury", str(settings.MEDIA_ROOT))
    (tmp_path / "Caddyfile").write_text("{\nadmin off\ndefault_bind 127.0.0.1\n}\n" + site)
    own_folders = {"XDG_CONFIG_HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
    command = [program("caddy"), "run"]
    with (
        Server(command, lambda: is_listening(port), cwd=tmp_path, env=os.environ | own_folders),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
    ):
        yield client


def test_a_rater_gets_their_clip_in_ranges_and_learns_nothing_of_its_file(
    proxy, researcher, monkeypatch
):
    monkeypatch.delattr(storage, "_file_response")  # So any bytes that arrive are Caddy's.
    rater = ApiRater.arrive(bare_study(researcher)).go_to("trial")
    url = f"{rater.path}clips/{rater.session.position}/0"
    clip = Path(default_storage.path(Rendition.objects.first().file)).read_bytes()

    whole = proxy.get(url, headers={"If-Modified-Since": "Fri, 01 Jan 2100 00:00:00 GMT"})
    assert (whole.status_code, whole.content) == (200, clip)
    assert whole.headers["Content-Type"] == "video/mp4"
    assert whole.headers["Cache-Control"] == "no-store"
    assert "Content-Security-Policy" in whole.headers
    assert not {"etag", "last-modified", "x-accel-redirect"} & set(whole.headers)

    part = proxy.get(url, headers={"Range": "bytes=10-19"})
    assert (part.status_code, part.content) == (206, clip[10:20])
    assert part.headers["Content-Range"] == f"bytes 10-19/{len(clip)}"
    assert not {"etag", "last-modified"} & set(part.headers)
    assert proxy.get(url, headers={"Range": f"bytes={len(clip)}-"}).status_code == 416


def test_no_file_is_sent_without_nitjurys_word(proxy, researcher, stranger):
    playable_collection(researcher, sources=1)
    rendition = Rendition.objects.first()
    url, forged = f"/api/renditions/{rendition.pk}/video/", {"X-Accel-Redirect": rendition.file}
    assert proxy.get(url, headers=bearer(researcher)).status_code == 200
    assert proxy.get(url, headers=forged).status_code == 401
    assert proxy.get(url, headers=forged | bearer(stranger)).status_code == 404
    assert proxy.get(f"/{rendition.file}", headers=forged).status_code == 404
    assert proxy.get("/health", headers=forged).json() == {"status": "ok"}


def test_any_stored_name_leads_to_its_own_file(proxy, researcher, tmp_path):
    playable_collection(researcher, sources=1)
    url, headers = f"/api/renditions/{Rendition.objects.first().pk}/video/", bearer(researcher)
    for name in ("a", "a b", "a+b", "a?b=1", "a#b", "a%20b", "a%", "{env.HOME}", "夜景", "%2e%2e"):
        (tmp_path / "file").write_text(name)
        Rendition.objects.update(file=storage.store(tmp_path / "file", f"tests/odd/{name}"))
        assert proxy.get(url, headers=headers).text == name


def bearer(user):
    return {"Authorization": f"Bearer {tokens.issue(user, 'A test')[1]}"}
