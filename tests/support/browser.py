import os
import shutil

import pytest

from tests.support.needs import missing

NAMES = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="session")
def launch_chromium():
    """`launch_chromium(hdr=True)` gives a browser; each kind is started once."""
    from playwright.sync_api import sync_playwright

    executable = os.environ.get("NITJURY_CHROMIUM") or next(
        filter(None, map(shutil.which, NAMES)), None
    )
    if not executable:
        missing("No Chromium: run `apt-get install chromium`, or set NITJURY_CHROMIUM to its path.")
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


@pytest.fixture
def open_page(launch_chromium):
    """`open_page(hdr=True, **context_options)` gives a page. A script error fails the test."""
    contexts, errors = [], []

    def open_one(*, hdr=False, **options):
        options.setdefault("viewport", {"width": 1920, "height": 1080})
        context = launch_chromium(hdr=hdr).new_context(**options)
        context.on("weberror", lambda error: errors.append(str(error.error)))
        contexts.append(context)
        return context.new_page()

    yield open_one
    for context in contexts:
        context.close()
    assert errors == []
