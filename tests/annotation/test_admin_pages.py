import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation import screening
from annotation.dashboard import dashboard
from annotation.models import ClipReport, DeviceCheck, Rater, Session
from portal.pages import admin_url
from tests.support.crowd_model import Person, rate_session, true_quality
from tests.support.studies import live_study, rated_study

pytestmark = pytest.mark.django_db
LISTS = [f"/admin/annotation/{name}/" for name in ("session", "rater", "clipreport")]


@pytest.fixture
def client(client, researcher):
    client.force_login(researcher)
    return client


def add_session(study, kind="honest", **options):
    session = rate_session(study, Person(study.design, true_quality(study), kind), **options)
    trial = session.trials.filter(role="test").first()
    ClipReport.objects.create(trial=trial, reason="broken", comment="<i>Black</i>")
    return session


def test_the_dashboard_tells_how_the_study_is_going(client, researcher):
    study = live_study(researcher, votes_per_clip=4)
    session = add_session(study)
    add_session(study, "speeding")
    check = DeviceCheck.objects.create(requirements={}, reason="no_hdr", turned_away=True)
    Session.objects.create(
        study=study, rater=Rater.objects.create(), state="screened_out", stage=2, device_check=check
    )
    board = dashboard(study)
    assert (board.coverage, board.reports, board.complete) == ({1: 16}, 2, False)
    assert list(board.sessions.gate_failures.values()) == [1]
    # Two sessions gave a quarter of the votes, so three times their span is left.
    span = session.ended_at - session.started_at
    assert abs(board.expected_end - session.ended_at - 3 * span) < span / 2
    page = client.get(admin_url(study, "progress")).text
    assert "16 of 64" in page and "Speed" in page and "data-live-url" in page


def test_a_complete_study_says_so_and_shows_its_reliability(client, researcher):
    page = client.get(admin_url(rated_study(researcher))).text
    assert "Every clip has its votes" in page and "Reliability" in page and "simulated" in page


def test_a_session_shows_its_reasons_and_logs_an_override(client, researcher):
    session = add_session(live_study(researcher), "speeding")
    assert "Speed: a typical vote" in client.get(admin_url(session)).text
    given = {"decision": "use", "ruling": "yes", "reason": "<i>An expert</i>"}
    page = client.post(admin_url(session, "override"), given, follow=True).text
    assert "The votes are used" in page and "&lt;i&gt;An expert" in page and "<i>An" not in page


def test_blocking_leaves_out_only_the_work_in_one_s_own_studies(client, researcher, stranger):
    ours = add_session(live_study(researcher))
    theirs = add_session(live_study(stranger), rater=ours.rater)
    assert admin_url(theirs) not in client.get(admin_url(ours.rater)).text
    assert client.get(LISTS[1]).context["cl"].result_list[0].visits == 1
    client.post(admin_url(ours.rater, "block"), {"reason": "A bot", "leave_out": "on"})
    assert list(Session.objects.order_by("pk").values_list("use", "pay")) == [
        (False, True),
        (True, True),
    ]
    assert screening.is_barred(ours.study, ours.rater)
    assert not screening.is_barred(theirs.study, ours.rater)
    client.post(admin_url(ours.rater, "unblock"))
    assert not screening.is_barred(ours.study, ours.rater)


def test_a_reported_clip_can_be_withdrawn(client, researcher):
    session = add_session(live_study(researcher))
    clip = ClipReport.objects.get().trial.stimulus
    page = client.get(f"{LISTS[2]}?trial__session__study={session.study_id}").text
    assert admin_url(clip) in page and "<i>Black" not in page
    client.post(admin_url(clip, "withdraw"))
    assert dashboard(session.study).progress.done == 15


def test_pages_take_no_more_queries_with_more_sessions(client, researcher):
    study, counts = live_study(researcher), []
    for _ in range(2):
        for _ in range(3):
            add_session(study)
        with CaptureQueriesContext(connection) as queries:
            assert all(client.get(url).status_code == 200 for url in [*LISTS, admin_url(study)])
        counts.append(len(queries))
    assert counts[1] <= counts[0]


def test_a_stranger_reaches_nothing(client, researcher, stranger):
    session = add_session(live_study(researcher))
    client.force_login(stranger)
    for url in LISTS:
        page = client.get(url)
        assert page.context["cl"].result_count == 0 and session.study.name not in page.text
    for subject, views in {
        session: ["decisions", "cast_votes", "device_facts", "questionnaire", "override"],
        session.rater: ["record", "block", "unblock"],
        session.study: ["progress"],
    }.items():
        assert {client.post(admin_url(subject, view)).status_code for view in views} == {404}
    assert client.get(admin_url(ClipReport.objects.get())).status_code == 302
