"""Issue API tokens, and tell whose a token is."""

import hashlib
import secrets

from django.contrib.auth.models import User
from django.utils import timezone

from portal.models import Token


def issue(owner: User, name: str) -> tuple[Token, str]:
    """The row, and the secret, which cannot be read again."""
    secret = f"nj_{secrets.token_urlsafe(32)}"
    return Token.objects.create(owner=owner, name=name, digest=_digest(secret)), secret


def use(secret: str) -> Token | None:
    usable = Token.objects.filter(digest=_digest(secret), owner__is_active=True)
    token, today = usable.select_related("owner").first(), timezone.localdate()
    if token and token.last_used_on != today:
        Token.objects.filter(pk=token.pk).update(last_used_on=today)
    return token


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
