from typing import Any

from nitjury.workflows import close_study
from portal.pages import Operation, Page, adds_to
from studies.models import Study

OPEN = (Study.State.LIVE, Study.State.PAUSED)


@adds_to(Study)
class StudyClosing(Page):
    @Operation(title="Close", when=lambda study: study.state in OPEN, order=25)
    def close(self, request: Any, study: Study) -> str:
        """Nobody new can start, and the votes are screened and scored. Raters who are under way
        may finish. A closed study cannot be opened again.
        """
        close_study(study, request.user)
        return "The study is closed. If any session passes screening, scores appear here shortly."
