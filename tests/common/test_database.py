import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.db import (
    IntegrityError,
    OperationalError,
    close_old_connections,
    connection,
    transaction,
)
from django.forms import model_to_dict

from common.database import groups
from common.database.postgresql.base import TRUSTED_SECONDS
from common.database.statements import fetch, fetch_all, insert, update, update_and_insert
from common.models import Job
from tests.support.installation import NITJURY, environment, wait_until

on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL queues by itself.")
on_postgres = pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has no server.")


def new_job(label="A job", **fields):
    return Job(kind="test", label=label, queue="default", attempts_left=1, **fields)


def on_own_connection(work, *arguments):
    try:
        return work(*arguments)
    finally:
        connection.close()


@pytest.mark.django_db
def test_statements_agree_with_the_orm(researcher):
    insert([new_job(owner=researcher, arguments={"a": [1, "%s"]}), new_job(progress=0.5)])
    owned, unowned = Job.objects.order_by("pk")
    assert owned.arguments == {"a": [1, "%s"]}
    for job in (owned, unowned):
        found = fetch(Job, "owner", pk=job.pk)
        assert model_to_dict(found) == model_to_dict(job)
        assert (found.created_at, found.owner) == (job.created_at, job.owner)
    assert fetch(Job, "owner", pk=owned.pk).owner.date_joined == researcher.date_joined
    assert fetch(Job, pk=owned.pk, attempts_left=1) == owned
    assert fetch(Job, pk=owned.pk, attempts_left=2) is None

    assert update(Job, {"id": owned.pk, "state": "running"}, attempt=1) == 0
    assert update(Job, {"id": owned.pk, "state": "queued"}, started_at=owned.created_at) == 1
    assert list(Job.objects.filter(started_at=owned.created_at, attempt=0)) == [owned]


@pytest.mark.django_db
def test_a_narrow_fetch_reads_the_other_fields_when_they_are_used(
    researcher, django_assert_num_queries
):
    insert([new_job(label, owner=researcher, attempt=at) for at, label in enumerate("abc")])
    only = ("label", "owner__username")
    with django_assert_num_queries(1):
        jobs = fetch_all(Job, "owner", only=only, attempt__gte=1, attempt__lte=5)
        assert {(job.label, job.owner.username) for job in jobs} == {
            (label, researcher.username) for label in "bc"
        }
    with django_assert_num_queries(2):
        assert (jobs[0].kind, jobs[0].owner.date_joined) == ("test", researcher.date_joined)


@pytest.mark.django_db(transaction=True)
def test_an_insert_and_its_update_happen_together_or_not_at_all():
    first = new_job()
    first.save()

    def advance(row):
        return update_and_insert(Job, {"id": first.pk, "attempt": 0}, {"attempt": 1}, row)

    with pytest.raises(IntegrityError):
        advance(new_job(owner_id=10**6))
    assert advance(new_job("second", arguments={"a": None}))
    assert not advance(new_job("third"))
    assert list(Job.objects.order_by("pk").values_list("label", "attempt", "arguments")) == [
        ("A job", 1, {}),
        ("second", 0, {"a": None}),
    ]


def send_as_one_group(writes):
    with ThreadPoolExecutor(len(writes)) as pool, transaction.atomic():
        sent = [pool.submit(on_own_connection, groups.commit_with_others, one) for one in writes]
        wait_until(lambda: groups._leading.locked() and len(groups._waiting) == len(writes) - 1)
        assert not any(one.done() for one in sent)
    return sent


@on_sqlite
@pytest.mark.django_db(transaction=True)
def test_waiting_writes_share_a_commit_and_get_their_own_results():
    def write(label):
        insert([new_job(label)])
        return label, threading.get_ident()

    sent = send_as_one_group([lambda label=label: write(label) for label in "abcd"])
    labels, threads = zip(*(one.result() for one in sent), strict=True)
    assert labels == tuple("abcd")
    assert len(set(threads)) == 1
    assert Job.objects.count() == 4


@on_sqlite
@pytest.mark.django_db(transaction=True)
def test_no_write_of_an_undone_group_is_acknowledged():
    sent = send_as_one_group([new_job().save, lambda: 1 / 0, new_job().save])
    assert all(isinstance(one.exception(), ZeroDivisionError) for one in sent)
    assert not Job.objects.exists()
    groups.commit_with_others(new_job().save)
    assert Job.objects.count() == 1


def turn_is_free():
    script = "import fcntl, sys; fcntl.flock(open(sys.argv[1]), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    command = [sys.executable, "-S", "-c", script, f"{connection.settings_dict['NAME']}-writer"]
    return not subprocess.run(command, capture_output=True).returncode


@on_sqlite
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("ending", [lambda: None, lambda: 1 / 0, lambda: connection.close()])
def test_a_transaction_holds_the_turn_until_it_ends_in_any_way(ending):
    with suppress(ZeroDivisionError), transaction.atomic():
        assert not turn_is_free()
        ending()
    assert turn_is_free()


@on_sqlite
@pytest.mark.django_db(transaction=True)
def test_a_writer_gives_up_after_the_timeout(monkeypatch):
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.05)
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        late = pool.submit(on_own_connection, groups.commit_with_others, new_job().save)
        assert isinstance(late.exception(), OperationalError)
    assert not groups._waiting
    assert not Job.objects.exists()


@on_postgres
@pytest.mark.django_db
def test_only_our_own_statements_are_prepared():
    job = Job.objects.create(kind="test", attempts_left=1)
    for _ in range(10):
        assert fetch(Job, pk=job.pk) == Job.objects.get(label="")
    with connection.cursor() as cursor:
        cursor.execute("SELECT statement FROM pg_prepared_statements")
        prepared = [text for (text,) in cursor.fetchall()]
    assert any('"common_job"."id" = $1' in text for text in prepared)
    assert not any('"label" = ' in text.partition("WHERE")[2] for text in prepared)


@on_postgres
@pytest.mark.django_db(transaction=True)
def test_a_connection_that_died_while_idle_is_replaced_before_use():
    def end(backend):
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_terminate_backend(%s, 10000)", [backend])

    assert fetch(Job, pk=1) is None
    with ThreadPoolExecutor(1) as pool:
        pool.submit(on_own_connection, end, connection.connection.info.backend_pid).result()
    time.sleep(TRUSTED_SECONDS)
    close_old_connections()
    assert fetch(Job, pk=1) is None


def test_another_kind_of_database_is_refused_in_one_line(tmp_path):
    env = environment(tmp_path, DATABASE_URL="mysql://ada:hunter2@127.0.0.1/x")
    done = subprocess.run([*NITJURY, "migrate"], env=env, capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert "not a postgres:// address" in line and "hunter2" not in line
