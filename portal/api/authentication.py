from typing import Any

from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import IsAdminUser

from portal import tokens


class BearerToken(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[Any, Any]:
        if not (token := tokens.use(key)):
            raise AuthenticationFailed("This token is unknown or revoked. Make a new one.")
        return token.owner, token


class IsResearcher(IsAdminUser):
    message = "This is for researchers. Your account can use what is under /api/public/."
