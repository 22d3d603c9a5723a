"""Nitjury's processes, started one by one as a deployment does."""

import socket
import socketserver
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress

import environ
from celery import Celery
from django.db import connections

from common.jobs import messages
from tests.support.installation import NITJURY, environment
from tests.support.servers import Server, free_port, is_listening


class Cable(socketserver.ThreadingTCPServer):
    """A way to a loopback server that can be cut."""

    daemon_threads = True

    def __init__(self, to_port):
        super().__init__(("127.0.0.1", 0), None)
        self.to_port, self.is_cut = to_port, False
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, near, address):
        with socket.create_connection(("127.0.0.1", self.to_port)) as far:
            threading.Thread(target=self._carry, args=(far, near), daemon=True).start()
            self._carry(near, far)

    def _carry(self, source, target):
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and not self.is_cut:
                target.sendall(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)


class Deployment:
    def __init__(self, stack, home_of, settings):
        port = free_port()
        self.url, self.home_of = f"http://127.0.0.1:{port}", home_of
        self.settings = {"SITE_URL": self.url, "JOB_LEASE_SECONDS": 6} | settings
        self.run("migrate")

        def start(name, *words, **options):
            env = environment(home_of(name), **self.settings)
            return stack.enter_context(Server([*NITJURY, *words], env=env, **options))

        self.scheduler = start("scheduler", "scheduler")
        self.default_worker = start("default", "worker", "default", "--concurrency", "1")
        self.media_worker = start("media", "worker", "media", "--concurrency", "1")
        bind = ("--bind", f"127.0.0.1:{port}", "--workers", "1")
        self.web = start("web", "web", *bind, is_ready=lambda: is_listening(port))

    def run(self, *words, check=True):
        env = environment(self.home_of("command"), **self.settings)
        done = subprocess.run([*NITJURY, *map(str, words)], env=env, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stdout + done.stderr
        return done


@contextmanager
def database_at(url, options=None):
    """Point this process's Django at another database."""
    engine = "common.database." + ("sqlite" if url.startswith("sqlite") else "postgresql")
    config = {"default": environ.Env.db_url_config(url, engine) | {"OPTIONS": options or {}}}
    own_settings, own_connection = connections.settings["default"], connections["default"]
    connections.settings["default"] = connections.configure_settings(config)["default"]
    connections["default"] = connections.create_connection("default")
    try:
        yield
    finally:
        connections["default"].close()
        connections.settings["default"], connections["default"] = own_settings, own_connection


@contextmanager
def deployment(home_of, monkeypatch, **settings):
    with ExitStack() as stack:
        if broker := settings.get("BROKER_URL"):
            sender = Celery(broker=broker, set_as_current=False, fixups=[])
            monkeypatch.setattr(messages, "current_app", sender)
            monkeypatch.setattr(messages, "_paused_until", 0)  # Put back for the next test.
        yield Deployment(stack, home_of, settings)
