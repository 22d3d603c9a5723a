import json

import pytest
from django.core.files.storage import default_storage

from common.models import Job
from ingest import services
from ingest.core import limits
from ingest.core.manifest import Entry
from tests.support.clips import write_clip
from tests.support.s3 import bucket, s3_endpoint

__all__ = ["bucket", "s3_endpoint"]


@pytest.fixture
def prefix(bucket, tmp_path):
    bucket.put("clips/day 1/a+b%20.mp4", write_clip(tmp_path / "a.mp4").read_bytes())
    bucket.put("clips/flat.mp4", write_clip(tmp_path / "b.mp4", "sdr").read_bytes())
    bucket.put("clips/notes.txt", b"not a clip")
    bucket.put("clips-private/other.mp4", b"beside the prefix")
    return f"s3://{bucket.name}/clips"


def test_a_prefix_is_imported(prefix, collection, admin_user, run_jobs, tmp_path):
    services.import_folder(collection, prefix, admin_user)
    run_jobs()
    good, flat = collection.sources.order_by("name")
    assert (good.name, good.state, flat.state) == ("a+b%20", "accepted", "refused")
    assert default_storage.open(good.file).read() == (tmp_path / "a.mp4").read_bytes()


def test_a_listed_key_that_is_absent_or_too_large_is_refused(
    prefix, collection, admin_user, run_jobs, monkeypatch
):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    services.import_folder(
        collection, prefix, admin_user, [Entry("flat", {}), Entry("lost.mp4", {})]
    )
    run_jobs()
    flat, lost = collection.sources.order_by("name")
    assert "over the limit" in flat.problem and "Not Found" in lost.problem


def test_a_bucket_that_is_absent_fails_the_job_with_the_cause(
    bucket, collection, admin_user, run_jobs
):
    services.import_folder(collection, "s3://no-such-bucket/x", admin_user)
    run_jobs(may_fail=True)
    job = Job.objects.get()
    assert job.state == "failed" and "does not exist" in job.error


def test_probe_reads_a_prefix(prefix, nitjury):
    reports = map(json.loads, nitjury("probe", prefix, "--json").stdout.splitlines())
    assert [(one["path"], one["accepted"]) for one in reports] == [
        (f"{prefix}/day 1/a+b%20.mp4", True),
        (f"{prefix}/flat.mp4", False),
    ]
