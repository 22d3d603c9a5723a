from datetime import timedelta

from annotation import screening_jobs, sessions  # noqa: F401 (importing declares its jobs)
from annotation.channels import jobs  # noqa: F401
from common.jobs.kinds import job
from common.jobs.run import Run


@job("annotation.expire_sessions", every=timedelta(minutes=1))
def expire_sessions(run: Run) -> dict[str, int]:
    """Each session ends in its own transaction under its own lock, so a second run is harmless."""
    expired = sessions.expire_idle()
    sessions.delete_old_previews()
    return {"expired": expired}
