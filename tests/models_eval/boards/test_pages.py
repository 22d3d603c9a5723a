import re

import pytest

from models_eval.models import Board, Entry
from models_eval.services import boards
from portal.pages import admin_url
from tests.support.boards import as_csv, as_upload, predictions_for
from tests.support.releases import make_release

pytestmark = pytest.mark.django_db


def names_on(client, address):
    return re.findall(r'<a href="\d+/">(.*?)</a>', client.get(address).text)


def test_a_first_visit_shows_the_baseline_the_ceiling_and_the_labels_origin(release, client):
    page = client.get("/boards/sample/").text
    assert all(part in page for part in ("Rung only", "Noise ceiling", "Simulated labels"))
    assert "Simulated" in client.get("/boards/").text


def test_the_scheduler_opens_boards_of_published_releases(release, researcher, run_jobs):
    make_release(researcher, "private")
    boards.tasks.open_boards.enqueue(label="Open boards")
    run_jobs()
    assert [str(board) for board in Board.objects.all()] == ["sample"]


def test_each_column_sorts_both_ways(release, researcher, client):
    for name, noise in [("best", 1), ("Awful", 90)]:
        boards.post_predictions(release, name, predictions_for(release, noise), researcher)
    best_first = ["best", "Rung only", "Awful"]
    for key in ("rank", "srcc", "krcc", "plcc", "rmse"):
        assert names_on(client, f"/boards/sample/?sort={key}") == best_first
        assert names_on(client, f"/boards/sample/?sort=-{key}") == best_first[::-1]
    assert names_on(client, "/boards/sample/?sort=name") == ["Awful", "best", "Rung only"]
    assert names_on(client, "/boards/sample/?sort=draws") == best_first


def test_a_board_takes_the_same_queries_however_long(release, client, django_assert_num_queries):
    for number in range(4):
        boards.post_predictions(release, f"m{number}", predictions_for(release), release.owner)
    with django_assert_num_queries(4):
        client.get("/boards/sample/")


def test_a_private_board_is_for_its_researchers_alone(researcher, stranger, entrant, client):
    board = boards.board_of(make_release(researcher))
    pages = ["", "template.csv", f"{board.entries.get().pk}/", "submit/"]

    def statuses():
        return [client.get(f"/boards/sample/{page}").status_code for page in pages]

    assert statuses() == [404, 404, 404, 302]
    for user, status in [(entrant, 404), (stranger, 404), (researcher, 200)]:
        client.force_login(user)
        assert statuses() == [status] * 4
        assert "sample" not in client.get("/boards/").text
        assert (client.get(admin_url(board)).status_code == 200) == (user == researcher)


def test_an_entry_is_not_reached_through_another_board(release, researcher, client):
    hidden = boards.board_of(make_release(researcher, "private")).entries.get()
    assert client.get(f"/boards/sample/{hidden.pk}/").status_code == 404


def test_only_its_sender_or_the_owner_withdraws_an_entry(release, entrant, stranger, client):
    for user, gone in [(None, False), (stranger, False), (entrant, True), (release.owner, True)]:
        entry = boards.submit(release, as_upload(predictions_for(release)), entrant, "mine")
        if user:
            client.force_login(user)
        client.post(f"{entry.get_absolute_url()}withdraw/")
        assert (client.get(entry.get_absolute_url()).status_code == 404) == gone
    baseline = Entry.objects.get(kind="baseline")
    assert client.post(f"{baseline.get_absolute_url()}withdraw/").status_code == 404


def test_names_stay_text(release, entrant, client):
    client.force_login(entrant)
    sent = {"name": "<b>m</b>", "description": "<b>d</b>"}
    reply = client.post(
        "/boards/sample/submit/", sent | {"file": as_upload(predictions_for(release))}, follow=True
    )
    for page in (reply, client.get(Entry.objects.get(user=entrant).get_absolute_url())):
        assert "&lt;b&gt;m" in page.text and "<b>" not in page.text


def test_the_form_names_what_is_wrong_with_a_file(release, entrant, client):
    client.force_login(entrant)
    predictions = predictions_for(release)
    first = next(iter(predictions))
    file = as_upload(predictions | {first: "nan"})
    reply = client.post("/boards/sample/submit/", {"name": "m", "file": file})
    assert f"No finite number for 1 clip: “{first}”" in reply.text


def test_the_owner_adds_papers_figures_which_stand_apart(release, client):
    client.force_login(release.owner)
    address = client.get(admin_url(release, "leaderboard")).url
    row = {"name": "PaperNet", "citation": "A paper, table 2", "srcc": 0.99}
    sent = {"daily_limit": 0, "reported-TOTAL_FORMS": 1, "reported-INITIAL_FORMS": 0}
    client.post(address, sent | {f"reported-0-{key}": value for key, value in row.items()})
    measured, reported = client.get("/boards/sample/").text.split("Reported by papers")
    assert "PaperNet" in reported and "PaperNet" not in measured
    assert "closed to submissions" in client.get("/boards/sample/submit/").text


def test_signing_in_is_throttled_and_stays_on_this_site(entrant, client):
    right = {"username": "cy", "password": "cy's password", "next": "https://example.com/"}
    assert client.post("/sign-in/", right).url == "/boards/"
    assert client.get("/admin/").status_code == 302
    client.post("/sign-out/")
    for _ in range(10):
        client.post("/sign-in/", right | {"password": "wrong"})
    assert client.post("/sign-in/", right).status_code == 429


@pytest.mark.browser
@pytest.mark.django_db(transaction=True)
def test_a_visitor_signs_in_submits_and_is_ranked(
    release, entrant, live_server, open_page, tmp_path
):
    (file := tmp_path / "mine.csv").write_text(as_csv(predictions_for(release)))
    page = open_page()
    page.goto(f"{live_server.url}/boards/")
    page.get_by_role("link", name="sample").click()
    page.get_by_role("link", name="Submit predictions").click()
    page.get_by_label("Username").fill("cy")
    page.get_by_label("Password").fill("cy's password")
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Model name").fill("SharpNet")
    page.locator("[type=file]").set_input_files(file)
    with page.expect_navigation():
        page.get_by_role("button", name="Submit").click()
    assert page.get_by_role("status").inner_text() == "“SharpNet” has rank 1."
    rows = [row.split()[:2] for row in page.locator("#entries tr").all_inner_texts()]
    assert rows == [["1", "SharpNet"], ["2", "Rung"]]
    page.get_by_role("link", name="SharpNet").click()
    page.get_by_role("img", name="labels against predictions").wait_for()
