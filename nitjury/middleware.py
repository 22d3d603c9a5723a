from collections.abc import Callable
from urllib.parse import urlparse

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.core.files.storage import default_storage
from django.http import HttpRequest, HttpResponseBase

Handler = Callable[[HttpRequest], HttpResponseBase]


def client_address(get_response: Handler) -> Handler:
    """Behind the TLS proxy, limits must count the visitor's address and not the proxy's."""
    if not settings.BEHIND_TLS_PROXY:
        raise MiddlewareNotUsed

    def middleware(request: HttpRequest) -> HttpResponseBase:
        # The proxy appends the address that it saw; anything before that is the visitor's word.
        if seen := request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip():
            request.META["REMOTE_ADDR"] = seen
        return get_response(request)

    return middleware


def content_security_policy(get_response: Handler) -> Handler:
    bucket = urlparse(default_storage.url("any")) if settings.S3_BUCKET else None
    files = f"'self' {bucket.scheme}://{bucket.netloc}" if bucket else "'self'"
    policy = (
        f"default-src 'self'; base-uri 'none'; object-src 'none'; connect-src {files}; "
        f"img-src {files} data: blob:; media-src {files} blob:; "
        "style-src 'self' 'unsafe-inline'; script-src 'self'"
    )

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        # The admin's theme is built on Alpine.js, which evaluates its attributes.
        in_admin = request.path_info.startswith("/admin/")
        response.setdefault("Content-Security-Policy", policy + " 'unsafe-eval'" * in_admin)
        return response

    return middleware
