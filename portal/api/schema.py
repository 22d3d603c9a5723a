"""The OpenAPI description of routes."""

from dataclasses import fields, is_dataclass
from inspect import getdoc
from typing import Any, get_args, get_origin

from drf_spectacular.authentication import TokenScheme
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import is_list_serializer, resolve_type_hint
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers

from portal.api.listing import Place


class Error(serializers.Serializer[Any]):
    error = serializers.CharField(help_text="The cause and the remedy.")


class BearerScheme(TokenScheme):
    target_class = "portal.api.authentication.BearerToken"
    name, priority = "token", 1


class Schema(AutoSchema):
    view: Any

    def get_description(self) -> str:  # type: ignore[override]
        """A route without words of its own has those of the admin's button."""
        action = getattr(self.view, "action", "")
        twin = self.view.in_admin(action) if action else None
        own = getattr(self.view, action).__doc__ if action else ""
        words = getdoc(twin) if twin and not own else super().get_description()
        return f"{'Administrators only. ' * bool(twin and twin.part.admins_only)}{words or ''}"

    def get_override_parameters(self) -> list[Any]:
        if "{id}" in self.path:
            return [OpenApiParameter("id", int, OpenApiParameter.PATH)]
        return [Place] if self._is_list_view() else []

    def _is_list_view(self, serializer: Any = None) -> bool:
        return getattr(self.view, "action", "") == "list" or is_list_serializer(serializer)

    def _get_paginator(self) -> Any:
        return super()._get_paginator() if self._is_list_view() else None

    def _get_response_bodies(self, direction: Any = "response") -> Any:
        refused = self._get_response_for_code(Error, "4XX", direction=direction)
        return super()._get_response_bodies(direction) | {"4XX": refused}


def schema_of(kind: Any) -> dict[str, Any]:
    """The schema of a dataclass, or of any other type hint."""
    if get_origin(kind) in (list, tuple):
        return {"type": "array", "items": schema_of(get_args(kind)[0])}
    if not is_dataclass(kind):
        return dict(resolve_type_hint(kind) or {})
    properties = {one.name: schema_of(one.type) | _limits(one.metadata) for one in fields(kind)}
    return {"type": "object", "properties": properties}


def _limits(about: Any) -> dict[str, Any]:
    low, high = about.get("within") or (None, None)
    choices = f" One of: {', '.join(about['choices'])}." if about.get("choices") else ""
    words = f"{about.get('help', '')}{choices}".strip()
    limits = {"minimum": low, "maximum": high, "description": words or None}
    return {key: value for key, value in limits.items() if value is not None}
