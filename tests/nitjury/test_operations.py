import json
import subprocess
import sys
from datetime import timedelta

from django.utils import timezone

from common.models import Job
from nitjury.operations.doctor import examine
from tests.support.installation import CHECKOUT, NITJURY, environment
from tests.support.servers import free_port


def test_deployment_checks_are_clean_at_an_https_address_and_logs_are_json(tmp_path):
    env = environment(tmp_path, SITE_URL="https://rate.example.org", LOG_FORMAT="json")
    script = (
        "import logging; from django.core.management import call_command;"
        "call_command('check', deploy=True, fail_level='WARNING'); logging.error('a \"word\"')"
    )
    command = [sys.executable, CHECKOUT / "manage.py", "shell", "-c", script]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stderr)["message"] == 'a "word"'


def test_doctor_names_each_broken_part_without_its_password(tmp_path):
    nowhere = f"127.0.0.1:{free_port()}"
    env = environment(
        tmp_path,
        DATABASE_URL=f"postgres://ada:hunter2@{nowhere}/x",
        BROKER_URL=f"redis://:hunter2@{nowhere}",
        SITE_URL="http://rate.example.org",
    )
    done = subprocess.run([*NITJURY, "doctor"], env=env, capture_output=True, text=True)
    faults = {line.split()[1] for line in done.stdout.splitlines() if line.startswith("FAULT")}
    assert faults - {"disk"} == {"database", "broker", "workers", "address"}
    assert done.returncode == 1
    assert "hunter2" not in done.stdout + done.stderr


def test_doctor_and_metrics_see_a_queue_that_nobody_works_on(db, client, settings):
    long_ago = timezone.now() - timedelta(hours=1)
    Job.objects.create(kind="x", label="x", queue="media", attempts_left=1, not_before=long_ago)
    assert "nitjury worker media" in {one.part: one.text for one in examine()}["workers"]

    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = "open sesame"
    assert client.get("/metrics", headers={"Authorization": "Bearer open"}).status_code == 404
    text = client.get("/metrics", headers={"Authorization": "Bearer open sesame"}).text
    assert 'nitjury_jobs{queue="media",state="queued"} 1\n' in text


def test_no_page_may_run_inline_script(db, client):
    assert client.get("/check")["Content-Security-Policy"].endswith("script-src 'self'")
    admin = client.get("/admin/login/")["Content-Security-Policy"]
    assert admin.endswith("script-src 'self' 'unsafe-eval'")


def test_the_visitors_address_comes_from_the_proxy_only_when_there_is_one(db, settings):
    from django.test import Client

    def seen():
        reply = Client().get("/health", headers={"X-Forwarded-For": "192.0.2.1, 192.0.2.7"})
        return reply.wsgi_request.META["REMOTE_ADDR"]

    assert seen() == "127.0.0.1"
    settings.BEHIND_TLS_PROXY = True
    assert seen() == "192.0.2.7"
