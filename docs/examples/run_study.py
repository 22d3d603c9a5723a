import os
import sys
import time
from pathlib import Path

import httpx

url, name, *clips = sys.argv[1:]
headers = {"Authorization": f"Bearer {os.environ['NITJURY_TOKEN']}"}


def call(method, path, **request):
    reply = httpx.request(method, f"{url}/api/{path}/", headers=headers, timeout=600, **request)
    return reply.json() if reply.is_success else sys.exit(reply.text)


def wait(path, until=lambda job: job["state"] == "succeeded"):
    while not until(now := call("GET", path)):
        if now.get("state") in ("failed", "cancelled"):
            sys.exit(f"{now['label']}: {now['error'] or 'cancelled'}")
        time.sleep(1)


collection = call("POST", "collections", json={"name": name})["id"]
for clip in map(Path, clips):
    with clip.open("rb") as file:
        call("POST", f"collections/{collection}/upload", files={"clips": file})
wait(f"collections/{collection}/source-counts", until=lambda counts: not counts["importing"])
for job in call("POST", f"collections/{collection}/make-ladder", json={"ladder": "web"}):
    wait(f"jobs/{job['id']}")
study = call("POST", "studies", json={"name": name, "collection": collection})["id"]
print("Send raters to", call("POST", f"studies/{study}/launch")["rater_link"], flush=True)
wait(f"studies/{study}/progress", until=lambda progress: progress["complete"])
wait("jobs/{id}".format(**call("POST", f"studies/{study}/close")))
release = call("POST", "releases", json={"name": name, "studies": [study]})
wait(f"jobs/{release['job']}")
call("POST", f"releases/{release['id']}/publish")
print(f"Published at {url}/releases/{name}/")
