import pytest
from django.contrib import admin
from django.core.management import call_command

from portal.pages import Panel
from tests.api.routes import api_routes

# Admin buttons that are a usual verb in the API, or have another name there.
ELSEWHERE = {
    "collection.create_study": "study.create",
    "rendition.download": "rendition.video",
    "rendition.discard": "rendition.destroy",
    "study.edit_design": "study.partial_update",
    "study.make_release": "release.create",
    "channel.set_terms": "channel.partial_update",
    "release.discard": "release.destroy",
    "release.train": "trainingrun.create",
    "board.ranking": "release.board",
    "trainingrun.train": "trainingrun.create",
    "trainingrun.remove": "trainingrun.destroy",
    "token.revoke": "token.destroy",
}
# A token cannot make another, or revoking a stolen one would not be the end of it.
ADMIN_ALONE = {"token.issue"}


def test_every_button_in_the_admin_has_a_route():
    offered = {
        f"{route.model._meta.model_name}.{action}"
        for route in api_routes()
        for action in route.view.actions.values()
    }
    buttons = {
        f"{model._meta.model_name}.{name}": part
        for model, page in admin.site._registry.items()
        for name, part in getattr(page, "parts", {}).items()
        if not isinstance(part, Panel)
    }
    assert {ELSEWHERE.get(name, name) for name in buttons} - offered == ADMIN_ALONE
    # Only a route of the same name inherits the limit to administrators.
    assert not any(buttons[name].admins_only for name in ELSEWHERE)


def test_the_description_is_valid_openapi(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", file=tmp_path / "api.yml")
    assert "/api/studies/{id}/launch/" in (tmp_path / "api.yml").read_text()


@pytest.mark.browser
def test_the_reference_page_works_with_the_sites_own_scripts_alone(api, live_server, open_page):
    page, asked = open_page(), []
    page.on("request", lambda request: asked.append(request.url))
    policy = page.goto(f"{live_server.url}/api/").headers["content-security-policy"]
    assert "script-src 'self'" in policy.split("; ")
    page.get_by_role("button", name="Authorize").click()
    page.locator(".auth-container input").fill(api.token)
    page.locator(".auth-btn-wrapper .authorize").click()
    page.locator(".auth-btn-wrapper .btn-done").click()
    page.locator("[data-tag=tokens]").click()
    page.locator("[data-path='/api/tokens/']").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    page.locator(".live-responses-table").get_by_text("A test").wait_for()
    assert all(url.startswith((live_server.url, "data:", "blob:")) for url in asked)
