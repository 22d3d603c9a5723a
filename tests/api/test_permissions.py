"""Walks the URL configuration, so that a new view is tested without being named here.

The researcher's rows all hold the word "hush", and the stranger has a full set of their own.
"""

import re
from copy import deepcopy

import pytest
from django import forms
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.test import Client
from rest_framework import serializers

from aggregation.models import Release
from models_eval.models import Entry
from portal.access import visible
from portal.pages import Operation
from studies.models import Study
from tests.api.routes import api_routes, routes
from tests.support.api import Api, one_of_everything, stored_data, visitor

# Raters come without accounts. An address that cannot be guessed lets them in, and their own
# apps test that.
OPEN_BY_DESIGN = ("/rate/", "/s/", "/gate/", "/clips/", "/check", "/join/", "/hooks/")
OPEN_PAGES = {
    *("/", "/releases/", "/boards/", "/sign-in/", "/sign-out/", "/health", "/metrics"),
    *("/api/", "/api/openapi.json", "/api/login/", "/admin/login/", "/admin/logout/"),
}
SITE_WIDE = {
    *("/admin/", "/admin/search/", "/admin/autocomplete/", "/admin/jsi18n/", "/admin/{app_label}/"),
    *("/admin/password_change/", "/admin/password_change/done/", "/admin/{url}"),
    *("/admin/r/{content_type_id}/{object_id}/", "/admin/r/"),
}


@pytest.fixture
def theirs(stranger):
    return one_of_everything(stranger, "mine")


def signed_in(user):
    client = Client()
    if user:
        client.force_login(user)
    return client


def model_pages():
    return [route for route in routes() if route.template.startswith("/admin/") and route.model]


def release_pages():
    prefixes = ("/releases/{name}", "/boards/{name}")
    return [route for route in routes() if route.template.startswith(prefixes)]


def tells_nothing(response):
    sent = response.getvalue() + response.serialize_headers()
    return b"hush" not in re.sub(rb"[A-Za-z0-9]{64}", b"", sent)  # A CSRF token may spell anything.


def test_every_address_is_walked_or_is_open_by_design():
    walked = {route.template for route in [*model_pages(), *api_routes(), *release_pages()]}
    others = {route.template for route in routes()} - walked - SITE_WIDE - OPEN_PAGES
    assert [one for one in others if not one.startswith(OPEN_BY_DESIGN)] == []


def test_the_admin_sends_all_but_researchers_to_the_login(owned):
    clients = signed_in(None), signed_in(visitor())
    slots = {"app_label": "studies", "url": "x", "content_type_id": 1, "object_id": 1}
    paths = [route.to(owned) for route in model_pages()]
    paths += [one.format(**slots) for one in SITE_WIDE if not one.startswith("/admin/r/")]
    before = stored_data()
    for client in clients:
        for path in paths:
            for response in (client.get(path), client.post(path)):
                assert response["Location"].startswith("/admin/login/"), path
    assert stored_data() == before


def test_a_stranger_reaches_no_row_in_the_admin(owned, theirs, stranger):
    client, before = signed_in(stranger), stored_data()
    for route in model_pages():
        if not route.names_a_row or route.template.endswith("/{object_id}/"):
            continue  # The bare address only redirects to "change".
        for response in (client.get(route.to(owned)), client.post(route.to(owned), {"post": 1})):
            is_gone = response.get("Location") == "/admin/"
            assert is_gone or response.status_code in (403, 404), route.template
            assert tells_nothing(response)
    for model, page in admin.site._registry.items():
        for action in ["delete_selected", *(page.actions or ())]:
            chosen = {"action": action, "_selected_action": owned[model].pk, "post": "yes"}
            path = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
            assert tells_nothing(client.post(path, chosen | {"consent": "yes"}))
    assert stored_data() == before


def test_a_strangers_own_admin_pages_show_nothing_of_others(owned, theirs, stranger):
    client, opened = signed_in(stranger), set()
    for route in model_pages():
        response = client.get(route.to(theirs))
        assert tells_nothing(response), route.template
        if route.names_a_row and b"mine" in response.getvalue():
            opened.add(route.model)
    # So it was ownership, and not a wrong address, that kept them from the researcher's rows.
    assert opened == set(admin.site._registry) - {User}
    for path in ("/admin/", "/admin/studies/", "/admin/search/?s=hus&extended=1"):
        assert tells_nothing(client.get(path))


@pytest.mark.parametrize(
    "probe",
    [
        "channel/?balance_cents__gt=5",
        "channel/?account__startswith=a",
        "channel/?remote__has_key=a",
        "rater/?blocks__isnull=False",
        "rater/?sessions__gt=5",
    ],
)
def test_a_lists_address_cannot_ask_about_what_the_page_keeps_back(probe, stranger):
    assert signed_in(stranger).get(f"/admin/annotation/{probe}").status_code == 400


@pytest.mark.filterwarnings("ignore:Pagination may yield")
def test_autocomplete_offers_nothing_of_others(owned, theirs, stranger):
    client, offered = signed_in(stranger), b""
    for model in apps.get_models():
        for field in filter(lambda field: field.is_relation, model._meta.get_fields()):
            names = {"app_label": model._meta.app_label, "model_name": model._meta.model_name}
            page = admin.site._registry.get(field.related_model)
            if field.concrete and page and page.search_fields:
                response = client.get("/admin/autocomplete/", names | {"field_name": field.name})
                offered += response.content
    assert b"mine" in offered
    assert b"hush" not in offered
    assert b'"ada"' not in offered


