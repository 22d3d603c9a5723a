import threading
import time
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from common.jobs import control, kinds, messages, sweeper
from common.jobs.run import Run, Superseded
from common.jobs.runner import claim, run_job
from common.models import Job
from common.refusal import Refusal

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def declare():
    before = dict(kinds.KINDS)
    kinds.KINDS.clear()
    yield lambda work, **options: kinds.job("test.work", **options)(work)
    kinds.KINDS.clear()
    kinds.KINDS.update(before)


@pytest.fixture
def sent(monkeypatch):
    ids = []
    monkeypatch.setattr(
        messages.current_app, "send_task", lambda name, args, **options: ids.extend(args)
    )
    return ids


def fresh(job):
    return Job.objects.get(pk=job.pk)


def let_time_pass():
    past = timezone.now() - timedelta(hours=1)
    Job.objects.update(not_before=past, lease_expires=past, created_at=past)
    Job.objects.exclude(published_at=None).update(published_at=past)


def test_a_job_is_published_on_commit_and_never_after_a_rollback(declare, sent):
    kind = declare(lambda run: None)
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        kind.enqueue(label="undone")
        raise ZeroDivisionError
    with transaction.atomic():
        job = kind.enqueue(label="kept")
        assert sent == []
    assert sent == [job.pk] == [row.pk for row in Job.objects.all()]


def test_a_message_delivered_to_eight_workers_runs_once(declare):
    calls = []
    job = declare(lambda run, word: calls.append(word) or {"said": word}).enqueue(
        label="x", word="hello"
    )
    workers = [
        threading.Thread(target=lambda: (run_job(job.pk), connection.close())) for _ in range(8)
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert calls == ["hello"]
    assert (fresh(job).state, fresh(job).result) == ("succeeded", {"said": "hello"})


def test_a_key_joins_unfinished_jobs_only(declare):
    kind = declare(lambda run: None)
    first = kind.enqueue(label="x", key="k")
    assert kind.enqueue(label="x", key="k") == first
    run_job(first.pk)
    assert kind.enqueue(label="x", key="k") != first


def test_a_refusal_fails_at_once_with_its_own_words(declare):
    def work(run):
        raise Refusal("The folder is empty.")

    job = declare(work).enqueue(label="x")
    run_job(job.pk)
    assert (fresh(job).state, fresh(job).error) == ("failed", "The folder is empty.")


def test_an_error_is_retried_after_a_pause_until_the_attempts_run_out(declare):
    job = declare(lambda run: 1 / 0, attempts=2).enqueue(label="x")
    run_job(job.pk)
    run_job(job.pk)
    assert (fresh(job).state, fresh(job).attempt) == ("queued", 1)
    let_time_pass()
    run_job(job.pk)
    assert (fresh(job).state, fresh(job).attempt) == ("failed", 2)
    assert "ZeroDivisionError" in fresh(job).error
    control.retry(job)
    assert (fresh(job).state, fresh(job).attempts_left) == ("queued", 2)


def test_a_silent_worker_loses_its_job_and_can_write_no_more(declare, sent):
    job = declare(lambda run: "second").enqueue(label="x")
    first = Run(claim(job.pk))
    let_time_pass()
    sweeper.sweep()
    assert sent == [job.pk, job.pk]
    claim(job.pk)
    with pytest.raises(Superseded), first.writing():
        pytest.fail("A superseded attempt entered its transaction.")


def test_a_long_job_keeps_its_lease(declare, settings):
    settings.JOB_LEASE_SECONDS = 0.4

    def work(run):
        first_lease = run.job.lease_expires
        while fresh(run.job).lease_expires == first_lease:
            time.sleep(0.02)

    job = declare(work).enqueue(label="x")
    run_job(job.pk)
    assert fresh(job).state == "succeeded"


def test_a_cancelled_job_stops_at_its_next_report(declare):
    steps = []

    def work(run):
        control.cancel(run.job)
        run.progress(0.5)
        steps.append("went on")

    job = declare(work).enqueue(label="x")
    run_job(job.pk)
    assert (fresh(job).state, steps) == ("cancelled", [])


def test_lost_messages_are_sent_again_for_the_head_of_the_queue_only(declare, sent):
    kind = declare(lambda run: None)
    ids = [kind.enqueue(label="x").pk for _ in range(sweeper.HEAD_OF_QUEUE + 5)]
    sent.clear()
    sweeper.sweep()
    assert sent == []
    let_time_pass()
    sweeper.sweep()
    sweeper.sweep()
    assert sent == ids[: sweeper.HEAD_OF_QUEUE]


def test_a_batch_waits_once_for_a_broker_that_is_down_and_is_sent_later(declare, sent, monkeypatch):
    tries = []

    def refuse(*args, **options):
        tries.append(args)
        raise ConnectionRefusedError

    kind = declare(lambda run: None)
    monkeypatch.setattr(messages, "_paused_until", 0)
    monkeypatch.setattr(messages, "PAUSE_SECONDS", 3600)
    with monkeypatch.context() as outage:
        outage.setattr(messages.current_app, "send_task", refuse)
        jobs = [kind.enqueue(label="x") for _ in range(5)]
    assert len(tries) == 1
    assert {(fresh(job).state, fresh(job).published_at) for job in jobs} == {("queued", None)}
    sweeper.sweep()
    assert sent == [job.pk for job in jobs]


def test_a_periodic_job_runs_once_an_interval_and_leaves_one_row(declare):
    declare(lambda run: None, every=timedelta(minutes=5))
    sweeper.queue_periodic_jobs()
    first = Job.objects.get()
    run_job(first.pk)
    sweeper.queue_periodic_jobs()
    assert Job.objects.get().state == "succeeded"
    let_time_pass()
    sweeper.queue_periodic_jobs()
    assert Job.objects.get().state == "queued"


def test_a_restart_does_not_use_up_an_attempt(declare):
    job = declare(lambda run: None, attempts=1).enqueue(label="x")
    claim(job.pk)
    control.requeue_running()
    run_job(job.pk)
    assert fresh(job).state == "succeeded"


def test_the_admin_shows_the_error_and_retries_and_cancels(declare, client, researcher, stranger):
    job = declare(lambda run: int("<b>"), attempts=1).enqueue(label="x", owner=researcher)
    run_job(job.pk)
    page = f"/admin/common/job/{job.pk}"
    client.force_login(stranger)
    assert client.post(f"{page}/retry/").status_code == 404
    client.force_login(researcher)
    assert b"&lt;b&gt;" in client.get(f"{page}/change/").content
    client.get(f"{page}/retry/")
    assert fresh(job).state == "failed"
    client.post(f"{page}/retry/")
    assert fresh(job).state == "queued"
    client.post("/admin/common/job/", {"action": "cancel_selected", "_selected_action": job.pk})
    assert fresh(job).state == "cancelled"
