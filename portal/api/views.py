"""Building blocks of the API: lists of rows, operations and downloads.

A route with the name of an admin operation or sub-page is its twin: it is open to the same people,
in the same states, and is logged in the same history.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, is_dataclass
from typing import Any, get_origin

from django.contrib import admin
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import PermissionDenied
from rest_framework.fields import empty
from rest_framework.parsers import MultiPartParser
from rest_framework.response import Response

from common.refusal import Refusal
from portal.access import Owned, visible
from portal.api.fields import Fields, Input
from portal.api.schema import schema_of

ROUTED_BY_NAME = ("create", "partial_update", "destroy")


@dataclass(frozen=True)
class Count:
    count: int


class Rows(viewsets.ReadOnlyModelViewSet[Any]):
    __doc__ = ""  # Or it would describe every route that has no words of its own.

    queryset: Any
    lookup_value_regex = "[0-9]{1,18}"
    filters: Sequence[str] = ()
    own_filters: dict[str, Any] = {}
    search_fields: Sequence[str] = ()

    def get_queryset(self) -> QuerySet[Any]:
        rows = visible(self.queryset.all(), self.request.user)
        if issubclass(rows.model, Owned):
            return rows.select_related("owner").prefetch_related("members")
        return rows

    def initialize_request(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        self.action = self.action_map.get(request.method.lower(), "")
        return super().initialize_request(request, *args, **kwargs)

    def get_parsers(self) -> list[Any]:
        # Forms are only for files: they cannot tell a flag that is left out from one that is off.
        handler = getattr(self, self.action, None)
        takes_files = getattr(handler, "takes_files", False)
        return [MultiPartParser(), *super().get_parsers()] if takes_files else super().get_parsers()

    def in_admin(self, name: str) -> Any:
        """The admin's method of this name, if there is one."""
        return getattr(admin.site._registry.get(self.queryset.model), "methods", {}).get(name)

    def subject(self) -> Any:
        """The row that the address names, once the user may do this to it. None on a list."""
        twin = self.in_admin(self.action)
        if twin and not twin.part.is_for(self.request):
            raise PermissionDenied("Only an administrator may do this.")
        row = self.get_object() if self.detail else None
        if twin and row and not twin.part.when(row):
            state = f" (its state is {row.state})" if hasattr(row, "state") else ""
            raise Refusal(f"“{twin.part.title or self.action}” does not apply to “{row}”{state}.")
        return row


def operation(
    takes: Fields | None = None,
    *,
    gives: Any = None,
    status: int = 200,
    on_list: bool = False,
    reads: bool = False,
    **route: Any,
) -> Callable[[Any], Any]:
    """A POST, or with `reads` a GET, that calls `method(self, user, row, **values)`.

    On a list there is no row. `gives` is the serializer or dataclass of what the method returns, or
    the content type of its response. Without it, the answer is the returned row, or else the row as
    it now is. `create`, `partial_update` and `destroy` get their usual verbs.
    """

    def declare(method: Any) -> Any:
        name, fields = method.__name__, dict(takes or {})
        code = {"create": 201, "destroy": 204}.get(name, status)
        title = method.__qualname__.replace(".", "_").title().replace("_", "")
        form: Any = type(title, (Input,), {"__doc__": "", **fields})

        def view(self: Rows, request: Any, **address: str) -> HttpResponseBase:
            row = self.subject()
            given = form(
                data=request.query_params if reads else request.data, context={"request": request}
            )
            given.is_valid(raise_exception=True)
            outcome = method(self, request.user, *[row] * self.detail, **given.validated_data)
            if row and not reads and (twin := self.in_admin(name)):
                admin.site._registry[type(row)].log_change(request, row, twin.part.title)
            if isinstance(outcome, HttpResponseBase):
                return outcome
            return Response(None if code == 204 else _shown(self, outcome, row, gives), code)

        view.__name__, view.__doc__ = name, method.__doc__
        view.takes = fields  # type: ignore[attr-defined]
        view.takes_files = any(map(_is_file, fields.values()))  # type: ignore[attr-defined]
        if name not in ROUTED_BY_NAME:
            verb: Any = "get" if reads else "post"
            view = action([verb], not on_list, name.replace("_", "-"), **route)(view)
        return extend_schema(
            request=form if fields and not reads else None,
            parameters=[form] if fields and reads else [],
            responses=_responses(gives, code),
        )(view)

    return declare


def download(name: str, content_type: str, takes: Fields | None = None) -> Any:
    """The file that the admin's sub-page of this name sends."""

    def send(self: Rows, user: Any, row: Model, **values: Any) -> HttpResponseBase:
        return self.in_admin(name)(self.request, row)

    send.__name__ = send.__qualname__ = name
    return operation(takes, gives=content_type, reads=True)(send)


@transaction.atomic
def change(row: Any, members: Any = None, **values: Any) -> None:
    """Write only the given columns, so that nothing a job wrote meanwhile is undone."""
    for name, value in values.items():
        setattr(row, name, value)
    row.save(update_fields=values)
    if members is not None:
        row.members.set(members)


def _is_file(field: Any) -> bool:
    return isinstance(getattr(field, "child", field), serializers.FileField)


def _is_plain(gives: Any) -> bool:
    return is_dataclass(gives) or get_origin(gives) is list


def _shown(view: Rows, outcome: Any, row: Any, gives: Any) -> Any:
    if _is_plain(gives):
        return [*map(asdict, outcome)] if isinstance(outcome, list) else asdict(outcome)
    if gives is None:
        # Not `get_queryset`: a member who has just left the row still gets their answer.
        fresh = view.queryset.get(pk=(outcome or row).pk)
        return view.get_serializer(fresh).data
    return (gives() if isinstance(gives, type) else gives).to_representation(outcome)


def _responses(gives: Any, code: int) -> Any:
    if isinstance(gives, str):
        is_json = gives == "application/json"
        return {(code, gives): OpenApiTypes.OBJECT if is_json else OpenApiTypes.BINARY}
    if gives is None:
        return {code: None} if code == 204 else empty
    return {code: schema_of(gives) if _is_plain(gives) else gives}