def test_the_shortcut_to_a_public_page_does_not_name_a_private_release(owned, stranger):
    kind = ContentType.objects.get_for_model(Release).pk
    assert tells_nothing(signed_in(stranger).get(f"/admin/r/{kind}/{owned[Release].pk}/"))


def test_no_form_accepts_another_researchers_row(owned, theirs, stranger, rf):
    request, choices = rf.get("/"), []
    request.user = stranger
    Study.objects.filter(pk=owned[Study].pk).update(state="closed")
    theirs[Release].studies.add(theirs[Study])
    for model, page in admin.site._registry.items():
        made = [page.get_form(request)()] if page.has_add_permission(request) else []
        if page.has_change_permission(request):
            made.append(page.get_form(request, theirs[model])())
        for part in getattr(page, "parts", {}).values():
            if isinstance(part, Operation) and part.form:
                subject = None if part.on_list else theirs[model]
                made.append(part.form(request=request, subject=subject))
        fields = [field for form in made for field in form.fields.values()]
        choices += [one.queryset for one in fields if isinstance(one, forms.ModelChoiceField)]
        assert "hush" not in str([list(getattr(field, "choices", ())) for field in fields])
    for route in api_routes():
        for action in route.view.actions.values():
            form = serializers.Serializer(context={"request": request})
            form.fields.update(deepcopy(getattr(getattr(route.view.cls, action), "takes", {})))
            fields = [getattr(one, "child_relation", one) for one in form.fields.values()]
            choices += [one.get_queryset() for one in fields if hasattr(one, "get_queryset")]
    assert len(choices) > 20
    for rows in choices:
        if rows.model is not User:
            assert set(rows) == set(visible(rows.all(), stranger)), rows.model


@pytest.mark.parametrize("who", ["anonymous", "visitor", "stranger"])
def test_no_api_route_or_public_page_gives_or_changes_private_work(who, owned, theirs, stranger):
    user = {"anonymous": lambda: None, "visitor": visitor, "stranger": lambda: stranger}[who]()
    api, browser = Api(user), signed_in(user)
    api.get("public/releases")  # The first use is written on the token.
    before = stored_data()
    for route in api_routes():
        is_public = route.template.startswith("/api/public/")
        for verb in route.verbs:
            response = api.client.generic(verb.upper(), route.to(owned), "{}", "application/json")
            if who == "anonymous" and not (is_public and verb == "get"):
                expected = [401]
            elif who == "visitor" and not (is_public or "/tokens/" in route.template):
                expected = [403]
            elif route.names_a_row:
                expected = [403, 404] if b"administrator" in response.content else [404]
            else:
                expected = [200] if verb == "get" else [400]
            assert response.status_code in expected, (verb, route.template)
            assert tells_nothing(response), route.template
    for route in release_pages():
        path = route.path(name="hush", entry_id=owned[Entry].pk, file="stimuli.csv")
        for response in (browser.get(path), browser.post(path)):
            to_sign_in = response.get("Location", "").startswith("/sign-in/")
            assert to_sign_in or response.status_code in (404, 405), path
    for path in OPEN_PAGES - {"/api/openapi.json"}:
        assert tells_nothing(browser.get(path)), path
    assert stored_data() == before


def test_lists_and_their_filters_hold_only_ones_own_rows(owned, theirs, stranger):
    api = Api(stranger)
    for route in api_routes():
        if route.view.actions.get("get") == "retrieve":
            assert api.client.get(route.to(theirs)).status_code == 200, route.template
        if route.view.actions.get("get") != "list":
            continue
        path = route.template.removeprefix("/api/").rstrip("/")
        listed = [row["id"] for row in api.rows(path, limit=1000)]
        assert theirs[route.model].pk in listed, path
        assert owned[route.model].pk not in listed, path
        for steps in route.view.cls.filters:
            field = admin.utils.get_fields_from_path(route.model, steps)[-1]
            if field.is_relation:
                assert api.rows(path, **{field.name: owned[field.related_model].pk}) == []


def test_what_is_for_administrators_is_refused_to_the_owner(owned, api, researcher):
    browser, found = signed_in(researcher), []
    for model, page in admin.site._registry.items():
        for name, part in getattr(page, "parts", {}).items():
            if part.admins_only:
                ends = (f"/{name}/", f"/{name.replace('_', '-')}/")
                twins = [r for r in routes() if r.model is model and r.template.endswith(ends)]
                found += twins
                for route in twins:
                    client = browser if route.template.startswith("/admin/") else api.client
                    assert client.post(route.to(owned)).status_code == 403, route.template
    assert len(found) >= 6


def test_a_member_works_on_what_they_were_given_until_it_is_taken_back(owned, api, stranger):
    study, member = owned[Study].pk, Api(stranger)
    api.patch(f"studies/{study}", members=["bo"])
    assert member.post(f"studies/{study}/pause")["state"] == "paused"
    assert member.rows("votes", study=study)
    assert member.rows("collections") == []
    api.patch(f"studies/{study}", members=[])
    member.get(f"studies/{study}", 404)
    assert member.rows("votes") == member.rows("raters") == member.rows("blocks") == []
