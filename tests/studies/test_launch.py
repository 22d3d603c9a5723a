"""A launch takes many transactions, and anything can happen between two of them."""

from contextlib import contextmanager
from itertools import count

import pytest
from django.db import connection

from common.refusal import Refusal
from portal.pages import admin_url
from studies import plan, services
from studies.models import Item, Stimulus, Study
from studies.plan import making
from tests.support.channels import at_once
from tests.support.studies import draft_study, live_study, make_collection
from transcode.models import Rendition

pytestmark = pytest.mark.django_db
# Sixteen stimuli, then sixteen items, take four steps each.
STEPS = range(1, 9)


class Killed(BaseException):
    pass


def kill():
    raise Killed


@pytest.fixture
def after_step(monkeypatch):
    """`after_step(n, event)` lets something happen once the launch has committed n steps."""
    monkeypatch.setattr(making, "ROWS_PER_TRANSACTION", 5)
    insert, done, events = making.insert_in_steps, count(1), {}

    def watched(writing, rows, at_once):
        @contextmanager
        def step():
            with writing():
                yield
            events.pop(next(done), lambda: None)()

        insert(step, rows, at_once)

    monkeypatch.setattr(making, "insert_in_steps", watched)
    return events.__setitem__


def plan_of(study):
    columns = ("stimulus__name", "wanted", "need", "shuffle")
    return study.stimuli.count(), list(study.items.order_by("pk").values_list(*columns))


def as_stored(study):
    return Study.objects.get(pk=study.pk)


@pytest.mark.parametrize("step", STEPS)
def test_a_killed_launch_leaves_a_draft_that_launches_whole(researcher, after_step, step):
    study = draft_study(researcher)
    after_step(step, kill)
    with pytest.raises(Killed):
        services.launch(study)
    study = as_stored(study)
    with pytest.raises(plan.NoWork):
        plan.reserve(study, 1, 1)
    with pytest.raises(Refusal, match="not finished"):
        services.withdraw(study.stimuli.first())
    assert sum(trial.role == "test" for trial in plan.preview(study)) == 16
    services.change_design(study, votes_per_clip=2)
    services.launch(study)
    assert plan_of(study) == plan_of(live_study(researcher, votes_per_clip=2))


def test_a_draft_can_be_deleted_after_a_killed_launch(researcher, after_step, client):
    study = draft_study(researcher)
    after_step(6, kill)
    with pytest.raises(Killed):
        services.launch(study)
    client.force_login(researcher)
    assert "Frozen" not in client.get(admin_url(study)).text
    client.post(admin_url(study, "delete"), {"post": "yes"})
    assert not Study.objects.exists() and not Stimulus.objects.exists()


@pytest.mark.parametrize("step", STEPS)
def test_a_second_launch_takes_over(researcher, after_step, step):
    study = draft_study(researcher)
    after_step(step, lambda: services.launch(as_stored(study)))
    with pytest.raises(Refusal, match="launched again"):
        services.launch(study)
    assert as_stored(study).state == "live"
    assert plan_of(study) == plan_of(live_study(researcher))


@pytest.mark.parametrize(
    "change",
    [
        lambda study: services.change_design(study, votes_per_clip=2),
        lambda study: services.set_golden_clips(study, {"source00/reference": 90}),
        lambda study: services.change_collection(study, make_collection(study.owner), study.owner),
    ],
    ids=["design", "golden clips", "collection"],
)
def test_a_change_during_the_launch_undoes_it(researcher, after_step, change):
    study = draft_study(researcher)
    after_step(6, lambda: change(as_stored(study)))
    with pytest.raises(Refusal, match="changed during its launch"):
        services.launch(study)
    assert (as_stored(study).state, as_stored(study).launched_at) == ("draft", None)
    assert not Stimulus.objects.exists() and not Item.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_clip_deleted_during_the_launch_undoes_it(researcher, after_step):
    study = draft_study(researcher)

    def delete_a_clip():
        assert not connection.in_atomic_block, "Other writers get their turn between steps."
        Rendition.objects.latest("pk").delete()

    after_step(1, delete_a_clip)
    with pytest.raises(Refusal, match="deleted during the launch"):
        services.launch(study)
    assert not Stimulus.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_of_launches_at_once_exactly_one_makes_the_plan(researcher, after_step):
    study = draft_study(researcher)
    outcomes = at_once(4, lambda _: services.launch(as_stored(study)))
    assert outcomes.count(None) == 1
    assert plan_of(study) == plan_of(live_study(researcher))
