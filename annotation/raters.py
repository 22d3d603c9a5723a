"""Raters as one researcher knows them: through the studies that the researcher works on."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from annotation import screening
from annotation.models import Block, Rater, Session
from portal.access import visible
from studies.models import Study


def known_to(user: Any) -> QuerySet[Rater]:
    """With `visits`, `finished`, `used` and `is_blocked`, each from the user's studies alone."""
    studies = visible(Study.objects.all(), user)
    in_force = blocks_known_to(user).filter(rater=OuterRef("pk"), lifted_at=None)
    return Rater.objects.filter(sessions__study__in=studies, sessions__preview=False).annotate(
        visits=Count("sessions"),
        finished=Count("sessions", Q(sessions__state=Session.State.FINISHED)),
        used=Count("sessions", Q(sessions__use=True)),
        is_blocked=Exists(in_force),
    )


def blocks_known_to(user: Any) -> QuerySet[Block]:
    """Blocks by the owner of one of the user's studies, of a rater who took part in it."""
    met = Session.objects.filter(rater=OuterRef("rater"), study__owner=OuterRef("owner"))
    return Block.objects.filter(Exists(visible(met, user)))


@transaction.atomic
def block(rater: Rater, user: User, reason: str, leave_out: bool = False) -> None:
    for owner in _owners(user, rater):
        screening.block(rater, owner, reason, user)
    if leave_out:
        screening.leave_out(visible(rater.sessions.all(), user), reason, user)


def unblock(rater: Rater, user: User) -> None:
    for owner in _owners(user, rater):
        screening.unblock(rater, owner, user)


def _owners(user: User, rater: Rater) -> QuerySet[User]:
    """The owners of the user's studies that this rater took part in."""
    sessions = visible(Session.objects.filter(rater=rater), user)
    return User.objects.filter(pk__in=sessions.values("study__owner"))
