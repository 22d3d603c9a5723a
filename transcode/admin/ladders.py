from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from portal.pages import Menu, Page
from transcode.models import SavedLadder


@admin.register(SavedLadder)
class LadderPage(Page):
    menu = Menu("Clips", "stairs", order=40)
    fields = ["name", "codec", "rungs", "members"]
    list_display = ["name", "codec", "its_rungs"]
    search_fields = ["name"]

    @admin.display(description="Rungs")
    def its_rungs(self, saved: SavedLadder) -> str:
        return ", ".join(rung.name for rung in saved.ladder.rungs)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"rungs": "360p 200k\n720p 1000k\n1080p 3000k"}
