import os
import shutil
import threading
from contextlib import contextmanager

import pytest
from django.core.signals import request_finished, request_started

from tests.support.installation import wait_until
from tests.support.needs import missing

NAMES = ("chromium", "chromium-browser", "google-chrome")
# Only a failing test waits this long, so it can be generous to a busy machine.
PATIENCE_MS = 90_000


@pytest.fixture(scope="session")
def launch_chromium():
    """`launch_chromium(hdr=True)` gives a browser; each kind is started once."""
    from playwright.sync_api import expect, sync_playwright

    executable = os.environ.get("NITJURY_CHROMIUM") or next(
        filter(None, map(shutil.which, NAMES)), None
    )
    if not executable:
        missing("No Chromium: run `apt-get install chromium`, or set NITJURY_CHROMIUM to its path.")
    expect.set_options(timeout=PATIENCE_MS)
    browsers = {}
    with sync_playwright() as playwright:

        def launch(*, hdr):
            if hdr not in browsers:
                browsers[hdr] = playwright.chromium.launch(
                    executable_path=executable,
                    args=["--disable-quic", *(["--force-color-profile=hdr10"] if hdr else [])],
                    ignore_default_args=["--force-color-profile=srgb"],
                )
            return browsers[hdr]

        yield launch


@contextmanager
def requests_seen_out():
    """On leaving, wait for the live server: a request under way could deadlock with the flush."""
    busy = set()

    def started(**_):
        busy.add(threading.current_thread())

    def finished(**_):
        busy.discard(threading.current_thread())

    request_started.connect(started)
    request_finished.connect(finished)
    yield
    finished()
    wait_until(lambda: not any(thread.is_alive() for thread in busy.copy()))


@pytest.fixture
def open_page(launch_chromium):
    """`open_page(hdr=True, **context_options)` gives a page. A script error fails the test."""
    contexts, errors = [], []

    def open_one(*, hdr=False, **options):
        options.setdefault("viewport", {"width": 1920, "height": 1080})
        context = launch_chromium(hdr=hdr).new_context(**options)
        context.on("weberror", lambda error: errors.append(str(error.error)))
        context.set_default_timeout(PATIENCE_MS)
        contexts.append(context)
        return context.new_page()

    with requests_seen_out():
        yield open_one
        for context in contexts:
            context.close()
    assert errors == []


def drop_once(page, pattern, *, after_sending=False):
    """Lose the first such request, or only its reply. Gives a list that its URL is then put in.

    The route stays, unlike one with `times=1`, whose removal races with the next request.
    """
    dropped = []

    def handle(route):
        if dropped:
            return route.fallback()
        dropped.append(route.request.url)
        if after_sending:
            route.fetch()
        route.abort()

    page.route(pattern, handle)
    return dropped


def assert_accessible(page):
    from axe_playwright_python.sync_playwright import Axe

    violations = Axe().run(page).response["violations"]
    assert [(one["id"], one["nodes"]) for one in violations] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
