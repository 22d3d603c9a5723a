import csv
import io

import pytest
from django.test import Client

from annotation import screening
from annotation.channels import budget, review, services
from annotation.channels.erasure import erase
from annotation.channels.links import services as links
from annotation.channels.sync import sync
from annotation.models import Rater, Session
from common.refusal import Refusal
from tests.support.channels import TERMS, at_once, begin, fail_checks, small_study

pytestmark = pytest.mark.channels


def launched(owner, sessions=10, **terms):
    channel = services.create_channel(small_study(owner, sessions), "links", **TERMS | terms)
    services.launch(channel, owner, services.confirmation(channel))
    return channel


def rows(write, *arguments):
    write(*arguments, text := io.StringIO())
    return list(csv.DictReader(io.StringIO(text.getvalue())))


def test_each_payment_is_on_exactly_one_list(researcher):
    channel = launched(researcher, screen_out_cents=25, currency="EUR")
    codes = [
        begin(channel.link).finish().state["ending"]["code"],
        fail_checks(begin(channel.link)).state["ending"]["code"],
    ]
    begin(channel.link).post("leave")
    assert links.make_payment_list(channel, researcher) == 1
    with pytest.raises(Refusal, match="Nothing is owed"):
        links.make_payment_list(channel, researcher)
    begin(channel.link).finish()
    assert links.make_payment_list(channel, researcher) == 2
    links.mark_list_paid(channel, 1, researcher)
    first, second = (rows(links.write_payment_list, channel, number) for number in (1, 2))
    assert {row["code"]: row["amount"] for row in first} == {codes[0]: "1.50", codes[1]: "0.25"}
    assert [(row["paid"], row["payee"]) for row in first + second] == [
        ("yes", ""),
        ("yes", ""),
        ("no", ""),
    ]
    assert (budget.spent(channel), budget.committed(channel)) == (175, 325)


def test_codes_are_checked_as_people_paste_them(researcher):
    channel, other = launched(researcher, screen_out_cents=25), launched(researcher)
    ours, theirs = (begin(one.link).finish().session for one in (channel, other))
    screened_out = fail_checks(begin(channel.link))
    [claim] = links.check_codes(channel, screened_out.state["ending"]["code"])
    assert claim.submission == screened_out.session.submission
    checked = links.check_codes(
        channel, f' "{ours.code.lower()}";\r\n\r\n{theirs.code},{ours.code}'
    )
    assert [(row.submission, row.repeated) for row in checked] == [
        (ours.submission, False),
        (None, False),
        (ours.submission, True),
    ]


def test_an_invitation_is_one_rater_on_any_browser(researcher, client):
    channel = launched(researcher, invitations_only=True)
    assert links.invite(channel, ["Ana", "", " ana ", "=1+1"]) == 2
    assert links.invite(channel, ["ANA"]) == 0
    _, invitation = rows(links.write_invitations, channel)
    assert invitation["name"] == "'=1+1"
    for link in (channel.link, channel.link + "?invitation=%00", invitation["link"] + "0"):
        assert client.post(link).status_code == 404
    rater = begin(invitation["link"])
    assert begin(invitation["link"]).path == rater.path
    rater.finish()
    assert rater.path in client.get(invitation["link"]).text
    links.make_payment_list(channel, researcher)
    assert rows(links.write_payment_list, channel, 1)[0]["payee"] == "'=1+1"
    links.erase_invitation(channel, "ANA ", researcher)
    assert rows(links.write_invitations, channel) == [invitation]


def test_someone_who_was_screened_out_can_be_erased(researcher, client):
    channel = launched(researcher)
    rater = fail_checks(begin(channel.link))
    sync(channel)
    erase(rater.session.rater, researcher)
    assert rater.session.device_check.device == {}
    assert client.get(rater.refresh().state["gate"]).status_code == 200


def test_a_panel_s_member_is_sent_back_with_their_id_and_code(researcher):
    template = "https://testserver/back?who={id}&code={code}&as={status}"
    channel = launched(researcher, id_parameter="member", redirect_template=template)
    ending = begin(channel.link + "?member=a%26b{code}").finish().state["ending"]
    query = f"who=a%26b%7Bcode%7D&code={ending['code']}&as=finished"
    assert ending["url"] == f"https://testserver/back?{query}"


def test_a_panel_s_member_is_named_on_the_list_whatever_their_id(researcher):
    channel = launched(researcher, id_parameter="member")
    begin(channel.link + "?member=visitor-7").finish()
    links.make_payment_list(channel, researcher)
    assert rows(links.write_payment_list, channel, 1)[0]["payee"] == "visitor-7"


@pytest.mark.parametrize(
    "terms",
    [
        {"redirect_template": "javascript:alert(1)"},
        {"redirect_template": "https://{id}/"},
        {"redirect_template": "https://testserver/{id.__class__}"},
        {"reward_cents": 1.5},
        {"reward_cents": -1},
        {"screen_out_cents": 151},
        {"minutes": 0},
        {"currency": "euro"},
        {"account": "elsewhere"},
    ],
)
def test_bad_terms_are_refused(researcher, terms):
    with pytest.raises(Refusal):
        launched(researcher, **terms)


@pytest.mark.django_db(transaction=True)
def test_the_cap_holds_when_raters_arrive_at_once(researcher):
    channel = launched(researcher, budget_cents=3 * 150 + 149)
    responses = at_once(10, lambda _: Client().post(channel.link))
    assert sorted(response.status_code for response in responses) == [303] * 3 + [409] * 7
    assert Session.objects.count() == Rater.objects.count() == 3
    admitted = next(one for one in responses if one.status_code == 303)
    Client().post(admitted["Location"] + "leave", {}, "application/json")
    assert Client().post(channel.link).status_code == 303


def test_work_that_is_not_to_be_paid_waits_for_a_person(researcher):
    channel = launched(researcher)
    session = begin(channel.link).finish().session
    sync(channel)
    screening.override(session, "pay", False, "A script.", researcher)
    with pytest.raises(Refusal, match="Nothing is owed"):
        links.make_payment_list(channel, researcher)
    assert budget.committed(channel) == 150
    review.reject(channel.submissions.get(concern="failed_checks"), researcher, "A script.")
    assert budget.committed(channel) == 0


def test_a_paused_channel_lets_only_its_raters_back_in(researcher, client):
    channel = launched(researcher, reward_cents=0, budget_cents=0)
    assert client.get(channel.link).status_code == 200 and not Rater.objects.exists()
    rater = begin(channel.link, client)
    services.pause(channel)
    assert Client().post(channel.link).status_code == 409
    assert begin(channel.link, client).path == rater.path
