"""Credentials and endpoints. They come from the environment alone, never from a user's input."""

import logging
import os
import re
from collections.abc import Iterable
from urllib.parse import urlparse

from django.conf import settings

from annotation.channels.interface import Unavailable
from annotation.models import Channel
from common.refusal import Refusal

# The shapes of MTurk's and Prolific's ids.
IDS = re.compile(r"\b(?:(?=[A-Z]*\d)[A-Z0-9]{10,}|A[A-Z]{12,13}|[0-9a-f]{24})\b")
CONNECT_SECONDS, READ_SECONDS = 5, 20

# Below this level they log signed headers, secrets in replies, and workers' ids.
for library in ("botocore", "httpcore", "httpx"):
    logging.getLogger(library).setLevel(logging.WARNING)


def optional(*names: str) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def required(*names: str) -> str:
    if value := optional(*names):
        return value
    raise Unavailable(f"{names[0]} is not set. Set it for the web server and the workers.")


def is_loopback(url: str) -> bool:
    return urlparse(url).hostname in ("127.0.0.1", "::1", "localhost")


def address(name: str, default: str = "") -> str:
    url = ((optional(name) or default) if default else required(name)).rstrip("/")
    parts = urlparse(url)
    secure = parts.scheme == "https" or (parts.scheme == "http" and is_loopback(url))
    if not (secure and parts.hostname) or parts.username:
        raise Unavailable(f"{name} is not a plain https:// address. Correct it.")
    return url


def check_account(channel: Channel, account: str) -> None:
    """A launch agreed for a sandbox must not go on with real money, nor the other way round."""
    if channel.account != account:
        raise Unavailable(
            "This channel was launched on another endpoint or workspace than the one now set. "
            "Set the environment back."
        )


def check_site_is_reachable(endpoint: str) -> None:
    site = settings.SITE_URL
    if not (is_loopback(endpoint) if is_loopback(site) else site.startswith("https://")):
        raise Refusal(f"Workers cannot use {site}. Set NITJURY_SITE_URL to a public HTTPS address.")


def scrubbed(text: object, secrets: Iterable[str]) -> str:
    """A provider's own words, fit to store and show."""
    line = str(text)
    for secret in filter(None, secrets):
        line = line.replace(secret, "[secret]")
    return IDS.sub("[id]", " ".join(line.split()))[:300]
