"""Visit one page of each kind, as the researcher who owns the data, and what only admins see."""

import html
import re
from collections import deque
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from django.contrib import admin
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse

from annotation import tokens
from annotation.models import Channel, Session
from benchmarks.scale_cost import counted
from benchmarks.scale_data import RELEASE
from nitjury.api.urls import RESOURCES
from portal.pages import admin_url
from portal.tokens import issue
from studies.models import Study

LINK = re.compile(r'href="([/?][^"#]*)"')


def admin_pages():
    yield reverse("admin:index")
    for model, page in admin.site._registry.items():
        listing = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        yield from (listing, f"{listing}add/")
        if page.search_fields:
            yield f"{listing}?q=10"
        rows = model._default_manager.order_by("pk")
        chosen = {"collection": [rows.last()], "channel": rows}.get(model._meta.model_name)
        for row in chosen or rows[:1]:
            views = ["change", "history", "delete"]
            parts = getattr(page, "parts", {})
            views += [name for name, part in parts.items() if not getattr(part, "on_list", False)]
            yield from (admin_url(row, view) for view in views)


def api_pages():
    yield from ("/api/", "/api/openapi.json")
    for prefix, resource in RESOURCES.items():
        yield (listing := f"/api/{prefix}/")
        if resource.search_fields:
            yield f"{listing}?search=10"
        rows = resource.queryset.model._default_manager.order_by("pk")
        if not (row := rows.last()):
            continue
        for path in resource.filters:
            value = rows.exclude(**{path: None}).values_list(path, flat=True).last()
            yield f"{listing}?{urlencode({path.rpartition('__')[2]: value})}"
        yield (detail := f"{listing}{getattr(row, resource.lookup_field)}/")
        for action in resource.get_extra_actions():
            if "get" in action.mapping:
                yield f"{detail if action.detail else listing}{action.url_path}/"


def public_pages():
    yield from ("/releases/", "/boards/", "/sign-in/", "/check", "/health")
    yield f"/releases/{RELEASE}/clips/?q=720p&order=best&page=2"
    yield f"/rate/{Study.objects.get().public_id}/"
    yield f"/join/{Channel.objects.get(provider='links').public_id}/"
    yield tokens.session_path(Session.objects.last())


def kind_of(address):
    """Pages that differ only in ids or a filter's value are of one kind, except for channels."""
    parts = urlsplit(address)
    path = re.sub(r"(?<!/channel)/(\d+|[^/]{24,})(?=/|$)", "/*", parts.path)
    query = [
        f"o={value}" if key == "o" else key
        for key, value in parse_qsl(parts.query)
        if key != "_changelist_filters"
    ]
    return path + "?" * bool(query) + "&".join(sorted(query))


def visit(client, address):
    with counted() as cost:
        response = client.get(address)
        content = response.getvalue()
    assert response.status_code < 500, address
    is_page = response["Content-Type"].startswith(("text/html", "application/json"))
    cost["download"] = not is_page or "attachment" in response.get("Content-Disposition", "")
    return cost, response.status_code, "" if cost["download"] else content.decode()


def walk():
    clients = []
    for name in ("researcher", "administrator"):
        user = User.objects.get(username=name)
        bearer = {"Authorization": f"Bearer {issue(user, 'Benchmark')[1]}"}
        clients.append(Client(SERVER_NAME="localhost", headers=bearer))
        clients[-1].force_login(user)
    costs, seen, queue = {}, set(), deque([*admin_pages(), *api_pages(), *public_pages()])
    while queue:
        if (kind := kind_of(address := queue.popleft())) in seen:
            continue
        seen.add(kind)
        for client in clients:
            cost, status, text = visit(client, address)
            if status == 200:
                break
        else:
            continue
        # The first visit loads templates and modules.
        is_doubtful = cost["ms"] > 200 or "?" not in kind
        costs[kind] = visit(client, address)[0] if is_doubtful and not cost["download"] else cost
        if "?" not in kind:  # One filter or order at a time, and not every combination.
            links = (urljoin(address, html.unescape(link)) for link in LINK.findall(text))
            queue.extend(link for link in links if not link.startswith("/static/"))
    return costs
