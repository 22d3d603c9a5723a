"""The preview button on a study's admin page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from annotation import sessions
from annotation.tokens import session_path
from portal.pages import Operation, Page, adds_to
from studies.admin.studies import is_own
from studies.models import Study


@adds_to(Study)
class StudyPreview(Page):
    @Operation(title="Preview as a rater", when=is_own)
    def preview(self, request: HttpRequest, study: Study) -> HttpResponse:
        """Go through a session as a rater would, on any display. No votes are stored."""
        return redirect(session_path(sessions.start_preview(study)))
