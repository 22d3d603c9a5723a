"""boto3's MTurk client, with its retries off and its errors sorted by what they mean for money."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from annotation.channels import environment
from annotation.channels.interface import Declined, Throttled, Unanswered, Unavailable, patiently

THROTTLED = ("ThrottlingException", "Throttling", "TooManyRequestsException")
REFUSED_KEYS = (
    "AccessDeniedException",
    "ExpiredTokenException",
    "InvalidSignatureException",
    "UnrecognizedClientException",
)
PAGE_SIZE = 100


class AlreadyDone(Declined):
    """The request's token has been used before."""


def endpoint() -> str:
    # No default: keys that were set for S3 must not reach a market unasked.
    return environment.address("NITJURY_MTURK_ENDPOINT")


def worker_sites() -> tuple[str, ...]:
    """The origins that may frame our page and be sent a finished assignment."""
    if environment.optional("NITJURY_MTURK_WORKER_URL"):
        return (environment.address("NITJURY_MTURK_WORKER_URL"),)
    if "sandbox" in endpoint():
        return ("https://workersandbox.mturk.com",)
    return ("https://www.mturk.com", "https://worker.mturk.com")


def _keys() -> tuple[str, str, str]:
    prefix = "NITJURY_MTURK" if environment.optional("NITJURY_MTURK_ACCESS_KEY_ID") else "AWS"
    return (
        environment.required("NITJURY_MTURK_ACCESS_KEY_ID", "AWS_ACCESS_KEY_ID"),
        environment.required(f"{prefix}_SECRET_ACCESS_KEY"),
        environment.optional(f"{prefix}_SESSION_TOKEN"),
    )


@lru_cache(maxsize=1)
def _boto(url: str, key: str, secret: str, token: str, read_seconds: float) -> Any:
    import boto3
    from botocore.config import Config

    config = Config(
        retries={"total_max_attempts": 1, "mode": "standard"},
        connect_timeout=environment.CONNECT_SECONDS,
        read_timeout=read_seconds,
    )
    session = boto3.Session(key, secret, token or None, region_name="us-east-1")
    return session.client("mturk", endpoint_url=url, config=config)


@patiently
def call(operation: str, **parameters: Any) -> dict[str, Any]:
    from botocore import exceptions

    keys = _keys()
    method = getattr(_boto(endpoint(), *keys, environment.READ_SECONDS), operation)
    try:
        return method(**parameters)
    except exceptions.ClientError as error:
        raise _sorted(error.response, keys, "UniqueRequestToken" in parameters) from None
    except (exceptions.EndpointConnectionError, exceptions.ConnectTimeoutError):
        raise Unavailable("MTurk could not be reached. It will be tried again.") from None
    except exceptions.BotoCoreError as error:
        raise Unanswered(f"MTurk did not answer ({type(error).__name__}).") from None


def _sorted(reply: Any, keys: tuple[str, ...], has_token: bool) -> Exception:
    status, code = reply["ResponseMetadata"]["HTTPStatusCode"], reply["Error"].get("Code", "")
    words = environment.scrubbed(reply["Error"].get("Message", ""), keys)
    if code in THROTTLED or status == 429:
        return Throttled("MTurk is throttling requests. They will be sent later.")
    if code in REFUSED_KEYS or status in (401, 403):
        return Unavailable("MTurk refused the keys. Check them in the environment.")
    if status != 400:
        return Unanswered(f"MTurk failed with status {status}.")
    replayed = "already exists" in words or "already been used" in words
    if has_token and (replayed or "AlreadyExists" in reply.get("TurkErrorCode", "")):
        return AlreadyDone("MTurk has had this request before.")
    return Declined(f"MTurk declined: {words}")


def items(operation: str, name: str, **parameters: Any) -> Iterator[dict[str, Any]]:
    """The last page that has items can still carry a token."""
    while True:
        page = call(operation, MaxResults=PAGE_SIZE, **parameters)
        yield from page.get(name, [])
        if not page.get("NextToken"):
            return
        parameters["NextToken"] = page["NextToken"]
