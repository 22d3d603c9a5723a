from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponseBase
from django.shortcuts import redirect

from aggregation.services.imports import import_study
from ingest.services.importing import on_disk
from portal.pages import Operation, OperationForm, Page, adds_to, admin_url
from studies.models import Study

COLUMNS = (
    *("rater", "stimulus", "score", "content", "condition"),
    *("condition_a", "condition_b", "winner"),
)


class ImportForm(OperationForm):
    file = forms.FileField(
        help_text="A long or wide table (CSV, gzipped CSV, xlsx, Parquet), a table of pwcmp's, or "
        "a sureal data set (.json, .py)."
    )
    name = forms.CharField(max_length=200, required=False, help_text="The file's name if empty.")
    lowest_score = forms.FloatField(required=False)
    highest_score = forms.FloatField(
        required=False, help_text="With both ends given, a score outside them is refused."
    )
    reference = forms.CharField(
        required=False,
        help_text="The condition of the hidden reference (gives DMOS) or, for pairs, the anchor.",
    )
    simulated = forms.BooleanField(required=False, label="The raters were simulated")

    def prepare(self) -> None:
        for column in COLUMNS:
            self.fields[f"{column}_column"] = forms.CharField(
                required=False, widget=forms.TextInput({"placeholder": "Found by its header"})
            )


@adds_to(Study)
class StudyImports(Page):
    @Operation(title="Import votes", form=ImportForm, on_list=True)
    def import_votes(self, request: Any, subject: None, form: ImportForm) -> HttpResponseBase:
        """Make a closed study from ratings or comparisons collected elsewhere, and score it."""
        from aggregation.core.files import Layout

        values, upload = form.cleaned_data, form.cleaned_data["file"]
        headers = {f"{column}_column": values[f"{column}_column"] for column in COLUMNS}
        layout = Layout.from_options(headers, values["lowest_score"], values["highest_score"])
        with on_disk(upload) as path:
            study = import_study(
                path,
                values["name"],
                request.user,
                layout,
                file_name=upload.name,
                reference=values["reference"],
                simulated=values["simulated"],
            )
        messages.success(request, "The file was read. Its votes are being stored and scored.")
        return redirect(admin_url(study))
