from django.contrib import admin
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.template.loader import render_to_string

from common import storage
from portal.pages import Menu, Operation, Panel, ReadOnlyPage, SubPage, admin_url
from transcode import services
from transcode.models import Rendition


@admin.register(Rendition)
class RenditionPage(ReadOnlyPage):
    menu = Menu("Clips", "video_library", order=30)
    list_display = ["source", "condition", "kind", "codec", "transfer", "picture", "bitrate"]
    list_display_links = ["source", "condition"]
    list_filter = ["kind", "is_reference"]
    list_select_related = ["source"]
    search_fields = ["source__name", "condition"]
    fields = ["source", "kind", "is_reference", "codec_string", "recipe", "rung", "seed", "sha256"]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return lookup == "source__collection" or super().lookup_allowed(lookup, value, request)

    @admin.display(description="Size", ordering="height")
    def picture(self, rendition: Rendition) -> str:
        return f"{rendition.width}x{rendition.height}"

    @admin.display(description="kbit/s", ordering="achieved_kbps")
    def bitrate(self, rendition: Rendition) -> str:
        return f"{rendition.achieved_kbps:,.0f}"

    @Panel(title="Clip")
    def player(self, request: HttpRequest, rendition: Rendition) -> str:
        context = {"rendition": rendition, "url": admin_url(rendition, "video")}
        return render_to_string("transcode/player.html", context)

    @SubPage()
    def video(self, request: HttpRequest, rendition: Rendition) -> HttpResponseBase:
        return storage.serve(request, rendition.file, "video/mp4")

    @SubPage(title="Download")
    def download(self, request: HttpRequest, rendition: Rendition) -> HttpResponseBase:
        name = f"{rendition.source.name}_{rendition.condition}.mp4"
        return storage.serve(request, rendition.file, "video/mp4", download_as=name)

    @Operation(title="Delete", order=90)
    def discard(self, request: HttpRequest, rendition: Rendition) -> HttpResponseBase:
        """The rendition and its file are deleted, unless a study uses it."""
        services.delete_renditions(Rendition.objects.filter(pk=rendition.pk))
        self.message_user(request, f"Deleted {rendition}.")
        return redirect(admin_url(rendition.source))
