"""Real PostgreSQL and Redis servers on loopback, which a test may kill and start again.

`python -m tests.support.servers COMMAND...` runs a command with Nitjury on a new PostgreSQL.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from tests.support.installation import wait_until
from tests.support.needs import missing

# Below the range from which the kernel gives ports to outgoing connections and to `bind(0)`.
PORTS = range(20_000, 32_000)
_claims = []


def free_port():
    """A port that nothing else in the suite will take, even while its server is down."""
    for port in PORTS:
        # A name in Linux's abstract namespace is a lock that ends with this process.
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0nitjury-tests-{port}")
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            claim.close()
        else:
            _claims.append(claim)
            return port
    raise AssertionError("No port is free")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def program(name):
    return shutil.which(name) or missing(
        f"No `{name}` on PATH. docs/development.md says how to get it."
    )


class Server:
    def __init__(self, command, is_ready=lambda: True, **options):
        self.command, self.is_ready, self.options = command, is_ready, options

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.kill()

    def start(self):
        self.process = subprocess.Popen(self.command, **self.options)
        wait_until(lambda: self.process.poll() is not None or self.is_ready())
        assert self.process.poll() is None, f"{self.command} did not start"

    def family(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def kill(self, spare=lambda process: False):
        """kill -9 the server and its children."""
        if self.process.poll() is not None:
            return
        self.process.send_signal(signal.SIGSTOP)  # So that it starts no child meanwhile.
        killed = []
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                if not spare(process):
                    process.kill()
                    killed.append(process)
        self.process.wait()
        wait_until(lambda: not any(map(is_running, killed)))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def postgres(*settings):
    port = free_port()
    url = f"postgres://nitjury@127.0.0.1:{port}/postgres"

    def is_ready():
        with suppress(psycopg.OperationalError), psycopg.connect(url):
            return True

    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL will not run as root.
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        data = Path(folder, "data")
        create = [program("initdb"), data, "-Unitjury", "-Atrust", "-EUTF8", "--no-sync"]
        subprocess.run(create, check=True, **options)
        command = [program("postgres"), "-D", data, "-h127.0.0.1", f"-p{port}", "-k", folder]
        command += [f"--{setting}" for setting in ("max_connections=300", *settings)]
        with Server(command, is_ready, **options) as server:
            server.url = url
            yield server
            if server.process.poll() is None:
                server.process.send_signal(signal.SIGQUIT)  # It then frees its shared memory.
                server.process.wait()


@contextmanager
def redis():
    port = free_port()
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with Server(command, lambda: is_listening(port), stdout=subprocess.DEVNULL) as server:
        server.url = f"redis://127.0.0.1:{port}"
        yield server


if __name__ == "__main__":
    with postgres() as database:
        ran = subprocess.run(sys.argv[1:], env=os.environ | {"NITJURY_DATABASE_URL": database.url})
    sys.exit(ran.returncode)
