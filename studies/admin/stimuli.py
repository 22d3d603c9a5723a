from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, Q, QuerySet, Subquery, Sum, Value
from django.http import HttpRequest

from portal.pages import Operation, ReadOnlyPage
from studies import services
from studies.models import Item, Stimulus


@admin.register(Stimulus)
class StimulusPage(ReadOnlyPage):
    list_display = ["name", "study", "usable_votes", "withdrawn"]
    list_filter = ["withdrawn"]
    list_select_related = ["study"]
    search_fields = ["name"]
    ordering = ["pk"]
    fields = ["study", "rendition", "content", "condition", "is_reference", "withdrawn"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Stimulus]:
        own = Q(stimulus=OuterRef("pk"))
        in_pairs = Q(other=OuterRef("pk"), study__stored_design__protocol="pair")
        items = Item.objects.filter(own | in_pairs).annotate(all=Value(1)).values("all")
        done = Subquery(items.annotate(votes=Sum("done")).values("votes"))
        return super().get_queryset(request).annotate(done=done)

    @admin.display(ordering="done")
    def usable_votes(self, stimulus: Any) -> int | None:
        return stimulus.done

    @Operation(title="Withdraw", when=lambda stimulus: not stimulus.withdrawn)
    def withdraw(self, request: HttpRequest, stimulus: Stimulus) -> str:
        """New sessions will not show this clip, and its votes will be left out of the scores.
        The votes are kept, so you can undo this."""
        services.withdraw(stimulus)
        return "The clip is withdrawn."

    @Operation(title="Restore", when=lambda stimulus: stimulus.withdrawn)
    def restore(self, request: HttpRequest, stimulus: Stimulus) -> str:
        """The clip goes back into the study, with its votes."""
        services.withdraw(stimulus, False)
        return "The clip is back in the study."
