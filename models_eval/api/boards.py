from typing import Any

from django.contrib.auth.models import User

from aggregation.models import Release
from common.models import Job
from models_eval.api.public import BOARD_COLUMNS, REPORTED_COLUMNS
from models_eval.models import Board, ReportedResult
from models_eval.services import boards
from portal.api.fields import columns, showing
from portal.api.jobs import JOB
from portal.api.views import Rows, change, operation

BoardShown = showing(Board, f"release {BOARD_COLUMNS}")


class ReleaseBoard:
    @operation(gives=BoardShown, reads=True)
    def leaderboard(self, user: User, release: Release) -> Board:
        """The settings of the release's board. Its ranking is under /api/public/releases/."""
        return boards.board_of(release)


class Boards(Rows):
    queryset = Board.objects.all()
    serializer_class = BoardShown
    filters = ["release"]

    @operation(columns(Board, "daily_limit"))
    def partial_update(self, user: User, board: Board, **values: Any) -> None:
        change(board, **values)

    @operation(**JOB)
    def baselines(self, user: User, board: Board) -> Job:
        return boards.queue_baselines(board.release, user)


class ReportedResults(Rows):
    """Figures copied from papers. A board shows them apart, and never ranks them."""

    queryset = ReportedResult.objects.all()
    serializer_class = showing(ReportedResult, f"board {REPORTED_COLUMNS}")
    filters = ["board"]

    @operation(columns(ReportedResult, f"board {REPORTED_COLUMNS}"))
    def create(self, user: User, **values: Any) -> ReportedResult:
        return ReportedResult.objects.create(**values)

    @operation(columns(ReportedResult, REPORTED_COLUMNS, optional=True))
    def partial_update(self, user: User, result: ReportedResult, **values: Any) -> None:
        change(result, **values)

    @operation()
    def destroy(self, user: User, result: ReportedResult) -> None:
        result.delete()
