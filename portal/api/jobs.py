from typing import Any

from django.contrib.auth.models import User

from common.jobs import control
from common.models import Job
from portal.api.fields import showing
from portal.api.views import Rows, operation

JobShown = showing(
    Job,
    "kind label queue state attempt progress message result error created_at started_at "
    "finished_at",
)
JOB: dict[str, Any] = {"gives": JobShown, "status": 202}
JOBS: dict[str, Any] = {"gives": JobShown(many=True), "status": 202}


class Jobs(Rows):
    """Background work. Ask again until its state is neither queued nor running."""

    queryset = Job.objects.defer("arguments")
    serializer_class = JobShown
    filters = ["state", "queue", "kind"]
    search_fields = ["label"]

    @operation()
    def retry(self, user: User, job: Job) -> None:
        control.retry(job)

    @operation()
    def cancel(self, user: User, job: Job) -> None:
        control.cancel(job)
