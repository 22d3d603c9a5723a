import os
import socket

import pytest

from annotation.rating import limits
from tests.support.channels import Market
from tests.support.mturk import FakeMTurk
from tests.support.prolific import FakeProlific

OUTSIDE = ("AWS_", "PROLIFIC_", "NITJURY_MTURK_", "NITJURY_PROLIFIC_")


@pytest.fixture(autouse=True)
def sealed(monkeypatch, settings, db):
    """No credential of the developer's is seen, and nothing but loopback can be connected to."""
    for name in list(os.environ):
        if name.startswith(OUTSIDE) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    resolve = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost"):
            pytest.fail(f"A test tried to reach {host}.")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setattr(limits, "arrivals", limits.Limit(limits.ARRIVALS_A_MINUTE))
    monkeypatch.setattr(limits, "session_requests", limits.Limit(limits.SESSION_REQUESTS_A_MINUTE))
    settings.SITE_URL = "https://testserver"


def serve(provider, site, request):
    for name, value in site.environment().items():
        request.getfixturevalue("monkeypatch").setenv(name, value)
    yield Market(provider, site, *map(request.getfixturevalue, ("admin_user", "run_jobs")))
    site.stop()


@pytest.fixture
def mturk(request):
    yield from serve("mturk", FakeMTurk(), request)


@pytest.fixture
def prolific(request, shared_data):
    yield from serve("prolific", FakeProlific(shared_data / "prolific-openapi.yml"), request)


@pytest.fixture(params=["mturk", "prolific"])
def market(request):
    return request.getfixturevalue(request.param)
