"""From a provider's ids to a rater and a submission."""

import hashlib

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from annotation.models import Channel, Rater, Session, Submission, Worker

TURNED_DOWN = (Session.State.SCREENED_OUT, Session.State.TURNED_AWAY)


def worker_for(market: str, external_id: str) -> Worker:
    known = Worker.objects.filter(market=market, external_id=external_id)
    try:
        with transaction.atomic():
            return known.first() or Worker.objects.create(
                market=market, external_id=external_id, rater=Rater.objects.create()
            )
    except IntegrityError:  # They arrived through another channel at the same moment.
        return known.get()


def key_of(remote_id: str, worker_id: str) -> str:
    return hashlib.sha256(f"{remote_id} {worker_id}".encode()).hexdigest()


def find_submission(channel: Channel, remote_id: str, worker_id: str) -> Submission | None:
    found = channel.submissions.filter(key=key_of(remote_id, worker_id))
    return found.select_related("session").first()


def was_turned_down(session: Session | None) -> bool:
    """Screened out, or sent away after the checks because the work had run out."""
    return session is not None and session.state in TURNED_DOWN


def newly_passed(channel: Channel) -> QuerySet[Submission]:
    """Those who passed the HDR check here, and of whom the provider has not been told."""
    passed = channel.submissions.filter(qualified=False, session__device_check__state="passed")
    return passed.select_related("worker") if channel.study.design.gate.hdr else passed.none()
