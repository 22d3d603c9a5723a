from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from unfold.admin import TabularInline

from aggregation.models import Release
from models_eval.models import Board, ReportedResult
from models_eval.services import boards
from portal.pages import Menu, Operation, Page, SubPage, adds_to, admin_url


def is_ready(release: Release) -> bool:
    return release.state == Release.State.READY


class ReportedResults(TabularInline):
    model = ReportedResult
    verbose_name_plural = "Figures reported by papers"
    extra = 0

    def _is_staff(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    # Only those who may see the board reach its page.
    has_view_permission = has_add_permission = _is_staff
    has_change_permission = has_delete_permission = _is_staff


@admin.register(Board)
class BoardPage(Page):
    menu = Menu("Results", "leaderboard", 80)
    list_display = ["release", "clips", "sources", "daily_limit"]
    fields = ["release", "clips", "sources", "daily_limit"]
    readonly_fields = ["release", "clips", "sources"]
    inlines = [ReportedResults]
    view_on_site = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Board]:
        return super().get_queryset(request).select_related("release").defer("release__plots")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @SubPage(title="See the ranking", order=10)
    def ranking(self, request: HttpRequest, board: Board) -> HttpResponse:
        return redirect(board)

    @Operation(title="Add baselines", when=lambda board: not board.problem)
    def baselines(self, request: Any, board: Board) -> str:
        """Add what the release allows: a ridge regression on descriptors, and repeated frames."""
        boards.queue_baselines(board.release, request.user)
        return "The baselines are queued."


@adds_to(Release)
class ReleaseBoard(Page):
    @SubPage(title="Leaderboard", when=is_ready)
    def leaderboard(self, request: HttpRequest, release: Release) -> HttpResponse:
        return redirect(admin_url(boards.board_of(release)))
