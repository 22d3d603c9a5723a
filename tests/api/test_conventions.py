import pytest
from django.contrib.admin.models import LogEntry
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.models import Vote
from ingest.models import Collection, Source
from studies.models import Study
from tests.api.routes import api_routes
from tests.support.api import one_of_everything


def test_pages_give_each_row_once_though_rows_go_meanwhile(api):
    made = [api.post("collections", 201, name=f"c{n}")["id"] for n in range(5)]
    page, seen = api.get("collections", limit=2), []
    api.delete(f"collections/{made[0]}")
    while seen.extend(row["id"] for row in page["results"]) or page["next"]:
        page = api.client.get(page["next"]).json()
    assert seen == made


def test_the_number_of_queries_does_not_grow_with_the_rows(api, owned, researcher):
    lists = [one.template for one in api_routes() if one.view.actions.get("get") == "list"]

    def queries(path):
        with CaptureQueriesContext(connection) as made:
            assert api.client.get(path).json()["results"], path
        return len(made)

    api.get("jobs")
    few = {path: queries(path) for path in lists}
    one_of_everything(researcher, "more")
    assert {path: queries(path) for path in lists} == few
    assert max(few.values()) <= 4


def test_filters_narrow_a_list_and_a_misspelt_one_is_refused(api, owned):
    tests = api.rows("votes", study=owned[Study].pk, role="test", use="True")
    assert len(tests) == Vote.objects.filter(role="test").count() > 0
    assert api.rows("votes", use="false") == []
    assert [row["id"] for row in api.rows("sources", search=owned[Source])] == [owned[Source].pk]
    assert api.rows("sources", finding="uncleared") == []
    assert "Null" in api.get("sources", 400, search="a\0")["error"]
    assert "study" in api.get("votes", 400, stduy=1)["error"]
    for name, value in {"use": "maybe", "study": 10**30, "role": "x", "limit": 1001}.items():
        assert list(api.get("votes", 400, **{name: value})["fields"]) == [name]


def test_a_refusal_is_a_400_with_its_cause_and_changes_nothing(api, owned):
    study = f"studies/{owned[Study].pk}"
    assert "is live" in api.post(f"{study}/launch", 400)["error"]
    assert "clone it" in api.patch(study, 400, name="New", design={"ties": False})["error"]
    assert list(api.patch(study, 400, state="closed")["fields"]) == ["state"]
    assert "draft" in api.delete(study, 400)["error"]
    assert "A study uses" in api.delete(f"collections/{owned[Collection].pk}", 400)["error"]
    assert api.get(study)["name"] == "hush"
    assert not LogEntry.objects.exists()


def test_a_post_without_the_last_slash_is_carried_out(api):
    assert api.client.post("/api/collections", {"name": "A"}, "application/json").status_code == 201


def test_a_list_past_the_limit_is_refused_before_any_row_is_read(api):
    assert "10,000" in api.post("collections", 400, name="A", members=["ada"] * 10_001)["error"]


def test_an_operation_is_logged_in_the_admins_history(api, owned, researcher):
    api.post(f"studies/{owned[Study].pk}/pause")
    assert LogEntry.objects.values_list("user", "change_message").get() == (researcher.pk, "Pause")


@pytest.mark.parametrize(
    "body",
    ["[" * 100_000, '{"name": "\\ud800"}', '{"name": 1e999}', "[]", "null", " " * 3_000_000],
    ids=["deep", "surrogate", "infinite", "list", "null", "large"],
)
def test_a_malformed_body_is_a_400(api, body):
    response = api.client.post("/api/collections/", body, "application/json")
    assert response.status_code == 400
    assert response.json()["error"]
