"""Every address that the site answers, read from its URL configuration."""

import re
from dataclasses import dataclass

from django.contrib import admin
from django.urls import URLResolver, get_resolver

SLOT = re.compile(r"\(\?P<(\w+)>[^)]*\)|<(?:\w+:)?(\w+)>")


@dataclass(frozen=True)
class Route:
    template: str
    view: object

    def path(self, **values):
        return self.template.format(**values)

    @property
    def model(self):
        if hasattr(self.view, "actions"):
            return self.view.cls.queryset.model
        for model in admin.site._registry:
            if self.template.startswith(f"/admin/{model._meta.label_lower.replace('.', '/')}/"):
                return model

    def to(self, rows):
        """Its address for the row of its model."""
        row = rows[self.model]
        return self.path(pk=row.pk, id=row.pk, object_id=row.pk, name=str(row))

    @property
    def names_a_row(self):
        return "{" in self.template

    @property
    def verbs(self):
        return [verb for verb in self.view.actions if verb != "head"]


def routes(prefix="/", patterns=None):
    for one in get_resolver().url_patterns if patterns is None else patterns:
        text = SLOT.sub(lambda slot: f"{{{slot[1] or slot[2]}}}", str(one.pattern)).strip("^$?")
        if isinstance(one, URLResolver):
            yield from routes(prefix + text, one.url_patterns)
        else:
            yield Route(prefix + text, one.callback)


def api_routes():
    return [route for route in routes() if hasattr(route.view, "actions")]
