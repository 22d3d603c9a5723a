import re

from django.test import Client

from portal.models import Token
from portal.pages import admin_url
from tests.support.api import Api, stored_data, visitor

RIGHT = {"username": "ada", "password": "ada's password"}
WRONG = {"username": "ada", "password": "guess"}


def status_with(token, path="/api/studies/"):
    return Client().get(path, headers={"Authorization": f"Bearer {token}"}).status_code


def test_a_token_from_the_admin_is_shown_once_and_works_until_revoked(client, researcher):
    client.force_login(researcher)
    page = client.post("/admin/portal/token/issue/", {"name": "Notebook"})
    secret, token = re.search(r"nj_[\w-]+", page.text)[0], Token.objects.get()
    assert "no-store" in page["Cache-Control"]
    assert secret not in client.get(admin_url(token)).text + str(stored_data())
    assert status_with(secret) == 200
    assert Token.objects.get().last_used_on
    client.post(admin_url(token, "revoke"))
    assert status_with(secret) == 401


def test_a_password_gives_a_token_that_its_owner_can_revoke(db):
    user = visitor()
    issued = Api().post("login", 201, username="cy", password="cy's password")
    assert status_with(issued["token"], "/api/tokens/") == 200
    Api(user).delete(f"tokens/{issued['id']}")
    assert status_with(issued["token"], "/api/tokens/") == 401


def test_a_closed_account_loses_its_tokens_and_a_cookie_is_no_token(api, client, researcher):
    client.force_login(researcher)
    assert client.get("/api/studies/").status_code == 401
    researcher.is_active = False
    researcher.save()
    api.get("studies", 401)
    Api().post("login", 400, **RIGHT)


def test_wrong_passwords_at_any_door_lock_every_door(client, researcher, settings):
    for attempt in range(settings.AXES_FAILURE_LIMIT):
        door = ("/api/login/", "/admin/login/", "/sign-in/")[attempt % 3]
        client.post(door, WRONG, **{"content_type": "application/json"} if "api" in door else {})
    assert "too many" in Api().post("login", 429, **RIGHT)["error"]
    assert client.post("/admin/login/", RIGHT).status_code == 429
    assert client.post("/sign-in/", RIGHT).status_code == 429
    assert not Token.objects.exists()


def test_the_right_password_clears_earlier_mistakes(researcher, settings):
    for _ in range(2):
        for _ in range(settings.AXES_FAILURE_LIMIT - 1):
            Api().post("login", 400, **WRONG)
        Api().post("login", 201, **RIGHT)
