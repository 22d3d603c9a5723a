"""Paging and filters."""

from functools import cache
from typing import Any

from django import forms
from django.contrib.admin.utils import get_fields_from_path
from django.db.models import BooleanField, QuerySet
from django_filters import rest_framework as filters
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.pagination import BasePagination
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

LARGEST_ID = 2**63 - 1
USUAL_PAGE, LARGEST_PAGE = 100, 1000


class Place(serializers.Serializer[Any]):
    after = serializers.IntegerField(
        min_value=0, max_value=LARGEST_ID, default=0, help_text="Give rows with a higher id."
    )
    limit = serializers.IntegerField(
        min_value=1, max_value=LARGEST_PAGE, default=USUAL_PAGE, help_text="Rows on a page."
    )


class PagesById(BasePagination):
    """Oldest first. Rows that come or go meanwhile shift no page, and a late page costs no more."""

    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> list[Any]:
        place = Place(data=request.query_params)
        place.is_valid(raise_exception=True)
        after, limit = place.validated_data["after"], place.validated_data["limit"]
        rows = list(queryset.filter(pk__gt=after).order_by("pk")[: limit + 1])
        self.next = None
        if len(rows) > limit:
            self.next = replace_query_param(request.build_absolute_uri(), "after", rows[-2].pk)
        return rows[:limit]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"next": self.next, "results": data})

    def get_paginated_response_schema(self, schema: Any) -> dict[str, Any]:
        following = {"type": "string", "format": "uri", "nullable": True}
        return {"type": "object", "properties": {"next": following, "results": schema}}


class IdFilter(filters.NumberFilter):
    """Unlike a choice of rows, it does not tell whether another researcher's id exists."""

    field_class = forms.IntegerField

    def __init__(self, path: str) -> None:
        super().__init__(path, min_value=1, max_value=LARGEST_ID)


class FlagField(forms.NullBooleanField):
    widget = forms.TextInput

    def to_python(self, value: Any) -> Any:
        flag = super().to_python(value and value.lower())
        if value and flag is None:
            raise forms.ValidationError("Give true or false.")
        return flag


class FlagFilter(filters.filters.BooleanFilter):
    field_class = FlagField

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs, widget=forms.TextInput)


class Filters(filters.DjangoFilterBackend):
    """Reads a view's `filters`: paths of fields, each known by its last step, and `own_filters`."""

    def get_filterset_class(self, view: Any, queryset: Any = None) -> Any:
        return _filterset(view.__class__)

    def filter_queryset(self, request: Any, queryset: QuerySet[Any], view: Any) -> QuerySet[Any]:
        if view.action != "list":
            return queryset
        known = [*_filterset(view.__class__).base_filters, "after", "limit"]
        known += ["search"] * bool(view.search_fields)
        # A misspelt filter would otherwise give every row, as if each matched.
        if unknown := request.query_params.keys() - set(known):
            raise ValidationError({min(unknown): f"No such filter. Use: {', '.join(known)}."})
        return super().filter_queryset(request, queryset, view)


@cache
def _filterset(view: Any) -> Any:
    declared = dict(view.own_filters)
    for path in view.filters:
        field = get_fields_from_path(view.queryset.model, path)[-1]
        if field.is_relation:
            declared[field.name] = IdFilter(path)
        elif isinstance(field, BooleanField):
            declared[field.name] = FlagFilter(path)
        else:
            declared[field.name] = filters.FilterSet.filter_for_field(field, path)
    meta = type("Meta", (), {"model": view.queryset.model, "fields": []})
    return type("Filters", (filters.FilterSet,), {"Meta": meta, **declared})
