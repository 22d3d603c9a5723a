"""What routes take, and how they show rows."""

import math
from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Model, QuerySet
from rest_framework import serializers

from portal.access import visible
from portal.api.listing import LARGEST_ID

Fields = Mapping[str, Any]
LONGEST_LIST = 10_000


class Input(serializers.Serializer[Any]):
    """Refuses a name that it does not know, since a setting must not be dropped in silence."""

    def to_internal_value(self, data: Any) -> Any:
        for name, value in data.items() if isinstance(data, Mapping) else ():
            if name not in self.fields:
                known = ", ".join(self.fields) or "nothing"
                raise serializers.ValidationError({name: f"Unknown. This takes: {known}."})
            if isinstance(value, list) and len(value) > LONGEST_LIST:
                raise serializers.ValidationError({name: f"Give at most {LONGEST_LIST:,} items."})
        values = super().to_internal_value(data)
        for name, value in values.items():
            if isinstance(value, float) and not math.isfinite(value):
                raise serializers.ValidationError({name: "Give a finite number."})
        return values


class VisibleRow(serializers.PrimaryKeyRelatedField[Any]):
    """The id of a row that the user may work on."""

    queryset: Any
    default_error_messages = {"does_not_exist": "{pk_value} does not exist, or is not yours."}

    def get_queryset(self) -> QuerySet[Any]:
        return visible(self.queryset.all(), self.context["request"].user)

    def to_internal_value(self, data: Any) -> Any:
        whole = serializers.IntegerField(min_value=1, max_value=LARGEST_ID)
        return super().to_internal_value(whole.run_validation(data))


class Username(serializers.SlugRelatedField[User]):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(slug_field="username", **kwargs)

    def to_internal_value(self, data: Any) -> User:
        return super().to_internal_value(serializers.CharField().run_validation(data))


MEMBERS: Fields = {
    "members": Username(
        many=True,
        required=False,
        queryset=User.objects.filter(is_staff=True),
        help_text="The researchers who may see and change this, beside its owner.",
    )
}
OWNERS: Fields = {
    "owner": Username(read_only=True),
    "members": Username(read_only=True, many=True),
    "created_at": serializers.DateTimeField(read_only=True),
}


def uploads(**options: Any) -> serializers.ListField:
    """An empty file is let through, to be refused by itself without stopping the others."""
    file = serializers.FileField(allow_empty_file=True)
    return serializers.ListField(child=file, allow_empty=False, **options)


def showing(model: type[Model], names: str, title: str = "", /, **others: Any) -> Any:
    """A serializer of the id, the named columns, and other fields. Nothing is shown unasked."""
    columns = ["id", *names.split()]
    meta = type("Meta", (), {"model": model, "fields": [*columns, *others]})
    members = {"Meta": meta, "__doc__": "", **others}
    return type(title or model.__name__, (serializers.ModelSerializer,), members)


def columns(model: type[Model], names: str, *, optional: bool = False) -> dict[str, Any]:
    """Fields that take the named columns, within the model's own limits."""
    serializer = showing(model, names)
    serializer.serializer_related_field = VisibleRow
    serializer.Meta.fields = names.split()
    if optional:
        serializer.Meta.extra_kwargs = {name: {"required": False} for name in names.split()}
    return serializer().get_fields()
