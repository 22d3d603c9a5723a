from typing import Any

from django.contrib import admin
from django.utils.html import format_html, format_html_join

from annotation.models import ClipReport
from portal.pages import Menu, ReadOnlyPage, admin_url


@admin.register(ClipReport)
class ClipReportPage(ReadOnlyPage):
    menu = Menu("Rating", "flag", 40)
    list_display = ["reason", "clips", "comment", "session", "created_at"]
    list_filter = ["reason"]
    list_select_related = ["trial__session", "trial__stimulus", "trial__other"]
    fields = ["reason", "clips", "comment", "session", "created_at"]

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        return lookup == "trial__session__study" or super().lookup_allowed(lookup, value, request)

    @admin.display(description="Clips (open one to withdraw it)")
    def clips(self, report: ClipReport) -> str:
        shown = filter(None, (report.trial.stimulus, report.trial.other))
        links = ((admin_url(stimulus), stimulus) for stimulus in shown)
        return format_html_join(", ", '<a class="text-link" href="{}">{}</a>', links) or "A trap"

    def session(self, report: ClipReport) -> str:
        session = report.trial.session
        return format_html('<a class="text-link" href="{}">{}</a>', admin_url(session), session)
