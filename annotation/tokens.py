"""A session's signed address. Holding it is the only credential, so no cookie is needed."""

from django.conf import settings
from django.core import signing
from django.http import Http404

from annotation.models import Session


def _signer() -> signing.Signer:
    return signing.Signer(salt="annotation.session", sep=".")


def session_path(session: Session) -> str:
    return f"/s/{_signer().sign(str(session.pk))}/"


def session_url(session: Session) -> str:
    return settings.SITE_URL + session_path(session)


def session_id(token: str) -> int:
    try:
        return int(_signer().unsign(token))
    except signing.BadSignature:
        raise Http404 from None
