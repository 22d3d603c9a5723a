"""The admin's sidebar, from each page's `menu`."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.text import capfirst

GROUPS = ("Clips", "Rating", "Results", "System")


def navigation(request: HttpRequest) -> list[dict[str, Any]]:
    registered: list[Any] = list(admin.site._registry.values())
    pages = [p for p in registered if getattr(p, "menu", None) and p.has_view_permission(request)]
    groups = {
        group: [
            {
                "title": capfirst(page.opts.verbose_name_plural),
                "icon": page.menu.icon,
                "link": reverse(f"admin:{page.opts.app_label}_{page.opts.model_name}_changelist"),
            }
            for page in sorted(pages, key=lambda page: page.menu.order)
            if page.menu.group == group
        ]
        for group in GROUPS
    }
    return [{"title": group, "items": items} for group, items in groups.items() if items]
