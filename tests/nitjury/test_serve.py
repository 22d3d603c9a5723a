import signal
import socket
import stat
import subprocess

import httpx
import psutil

from tests.support.installation import NITJURY, environment, served, wait_until
from tests.support.servers import is_running


def log_in(url, password):
    with httpx.Client(base_url=url, timeout=120) as client:
        token = client.get("/admin/login/").cookies["csrftoken"]
        form = {"username": "admin", "password": password, "csrfmiddlewaretoken": token}
        return client.post("/admin/login/", data=form).status_code == 302


def are_gone(processes):
    return not any(map(is_running, processes))


def test_serve_sets_itself_up_stops_whole_and_starts_again(tmp_path):
    with served(tmp_path) as first:
        assert first.url.startswith("http://127.0.0.1:")
        assert log_in(first.url, first.password)
        assert httpx.get(f"{first.url}/static/portal/live.js", timeout=60).status_code == 200
        assert "check that you copied" in httpx.get(f"{first.url}/nowhere", timeout=60).text
        assert stat.S_IMODE((tmp_path / "secret_key").stat().st_mode) == 0o600

        twin = subprocess.run(
            [*NITJURY, "serve"], env=environment(tmp_path), capture_output=True, text=True
        )
        assert (twin.returncode, twin.stderr.count("\n")) == (1, 1)
        assert "already running" in twin.stderr
        children = psutil.Process(first.process.pid).children(recursive=True)
    assert first.process.returncode == 0
    assert len(children) >= 5
    wait_until(lambda: are_gone(children), seconds=30)

    with served(tmp_path) as second:
        assert second.password is None
        assert log_in(second.url, first.password)
        children = psutil.Process(second.process.pid).children(recursive=True)
        second.process.send_signal(signal.SIGKILL)
        wait_until(lambda: are_gone(children), seconds=30)


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        words = [*NITJURY, "serve", "--port", port]
        result = subprocess.run(words, env=environment(tmp_path), capture_output=True, text=True)
    assert result.returncode == 1
    assert f"port {port}: address already in use" in result.stderr
