from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string

from annotation import raters
from annotation.models import Rater, Session
from portal.access import visible
from portal.pages import Menu, Operation, OperationForm, Panel, ReadOnlyPage

SESSIONS_SHOWN = 200


class BlockForm(OperationForm):
    reason = forms.CharField(max_length=500)
    leave_out = forms.BooleanField(label="Also leave out their votes so far", required=False)


@admin.register(Rater)
class RaterPage(ReadOnlyPage):
    """A researcher sees the raters of their own studies, and only those raters' work there."""

    menu = Menu("Rating", "groups", 30)
    list_display = ["pseudonym", "visits", "finished", "used", "is_blocked"]
    search_fields = ["pseudonym"]
    fields = ["pseudonym"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Rater]:
        return raters.known_to(request.user)

    @admin.display(description="Sessions", ordering="visits")
    def visits(self, rater: Any) -> int:
        return rater.visits

    @admin.display(ordering="finished")
    def finished(self, rater: Any) -> int:
        return rater.finished

    @admin.display(ordering="used")
    def used(self, rater: Any) -> int:
        return rater.used

    @admin.display(description="Blocked", ordering="is_blocked")
    def is_blocked(self, rater: Any) -> str:
        return "Blocked" if rater.is_blocked else ""

    @Panel(title="Record")
    def record(self, request: HttpRequest, rater: Rater) -> str:
        sessions = visible(Session.objects.filter(rater=rater), request.user)
        blocks = raters.blocks_known_to(request.user).filter(rater=rater)
        context = {
            "sessions": sessions.select_related("study").order_by("-pk")[:SESSIONS_SHOWN],
            "blocks": blocks.select_related("by", "lifted_by", "owner").order_by("pk"),
        }
        return render_to_string("annotation/admin/rater.html", context)

    @Operation(title="Block", form=BlockForm)
    def block(self, request: Any, rater: Rater, form: BlockForm) -> str:
        """The rater can start no further session in your studies. Pay for their work so far is
        not affected. The block is logged with your name."""
        raters.block(rater, request.user, **form.cleaned_data)
        return "The rater is blocked."

    @Operation(title="Unblock", when=lambda rater: rater.is_blocked)
    def unblock(self, request: Any, rater: Rater) -> str:
        """The rater may take part again. Votes that were left out stay out."""
        raters.unblock(rater, request.user)
        return "The block is lifted."
