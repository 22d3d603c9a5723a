"""A provider's stand-in: a server on loopback, into which faults can be injected."""

import json
import os
import signal
import socket
import threading
import traceback
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlparse

import pytest

SILENCE = b"(silence)"


@contextmanager
def silence_times_out():
    """A socket that reads `SILENCE` times out at once.

    A short real time-out would also hit other calls, whenever the machine is busy.
    """
    recv, recv_into = socket.socket.recv, socket.socket.recv_into

    def heard(data):
        if data == SILENCE:
            raise TimeoutError("timed out")
        return data

    def read_into(self, buffer, *options):
        return len(heard(bytes(buffer[: recv_into(self, buffer, *options)])))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket.socket, "recv", lambda *arguments: heard(recv(*arguments)))
        patch.setattr(socket.socket, "recv_into", read_into)
        yield


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Fault:
    """`how` is "timeout" (under `silence_times_out`), "hang", "5xx", "throttle" or "kill".

    `when` is "before" or "after" the call takes effect, or "late": then it takes effect only when
    the test calls `StandIn.land_late_calls`.
    """

    operation: str
    how: str
    when: str = "before"
    victim: int = 0


class StandIn:
    def __init__(self):
        self.faults, self.late, self.calls = [], [], Counter()
        self.violations = []  # Requests or replies that broke the contract.
        self.paid = []  # (worker, what for, cents): every movement of money to a worker.
        self.lock = threading.Lock()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.stand_in = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()
        assert not self.violations, "\n".join(self.violations)

    def operation_of(self, request):
        raise NotImplementedError

    def answer(self, operation, request):
        raise NotImplementedError

    def failure(self, how):
        raise NotImplementedError

    def land_late_calls(self):
        while self.late:
            self.answer(*self.late.pop())

    def serve(self, request):
        """The reply, or None if there is to be none."""
        operation = self.operation_of(request)
        self.calls[operation] += 1
        fault = next((one for one in self.faults if one.operation == operation), None)
        if not fault:
            return self.answer(operation, request)
        self.faults.remove(fault)
        if fault.when == "after":
            assert self.answer(operation, request).status < 300
        elif fault.when == "late":
            self.late.append((operation, request))
        if fault.how == "kill":
            assert fault.victim > 0
            os.kill(fault.victim, signal.SIGKILL)
        if fault.how == "timeout":
            return SILENCE
        return None if fault.how in ("kill", "hang") else self.failure(fault.how)


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        stand_in, url = self.server.stand_in, urlparse(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
        try:
            with stand_in.lock:
                reply = stand_in.serve(request)
        except Exception:
            stand_in.violations.append(traceback.format_exc())
            reply = Reply({}, 500)
        with suppress(ConnectionError):
            if reply is None:
                self.rfile.read()  # Until the client gives up, or dies.
            elif reply is SILENCE:
                self.wfile.write(SILENCE)
            else:
                self.write(reply)

    def write(self, reply):
        is_page = isinstance(reply.body, bytes)
        content = reply.body if is_page else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        kind = "text/html" if is_page else "application/json"
        headers = {"Content-Type": kind, "Content-Length": len(content), **reply.headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *arguments):
        pass
