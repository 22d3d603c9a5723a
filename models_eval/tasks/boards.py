from datetime import timedelta

from aggregation.models import Release
from common.jobs.kinds import job
from common.jobs.run import Run


@job("models_eval.post_baselines")
def post_baselines(run: Run, release_id: int) -> dict[str, float]:
    from models_eval.services import boards

    return boards.post_baselines(run, Release.objects.get(pk=release_id))


@job("models_eval.open_boards", every=timedelta(minutes=1))
def open_boards(run: Run) -> None:
    """Make new boards ahead of their first visitor, who would otherwise wait for the baseline."""
    from models_eval.services import boards

    for release in Release.objects.filter(published=True, board__isnull=True):
        boards.board_of(release)
