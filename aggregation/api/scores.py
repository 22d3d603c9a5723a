from typing import Any

from django.contrib.auth.models import User
from rest_framework import serializers

from aggregation.admin.imports import COLUMNS
from aggregation.models import Score, Scoring
from aggregation.services.golden import set_golden_from_pilot
from aggregation.services.imports import import_study
from aggregation.services.scoring import EXTRAS, FIGURES, queue_scoring
from common.models import Job
from ingest.services.importing import on_disk
from portal.api.fields import VisibleRow, showing
from portal.api.jobs import JOB
from portal.api.views import Rows, download, operation
from studies.api import NEW_NAME
from studies.models import Study
from studies.services import MAX_GOLDEN_CLIPS

METHOD = {
    "method": serializers.CharField(
        max_length=30, required=False, help_text="As in `nitjury mos` and `nitjury jod`."
    )
}
PILOT = {
    "pilot": VisibleRow(queryset=Scoring.objects.defer("report"), help_text="A scoring's id."),
    "count": serializers.IntegerField(min_value=2, max_value=MAX_GOLDEN_CLIPS, default=20),
}
VOTES_FILE = {
    "file": serializers.FileField(),
    **NEW_NAME,
    "lowest_score": serializers.FloatField(required=False),
    "highest_score": serializers.FloatField(required=False),
    "reference": serializers.CharField(default="", help_text="Its condition, or the anchor's."),
    "simulated": serializers.BooleanField(default=False),
    **{f"{column}_column": serializers.CharField(default="") for column in COLUMNS},
}


class StudyScores:
    @operation(METHOD, **JOB)
    def compute_scores(self, user: User, study: Study, method: str | None = None) -> Job:
        """Scale the usable votes, and write a report. The job's result names the scoring."""
        return queue_scoring(study, method, user)

    @operation(PILOT)
    def golden_from_pilot(self, user: User, study: Study, pilot: Scoring, count: int) -> None:
        set_golden_from_pilot(study, pilot, count)

    @operation(VOTES_FILE, on_list=True, status=201)
    def import_votes(self, user: User, file: Any, name: str, **values: Any) -> Study:
        from aggregation.core.files import Layout

        headers = {f"{column}_column": values.pop(f"{column}_column") for column in COLUMNS}
        ends = values.pop("lowest_score", None), values.pop("highest_score", None)
        layout = Layout.from_options(headers, *ends)
        with on_disk(file) as path:
            return import_study(path, name, user, layout, file_name=file.name, **values)


class Scorings(Rows):
    """Each scaling of a study's votes. The one with the highest id is the latest."""

    queryset = Scoring.objects.defer("report")
    serializer_class = showing(
        Scoring,
        "study method unit votes raters stimuli mean_interval split_half warnings methods "
        "created_at",
    )
    filters = ["study", "method"]

    scores_csv = download("scores_csv", "text/csv")
    report_html = download("report_html", "text/html")
    votes_sureal = download("votes_sureal", "application/json")


class Scores(Rows):
    queryset = Score.objects.select_related("stimulus")
    serializer_class = showing(
        Score,
        " ".join(["scoring", "stimulus", *FIGURES, *EXTRAS]),
        **{
            name: serializers.CharField(source=f"stimulus.{name}")
            for name in ("name", "content", "condition")
        },
    )
    filters = ["scoring", "stimulus", "stimulus__content", "stimulus__condition"]
    search_fields = ["stimulus__name"]
