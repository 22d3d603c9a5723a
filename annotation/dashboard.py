"""How a study is going. Nothing here reads votes, so it is quick at any size."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median

from django.db.models import Count
from django.utils import timezone

from annotation.models import ClipReport, Screening, Session
from annotation.votes import Summary, summary
from studies import plan
from studies.models import Study

RECENT_SESSIONS = 50


@dataclass(frozen=True)
class Dashboard:
    progress: plan.Progress
    complete: bool
    sessions: Summary
    # How many clips or pairs have each number of usable votes.
    coverage: dict[int, int]
    reliability: float | None
    session_minutes: float | None
    expected_end: datetime | None
    reports: int


def dashboard(study: Study) -> Dashboard:
    progress, sessions, now = plan.progress(study), summary(study), timezone.now()
    finished = study.sessions.filter(state=Session.State.FINISHED, ended_at__isnull=False)
    recent = list(finished.order_by("-pk").values_list("started_at", "ended_at")[:RECENT_SESSIONS])
    minutes = [(end - start) / timedelta(minutes=1) for start, end in recent if end]
    expected_end = None
    if study.state == Study.State.LIVE and 0 < progress.done < progress.wanted and recent:
        # The pace of late, in sessions, and what a finished session has yielded on average.
        sessions_left = (progress.wanted - progress.done) * sessions.finished / progress.done
        days = (now - min(recent)[0]) / timedelta(days=1) * sessions_left / len(recent)
        expected_end = now + timedelta(days=min(days, 3650))
    items = study.items.filter(active=True, wanted__gt=0)
    screening = Screening.objects.filter(study=study).first()
    return Dashboard(
        progress=progress,
        complete=progress.done == progress.wanted and plan.is_complete(study),
        sessions=sessions,
        coverage=dict(items.values_list("done").annotate(Count("pk")).order_by("done")),
        reliability=screening.reliability if screening else None,
        session_minutes=median(minutes) if minutes else None,
        expected_end=expected_end,
        reports=ClipReport.objects.filter(trial__session__study=study).count(),
    )
