"""Prolific's REST API. Errors are sorted by what they mean for money."""

from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, urlparse

from annotation.channels import environment
from annotation.channels.interface import Declined, Throttled, Unanswered, Unavailable, patiently

PAGE_SIZE = 100


def endpoint() -> str:
    return environment.address("NITJURY_PROLIFIC_ENDPOINT", "https://api.prolific.com")


def app_url() -> str:
    return environment.address("NITJURY_PROLIFIC_APP_URL", "https://app.prolific.com")


def workspace() -> str:
    return environment.required("NITJURY_PROLIFIC_WORKSPACE")


def project() -> str:
    return environment.required("NITJURY_PROLIFIC_PROJECT")


def webhook_secret() -> str:
    return environment.optional("NITJURY_PROLIFIC_WEBHOOK_SECRET")


@cache
def _http() -> Any:
    import httpx

    # httpx follows no redirect and repeats no request, which is what money needs. A fresh
    # connection for each call keeps one that the server had closed from looking like a lost reply.
    return httpx.Client(limits=httpx.Limits(max_keepalive_connections=0))


@patiently
def request(method: str, path: str, body: Any = None, **query: Any) -> Any:
    import httpx

    token = environment.required("NITJURY_PROLIFIC_TOKEN", "PROLIFIC_TOKEN")
    try:
        response = _http().request(
            method,
            f"{endpoint()}/api/v1/{path}/",
            json=body,
            params=query,
            headers={"Authorization": f"Token {token}".encode()},
            timeout=httpx.Timeout(environment.READ_SECONDS, connect=environment.CONNECT_SECONDS),
        )
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout):
        raise Unavailable("Prolific could not be reached. It will be tried again.") from None
    except httpx.HTTPError as error:  # Its text can quote the header.
        raise Unanswered(f"Prolific did not answer ({type(error).__name__}).") from None
    status = response.status_code
    if status == 429:
        raise Throttled("Prolific is throttling requests. They will be sent later.")
    if status == 401:
        raise Unavailable("Prolific refused the token. Check NITJURY_PROLIFIC_TOKEN.")
    if response.is_client_error and status != 408:
        words = environment.scrubbed(response.text, [token, webhook_secret()])
        raise Declined(f"Prolific declined: {words}")
    if not response.is_success:
        raise Unanswered(f"Prolific failed with status {status}.")
    return response


def call(method: str, path: str, body: Any = None, **query: Any) -> Any:
    try:
        return request(method, path, body, **query).json()
    except ValueError:
        raise Unanswered("Prolific's answer was not JSON.") from None


def items(path: str, **query: Any) -> Iterator[dict[str, Any]]:
    """Only the query of a `next` link is used, so that no link can lead the token elsewhere."""
    while True:
        page = call("GET", path, **query)
        yield from page["results"]
        link = (page.get("_links", {}).get("next") or {}).get("href")
        if not (link and page["results"]):
            return
        query |= dict(parse_qsl(urlparse(link).query))
