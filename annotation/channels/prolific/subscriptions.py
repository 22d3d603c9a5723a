from django.conf import settings

from annotation.channels.interface import Unanswered
from annotation.channels.prolific import client

EVENTS = ("submission.status.change", "study.status.change")


def subscribe() -> None:
    """Have the workspace's events sent here, unless they already are."""
    workspace, target = client.workspace(), f"{settings.SITE_URL}/hooks/prolific/"
    enabled = client.items("hooks/subscriptions", workspace_id=workspace)
    present = {one["event_type"] for one in enabled if one["target_url"] == target}
    for event in sorted(set(EVENTS) - present):
        wanted = {"workspace_id": workspace, "event_type": event, "target_url": target}
        response = client.request("POST", "hooks/subscriptions", wanted)
        if not (secret := response.headers.get("X-Hook-Secret")):
            raise Unanswered("Prolific sent nothing to confirm the webhook with.")
        # The API's description gives a list here, though one subscription is made.
        made = response.json().get("results", [response.json()])[0]
        client.call("POST", f"hooks/subscriptions/{made['id']}", {"secret": secret})
