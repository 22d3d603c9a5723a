from datetime import timedelta

from django.utils import timezone

from annotation.channels.sync import is_busy, sync
from annotation.models import Channel
from common.jobs.kinds import job
from common.jobs.run import Run
from common.models import Job

# Past the longest auto-approval, so that the ledger sees it.
WATCHED_AFTER_CLOSING = timedelta(days=31)
POLL_WHEN_CLOSED = timedelta(hours=1)


@job("annotation.sync_channel")
def sync_channel(run: Run, channel_id: int) -> None:
    if channel := Channel.objects.filter(pk=channel_id).first():
        sync(channel, run.writing)


def queue_sync(channel: Channel) -> Job:
    """A channel has one sync at a time, and only its latest stays in the list of jobs."""
    key = f"channel:{channel.pk}"
    Job.objects.filter(kind=sync_channel.name, key=key).exclude(state__in=Job.ACTIVE).delete()
    return sync_channel.enqueue(
        label=f"Sync {channel}",
        owner=channel.study.owner,
        subject=channel.study,
        key=key,
        channel_id=channel.pk,
    )


@job("annotation.poll_channels", every=timedelta(minutes=1))
def poll_channels(run: Run) -> None:
    for channel in Channel.objects.exclude(state=Channel.State.DRAFT).select_related("study"):
        if _is_due(channel):
            queue_sync(channel)


def _is_due(channel: Channel) -> bool:
    now, closed_at, synced_at = timezone.now(), channel.closed_at, channel.synced_at
    if not (closed_at and synced_at) or synced_at < closed_at + channel.time_allowed:
        return True
    if channel.entries.filter(state="intended").exists() and channel.provider != "links":
        return True
    watched = now < closed_at + WATCHED_AFTER_CLOSING or is_busy(channel)
    return watched and now > synced_at + POLL_WHEN_CLOSED
