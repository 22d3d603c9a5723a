"""A transaction that is rolled back plays the time between a backup and its restore."""

from contextlib import contextmanager

import pytest
from django.db import transaction

from annotation.channels import ledger, restored, review, services
from annotation.channels.links import services as links
from common.refusal import Refusal
from portal.pages import admin_url
from tests.support.channels import REWARD, TERMS, begin, fail_checks, pass_time, small_study

pytestmark = pytest.mark.channels


@contextmanager
def lost_in_a_restore():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    restored.hold_for_review()


def test_prolific_pays_nothing_again(prolific, researcher, admin_client):
    site = prolific.launch(small_study(researcher, 3), screen_out_cents=20).site
    paid, screened, waiting = prolific.work(), prolific.start(), prolific.start()
    fail_checks(screened.rater)
    waiting.rater.finish()
    site.give_up(screened.remote_id)
    review.bonus(paid.submission, researcher, 50, "Thank you.", "token")
    with lost_in_a_restore():
        prolific.sync().site.land_late_calls()
    prolific.hand_in(waiting)
    prolific.sync().site.land_late_calls()
    assert len(site.paid) == 3 and prolific.channel.state == "paused"

    with pytest.raises(Refusal, match="administrator"):
        restored.lift_hold(prolific.channel, researcher)
    assert "on hold" in admin_client.get(admin_url(prolific.channel)).text
    admin_client.post(admin_url(prolific.channel, "lift_hold"))
    pass_time(hours=2)
    prolific.sync().sync().site.land_late_calls()
    assert site.paid[3:] == [(waiting.worker, "reward", REWARD)]
    held = prolific.channel.entries.filter(state="held")
    assert sorted(entry.kind for entry in held) == ["bonus", "screen_out"]


def test_a_payment_by_link_is_not_listed_again_without_a_person(researcher, admin_user):
    channel = services.create_channel(small_study(researcher), "links", **TERMS)
    services.launch(channel, researcher, services.confirmation(channel))
    begin(channel.link).finish()
    with lost_in_a_restore():
        links.make_payment_list(channel, researcher)
    with pytest.raises(Refusal, match="on hold"):
        links.make_payment_list(channel, researcher)
    restored.lift_hold(channel, admin_user)
    with pytest.raises(Refusal, match="Nothing is owed"):
        links.make_payment_list(channel, researcher)
    ledger.resolve(channel.entries.get(), "done", admin_user, "It is on the bank statement.")
    assert channel.submissions.get().status == "approved"
