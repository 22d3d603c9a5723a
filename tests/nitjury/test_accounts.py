import pytest

from common.refusal import Refusal
from nitjury.accounts import issue_password


def logs_in(client, name, password):
    client.logout()
    form = {"username": name, "password": password}
    return client.post("/admin/login/", form).status_code == 302


def test_ten_wrong_passwords_lock_that_name_until_it_is_reset(client, researcher, stranger):
    for _ in range(10):
        assert not logs_in(client, "ada", "wrong")
    assert not logs_in(client, "ada", "ada's password")
    assert logs_in(client, "bo", "bo's password")
    assert logs_in(client, "ada", issue_password("ada", admin=False))


def test_a_researcher_cannot_manage_users(client, researcher):
    client.force_login(researcher)
    assert client.get("/admin/auth/user/").status_code == 403


def test_a_new_password_does_not_promote_an_entrant(db, django_user_model):
    issue_password("cy", entrant=True)
    issue_password("cy")
    assert not django_user_model.objects.get().is_staff


def test_an_administrator_adds_a_researcher(admin_client, django_user_model):
    form = {"username": "cy", "is_active": "on", "is_staff": "on"}
    admin_client.post(
        "/admin/auth/user/add/", form | dict.fromkeys(["password1", "password2"], "long enough 7")
    )
    assert django_user_model.objects.get(username="cy").is_staff


def test_a_name_that_cannot_log_in_is_refused(db):
    with pytest.raises(Refusal, match="valid username"):
        issue_password("two words", admin=False)
