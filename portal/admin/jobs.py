from collections.abc import Callable

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.html import format_html

from common.jobs import control
from common.jobs.sweeper import PERIODIC_KEY
from common.models import Job
from common.refusal import Refusal
from portal.pages import Menu, Operation, Panel, ReadOnlyPage


def is_active(job: Job) -> bool:
    return job.state in Job.ACTIVE


@admin.register(Job)
class JobPage(ReadOnlyPage):
    menu = Menu("System", "manufacturing", 10)
    list_display = ["label", "state", "done", "latest_word", "created_at"]
    list_filter = ["state", "queue"]
    search_fields = ["label"]
    fields = ["kind", "queue", "owner", "attempt", "created_at", "started_at", "finished_at"]
    actions = ["retry_selected", "cancel_selected"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        """Periodic housekeeping is listed only when it goes wrong."""
        return super().get_queryset(request).exclude(key=PERIODIC_KEY, error="")

    @admin.display(description="Progress")
    def done(self, job: Job) -> str:
        return format_html('<progress value="{}" aria-label="Progress"></progress>', job.progress)

    @admin.display(description="Message")
    def latest_word(self, job: Job) -> str:
        return job.error[:200] or job.message

    @Panel(title="Progress", live=is_active)
    def status(self, request: HttpRequest, job: Job) -> str:
        outcome = job.result if isinstance(job.result, dict) else {}
        return render_to_string("portal/job.html", {"job": job, "outcome": list(outcome.items())})

    @Operation(title="Retry", when=lambda job: job.state in control.RETRYABLE, primary=True)
    def retry(self, request: HttpRequest, job: Job) -> str:
        """Queue this job again. Work that it finished is kept."""
        control.retry(job)
        return "The job is queued again."

    @Operation(title="Cancel job", when=is_active)
    def cancel(self, request: HttpRequest, job: Job) -> str:
        """Stop this job. You can retry it later."""
        control.cancel(job)
        return "The job is cancelled."

    @admin.action(description="Retry the selected jobs")
    def retry_selected(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        self._apply(request, control.retry, jobs.filter(state__in=control.RETRYABLE), "Retried")

    @admin.action(description="Cancel the selected jobs")
    def cancel_selected(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        self._apply(request, control.cancel, jobs.filter(state__in=Job.ACTIVE), "Cancelled")

    def _apply(
        self, request: HttpRequest, act: Callable[[Job], None], jobs: QuerySet[Job], verb: str
    ) -> None:
        changed = 0
        for job in jobs:
            try:
                act(job)
                changed += 1
            except Refusal as refusal:
                messages.warning(request, f"{job}: {refusal}")
        messages.success(request, f"{verb}: {changed}.")
