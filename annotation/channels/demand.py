"""How many raters a study still wants, and how many places that takes."""

from django.db.models import Q, Sum

from annotation.channels.interface import Provider
from annotation.core.costs import divide_up
from annotation.models import Channel, Session, Submission
from studies import plan
from studies.models import Study
from studies.services import workload

Status = Submission.Status


def sessions_wanted(study: Study) -> int:
    """Usable sessions that nobody has started yet."""
    if study.state == Study.State.DRAFT:
        return workload(study).sessions
    each = min(study.design.clips_per_session, study.items.filter(active=True).count())
    return divide_up(plan.progress(study).open, each or 1)


def listed_places(channel: Channel) -> int:
    return channel.listings.aggregate(places=Sum("places", default=0))["places"]


def free_places(provider: Provider) -> int:
    """Listed places whose taker, now or to come, has yet to be given clips."""
    final = [Status.SUBMITTED, Status.APPROVED]
    final += [] if provider.rejection_frees_place else [Status.REJECTED]
    rating = Q(
        status=Status.WORKING,
        session__state__in=[Session.State.ACTIVE, Session.State.FINISHED],
        session__trial_count__gt=0,
    )
    taken = provider.channel.submissions.filter(Q(status__in=final) | rating).count()
    return max(listed_places(provider.channel) - taken, 0)
