"""A real S3 server (SeaweedFS) on loopback. Import both fixtures where they are needed."""

import json
import subprocess
import time
import uuid
from dataclasses import dataclass
from typing import Any

import pytest

from tests.support.servers import free_port, program

ACCESS_KEY, SECRET_KEY = "nitjury-tests", "not-a-secret"
ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": ACCESS_KEY,
    "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


@dataclass
class Bucket:
    endpoint: str
    name: str
    client: Any

    def put(self, key, content):
        self.client.put_object(Bucket=self.name, Key=key, Body=content)


def _client(endpoint):
    import boto3
    from botocore.config import Config

    session = boto3.Session(ACCESS_KEY, SECRET_KEY, region_name="us-east-1")
    return session.client("s3", endpoint_url=endpoint, config=Config(retries={"max_attempts": 0}))


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    from botocore.exceptions import BotoCoreError, ClientError

    weed = program("weed")
    folder = tmp_path_factory.mktemp("seaweed")
    identity = {
        "name": "tests",
        "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("s3", "master", "volume", "filer")
    options = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = {option: free_port() for option in options}
    command = [
        *(weed, "server", "-s3", f"-dir={folder}", f"-s3.config={folder / 's3.json'}"),
        *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"),
        *("-master.volumeSizeLimitMB=64", "-volume.max=500", "-volume.minFreeSpace=0"),
        *(f"-{option}={port}" for option, port in ports.items()),
    ]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            client, deadline = _client(endpoint), time.monotonic() + 120
            while True:
                try:
                    # It answers for buckets before it has a volume to write to.
                    if not client.list_buckets()["Buckets"]:
                        client.create_bucket(Bucket="ready")
                    client.put_object(Bucket="ready", Key="ready", Body=b"ready")
                    break
                except (BotoCoreError, ClientError):
                    alive = server.poll() is None and time.monotonic() < deadline
                    assert alive, (folder / "log").read_text()[-2000:]
                    time.sleep(0.2)
            yield endpoint
        finally:
            server.kill()


@pytest.fixture
def bucket(s3_endpoint, monkeypatch, settings):
    """An empty bucket. The product's S3 endpoint and keys lead to its server."""
    for name, value in (ENVIRONMENT | {"NITJURY_S3_ENDPOINT_URL": s3_endpoint}).items():
        monkeypatch.setenv(name, value)
    settings.S3_ENDPOINT_URL = s3_endpoint
    made = Bucket(s3_endpoint, f"test-{uuid.uuid4().hex}", _client(s3_endpoint))
    made.client.create_bucket(Bucket=made.name)
    return made
