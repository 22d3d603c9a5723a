"""A real `nitjury serve`, in a home folder of its own."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
NITJURY = [sys.executable, "-m", "nitjury"]


def environment(home, **settings):
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("NITJURY_", "DJANGO_"))
    }
    chosen = {f"NITJURY_{name}": str(value) for name, value in settings.items()}
    return kept | {"NITJURY_HOME": str(home), "PYTHONPATH": str(CHECKOUT)} | chosen


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting after {seconds} s"
        time.sleep(0.1)
    return outcome


@dataclass
class Served:
    process: subprocess.Popen
    url: str
    password: str | None


@contextmanager
def served(home, port=0, **settings):
    process = subprocess.Popen(
        [*NITJURY, "serve", "--port", str(port)],
        env=environment(home, **settings),
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        url = re.search(r"http://[\d.:]+", process.stdout.readline())[0]
        password = re.search(r"with the password (\S+)", process.stdout.readline())
        yield Served(process, url, password and password[1])
    finally:
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
