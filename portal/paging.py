from typing import Any

from django.core.paginator import Page, Paginator


class KeysFirstPaginator(Paginator[Any]):
    """Sort the keys alone, or the database would drag every wide, joined row through its sort."""

    def page(self, number: int | str) -> "Page[Any]":
        page = super().page(number)
        rows: Any = self.object_list
        cut: Any = page.object_list
        page.object_list = rows.filter(pk__in=cut.values("pk"))
        return page
