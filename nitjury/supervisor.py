"""Run a whole installation on one machine: the web server, the workers and the scheduler."""

import fcntl
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from common.jobs.queues import Queue
from common.refusal import Refusal
from nitjury.commands.database import open_database
from nitjury.home import home_folder

GRACE_SECONDS = 6
# A process that dies sooner than this after its start would only die again.
SHORTEST_LIFE_SECONDS = 3


class Child:
    """A `nitjury` command in its own process group, so that its encoders end with it."""

    def __init__(self, *words: str, keep_open: tuple[int, ...] = ()) -> None:
        self.words, self.keep_open = words, keep_open
        self.start()

    def start(self) -> None:
        self.started_at = time.monotonic()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "nitjury", *self.words, "--supervised"],
            stdin=subprocess.PIPE,
            stdout=sys.stderr,
            pass_fds=self.keep_open,
            # Not a session: Linux shares the processor evenly among those, whatever their niceness.
            process_group=0,
        )

    def restart_if_dead(self) -> None:
        if (status := self.process.poll()) is None:
            return
        self.kill()
        name = " ".join(self.words[:2])
        if status > 0 and time.monotonic() - self.started_at < SHORTEST_LIFE_SECONDS:
            raise Refusal(f"'nitjury {name}' could not start. Its message is above.")
        print(f"'nitjury {name}' ended with status {status}; restarting it.", file=sys.stderr)
        self.start()

    def stop(self) -> None:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(GRACE_SECONDS)

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


class Installation:
    def __init__(self, local_url: str, children: list[Child]) -> None:
        self.local_url, self.children = local_url, children

    def watch(self, seconds: float) -> None:
        time.sleep(seconds)
        for child in self.children:
            child.restart_if_dead()

    def watch_until_interrupted(self) -> None:
        with suppress(KeyboardInterrupt):
            while True:
                self.watch(0.5)


@contextmanager
def running_installation(port: int) -> Iterator[Installation]:
    """Start everything, and stop it on leaving. SIGTERM and SIGHUP act as Ctrl-C does."""
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop_signal, signal.default_int_handler)
    with ExitStack() as stack:
        stack.enter_context(_sole_use_of_home())
        listener = stack.enter_context(_listen(port))
        local_url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        os.environ.setdefault("NITJURY_SITE_URL", local_url)
        open_database()
        _clear_interrupted_work()
        stack.callback(_clear_interrupted_work)

        children = []
        for words in [("scheduler",), *(("worker", queue) for queue in Queue)]:
            children.append(Child(*words))
            stack.callback(children[-1].kill)
        web = Child("web", "--bind", f"fd://{listener.fileno()}", keep_open=(listener.fileno(),))
        stack.callback(web.kill)
        stack.callback(web.stop)
        yield Installation(local_url, [web, *children])


@contextmanager
def _sole_use_of_home() -> Iterator[None]:
    home = home_folder()
    with (home / "serve.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal(
                f"Nitjury is already running in {home}. Stop it, or set another NITJURY_HOME."
            ) from None
        yield


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port), backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise Refusal(f"Cannot use port {port}: {cause}. Choose another with --port.") from None


def _clear_interrupted_work() -> None:
    """With the built-in queue the only workers are ours, so their leases need not run out."""
    from django.conf import settings

    from common.jobs.control import requeue_running

    if not settings.BROKER_URL:
        requeue_running()
        shutil.rmtree(settings.SCRATCH_ROOT, ignore_errors=True)
        settings.SCRATCH_ROOT.mkdir(exist_ok=True)
