import pytest
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotation.channels import services
from annotation.models import Channel, LedgerEntry, Submission
from portal.pages import admin_url
from tests.support.channels import LONG_REASON, begin, small_study
from tests.support.prolific import TOKEN

pytestmark = pytest.mark.channels


def send(client, subject, operation, **changes):
    """Submit an operation's form as it was shown, with these changes."""
    form = client.get(admin_url(subject, operation)).context["form"]
    shown = {field.name: field.value() for field in form if field.value() is not None}
    return client.post(admin_url(subject, operation), shown | changes, follow=True)


def list_url(model):
    return reverse(f"admin:annotation_{model._meta.model_name}_changelist")


def test_from_a_study_to_a_paid_rater(prolific, researcher, client, admin_client):
    study = small_study(researcher, 22)
    client.force_login(researcher)
    form = client.get(admin_url(study, "recruit")).text
    assert "MTurk closed on 2026-09-30" in form and "against its live service" in form
    send(client, study, "recruit", provider="prolific")
    prolific.channel = channel = Channel.objects.get()
    terms = {"minutes": 10, "reward_cents": "1.5", "screen_out_cents": ".15", "budget_cents": "60"}
    assert "Asking the provider" in send(client, channel, "set_terms", **terms).text
    assert not prolific.site.calls, "The admin's requests call no provider."

    prolific.run_jobs()
    page = client.get(admin_url(channel, "launch")).text
    assert "55.50 GBP" in page and "9.00 GBP" in page  # 25 x 2.01 + 25 x 0.21, and the hourly rate
    assert "Ask an administrator" in send(client, channel, "launch", agreed="on").text
    assert "required" in send(admin_client, channel, "launch").text
    assert "is launched" in send(admin_client, channel, "launch", agreed="on").text

    prolific.run_jobs()
    cheat, other = prolific.cheat(), prolific.cheat()
    prolific.site.auto_approve(other.remote_id)
    page = prolific.sync() and client.get(admin_url(channel)).text
    assert "1 submission waits" in page and "1 ledger entry is held" in page
    assert "Account balance" not in page and TOKEN not in page
    assert client.get(list_url(Channel) + "?balance_cents__gt=5").status_code == 400
    assert "Account balance" in admin_client.get(admin_url(channel)).text
    assert "Approved at the provider" in client.get(list_url(LedgerEntry) + "?attention=open").text
    assert "without a finished" in client.get(list_url(Submission) + "?review=open").text

    send(client, cheat.submission, "reject", message=LONG_REASON)
    send(client, other.submission, "bonus", cents="0.30", message="Thank you.")
    prolific.run_jobs()
    prolific.site.land_late_calls()
    assert prolific.site.status(cheat.remote_id) == "rejected"
    assert prolific.site.paid[-1] == (other.worker, "bonus", 30)
    assert "is erased" in send(client, cheat.submission, "erase_worker").text


def test_a_link_channel_from_invitations_to_a_paid_list(researcher, client):
    client.force_login(researcher)
    send(client, small_study(researcher), "recruit", provider="links")
    channel = Channel.objects.get()
    send(client, channel, "set_terms", reward_cents="5", budget_cents="50", invitations_only="on")
    send(client, channel, "launch", agreed="on")
    send(client, channel, "invite", names="Ana\r\n")
    link = client.get(admin_url(channel, "invitations")).text.split(",")[-1].strip()
    session = begin(link).finish().session
    page = send(client, channel, "check_codes", codes=f"{session.code} <b>").text
    assert "Reward: owed" in page and "&lt;B&gt;" in page
    send(client, channel, "make_payment_list")
    send(client, channel, "mark_paid", number=1)
    listed = client.get(admin_url(channel, "payment_list") + "?number=1").text
    assert f"Ana,{session.code},Reward,5.00,USD,yes" in listed
    assert "is erased" in send(client, session.rater, "erase_rater").text
    assert "Ana" not in client.get(admin_url(channel, "payment_list") + "?number=1").text


def test_a_draft_can_be_deleted_and_a_launched_channel_cannot(mturk, researcher, admin_client):
    launched = mturk.launch(small_study(researcher)).channel
    draft = services.create_channel(launched.study, "links")
    for channel in (launched, draft):
        admin_client.post(admin_url(channel, "delete"), {"post": "yes"})
    assert Channel.objects.get() == launched


def test_a_stranger_reaches_nothing(mturk, researcher, stranger, client):
    visit = mturk.launch(small_study(researcher)).work()
    client.force_login(stranger)
    for row in (mturk.sync().channel, visit.submission, mturk.entries("approve").get()):
        assert not client.get(list_url(type(row))).context["cl"].result_list
        assert client.get(admin_url(row)).status_code == 302
        for name in admin.site.get_model_admin(type(row)).parts:
            assert client.post(admin_url(row, name)).status_code in (403, 404), name
    assert client.post(admin_url(mturk.study, "recruit")).status_code == 404
    assert client.post(admin_url(visit.rater.session.rater, "erase_rater")).status_code == 404


def test_pages_take_a_constant_number_of_queries(prolific, researcher, admin_client):
    def count():
        prolific.site.auto_approve(prolific.cheat().remote_id)
        entry = prolific.sync().entries("approve").first()
        urls = [*map(list_url, (Channel, Submission, LedgerEntry))]
        urls += map(admin_url, (prolific.channel, entry, entry.submission))
        with CaptureQueriesContext(connection) as queries:
            assert {admin_client.get(url).status_code for url in urls} == {200}
        return len(queries)

    prolific.launch(small_study(researcher, 9))
    count()  # The first visit also fills caches.
    assert count() == count()
