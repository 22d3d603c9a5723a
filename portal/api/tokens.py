from typing import Any

from django.contrib.auth import authenticate, user_logged_in
from django.contrib.auth.models import User
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.permissions import IsAuthenticated
from rest_framework.response import Response
from rest_framework.views import APIView

from common.refusal import Refusal
from portal import tokens
from portal.api.errors import TooOften
from portal.api.fields import Input, showing
from portal.api.views import Rows, operation
from portal.models import Token


class Credentials(Input):
    username = serializers.CharField(max_length=150)
    password = serializers.CharField(max_length=1000, trim_whitespace=False)
    name = serializers.CharField(max_length=100, default="Login", help_text="What it is for.")


class IssuedToken(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    token = serializers.CharField()


class Login(APIView):
    """Get a new token for a password. Wrong passwords count toward the same lock-out as any."""

    authentication_classes = permission_classes = ()

    @extend_schema(request=Credentials, responses={201: IssuedToken})
    def post(self, request: Any) -> Response:
        given = Credentials(data=request.data)
        given.is_valid(raise_exception=True)
        name = given.validated_data.pop("name")
        user: Any = authenticate(request._request, **given.validated_data)
        # Taking the mark off keeps django-axes from answering with its own page in place of JSON.
        if vars(request._request).pop("axes_locked_out", False):
            raise TooOften("There were too many wrong passwords. Try again later.")
        if not user:
            raise Refusal("The name or the password is wrong. Check them.")
        # The signal clears the count of failures, as a login on a page does.
        user_logged_in.send(type(user), request=request._request, user=user)
        token, secret = tokens.issue(user, name)
        return Response(
            {"id": token.pk, "token": secret}, 201, headers={"Cache-Control": "no-store"}
        )


class Tokens(Rows):
    """Your own tokens."""

    queryset = Token.objects.all()
    serializer_class = showing(Token, "name created_at last_used_on")
    permission_classes = [IsAuthenticated]

    def get_queryset(self) -> QuerySet[Token]:
        return self.queryset.filter(owner=self.request.user.pk)

    @operation()
    def destroy(self, user: User, token: Token) -> None:
        """Revoke the token."""
        token.delete()
