"""Every error is {"error": one line}. Bad values add {"fields": {name: what is wrong}}."""

from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.db.models import ProtectedError
from django.http import Http404
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.serializers import as_serializer_error
from rest_framework.settings import api_settings
from rest_framework.views import exception_handler

from common.refusal import Refusal


class TooOften(exceptions.APIException):
    status_code = 429


def as_response(error: Exception, context: Any) -> Response | None:
    if isinstance(error, Refusal | SuspiciousOperation):
        error = exceptions.ParseError(str(error))
    elif isinstance(error, ProtectedError):
        error = exceptions.ParseError("Other records depend on this, so it cannot be deleted.")
    elif isinstance(error, Http404):
        error = exceptions.NotFound("This does not exist, or it is not shared with you.")
    if not (response := exception_handler(error, context)):
        return None
    if isinstance(error, exceptions.ValidationError):
        fields = {name: _line(problems) for name, problems in as_serializer_error(error).items()}
        general = [fields.pop(api_settings.NON_FIELD_ERRORS_KEY, "")]
        lines = general + [f"{name}: {problem}" for name, problem in fields.items()]
        response.data = {"error": " ".join(lines).strip(), "fields": fields}
    else:
        response.data = {"error": response.data["detail"]}
    return response


def _line(problems: Any) -> str:
    if isinstance(problems, str):
        return problems
    nested = problems.values() if isinstance(problems, dict) else problems
    return " ".join(dict.fromkeys(map(_line, nested)))
