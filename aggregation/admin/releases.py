from dataclasses import fields
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.utils.text import slugify

from aggregation.core.release.options import LONGEST_TEXT, Options
from aggregation.models import Release
from aggregation.services import releases
from aggregation.services.release_labels import queue_label_release
from aggregation.views import overview
from common.models import Job
from ingest.models import Collection
from ingest.services.importing import on_disk
from portal.access import visible
from portal.pages import (
    Menu,
    Operation,
    OperationForm,
    Page,
    Panel,
    ReadOnlyPage,
    adds_to,
    admin_url,
)
from studies.models import Study


class OptionsForm(OperationForm):
    name = forms.CharField(max_length=100, help_text="In lower case. Names its folder and page.")
    title = forms.CharField(max_length=LONGEST_TEXT["title"], required=False)
    description = forms.CharField(
        max_length=LONGEST_TEXT["description"], required=False, widget=forms.Textarea({"rows": 3})
    )
    authors = forms.CharField(
        max_length=LONGEST_TEXT["authors"],
        required=False,
        help_text="For the citation. Separate them with semicolons.",
    )
    licence = forms.CharField(
        max_length=LONGEST_TEXT["licence"],
        required=False,
        help_text="Of the scores, such as CC-BY-4.0. Each clip keeps its source's.",
    )
    task = forms.ChoiceField(choices=Release.Task.choices, required=False)
    shares = forms.RegexField(
        r"^\d{1,3}([ /,]+\d{1,3}){2}$",
        required=False,
        initial="70/10/20",
        help_text="The percentages of sources in train, val and test.",
        error_messages={"invalid": "Give three whole percentages, like 70/10/20."},
        strip=True,
    )
    seed = forms.IntegerField(required=False, initial=0, help_text="Of the split.")
    withhold = forms.BooleanField(
        required=False,
        label="Withhold the test labels",
        help_text="Only this server's leaderboard can then score a model on the test split.",
    )
    clips = forms.BooleanField(
        required=False,
        initial=True,
        label="Include the clips",
        help_text="A source without a licence or consent holds back its clips.",
    )

    def options(self) -> Options:
        chosen = {one.name: self.cleaned_data[one.name] for one in fields(Options)}
        shares = chosen["shares"].replace("/", " ").replace(",", " ").split()
        chosen["shares"] = tuple(map(int, shares)) or None
        return Options(**{key: value for key, value in chosen.items() if value is not None})


class StudiesForm(OptionsForm):
    """Starts from a study, or from the release that the new one follows."""

    studies = forms.ModelMultipleChoiceField(
        Study.objects.none(),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Their votes are scored together, so they need one protocol and scale.",
    )
    method = forms.ChoiceField(required=False, label="Scoring method")

    def prepare(self) -> None:
        from aggregation.services.scoring import latest_scoring
        from aggregation.services.votes import methods_of

        closed = Study.objects.filter(state=Study.State.CLOSED).order_by("-pk")
        choices: Any = self.fields["studies"]
        choices.queryset = visible(closed, self.request.user)
        if isinstance(earlier := self.subject, Release):
            study = earlier.studies.earliest("pk")
            stem = earlier.name.removesuffix(f"-v{earlier.version}")[:90]
            self.initial = earlier.options | {
                "name": f"{stem}-v{earlier.version + 1}",
                "shares": "/".join(map(str, earlier.options["shares"])),
                "studies": earlier.studies.all(),
                "method": earlier.method,
            }
        else:
            study, scoring = self.subject, latest_scoring(self.subject)
            choices.label, choices.queryset = (
                "Further studies",
                choices.queryset.exclude(pk=study.pk),
            )
            self.initial = {
                "name": slugify(study.name)[:90].strip("_-") or "release",
                "title": study.name,
                "task": releases.task_of(study),
                "method": scoring.method if scoring else "",
            }
        if not choices.queryset.exists():
            del self.fields["studies"]
        methods: Any = self.fields["method"]
        methods.choices = [(key, f"{key}: {about}") for key, about in methods_of(study).items()]

    def queue(self, *studies: Study, previous: Release | None = None) -> HttpResponseBase:
        values, user = self.cleaned_data, self.request.user
        job = releases.queue_release(
            [*studies, *values.get("studies", ())],
            values["name"],
            user,  # type: ignore[arg-type]
            values["method"] or None,
            options=self.options(),
            previous=previous,
        )
        return redirect(admin_url(Release.objects.get(job=job)))


class LabelsForm(OptionsForm):
    file = forms.FileField(
        help_text="As CHUG, BrightVQ, Beyond8Bits, KoNViD-1k, LIVE-VQC, YouTube-UGC or LSVQ "
        "publishes it, or any table with the columns video and mos. Its own splits are kept."
    )
    origin = forms.CharField(
        max_length=500,
        required=False,
        help_text="A sentence on where the scores come from. Say so if they are a metric's.",
    )
    simulated = forms.BooleanField(required=False, label="The raters were simulated")
    collection = forms.ModelChoiceField(
        Collection.objects.none(),
        required=False,
        label="Clips from",
        help_text="A collection whose sources are named like the file's videos.",
    )
    field_order = ["file", "name", "title", "origin", "simulated"]

    def prepare(self) -> None:
        choices: Any = self.fields["collection"]
        choices.queryset = visible(Collection.objects.order_by("name"), self.request.user)


@adds_to(Study)
class StudyReleases(Page):
    @Operation(
        title="Make release",
        form=StudiesForm,
        when=lambda study: study.state == Study.State.CLOSED,
        order=75,
    )
    def make_release(self, request: Any, study: Study, form: StudiesForm) -> HttpResponseBase:
        """Write the scores, the usable votes and a split by source into files that never change.
        The release is private until you publish it."""
        return form.queue(study)


def is_building(release: Release) -> bool:
    return release.job is not None and release.job.state in Job.ACTIVE


def is_ready(release: Release) -> bool:
    return release.state == Release.State.READY


def can_be_published(release: Release) -> bool:
    return is_ready(release) and not release.published


def can_be_followed(release: Release) -> bool:
    return is_ready(release) and release.studies.exists()


@admin.register(Release)
class ReleasePage(ReadOnlyPage):
    menu = Menu("Results", "inventory_2", 20)
    list_display = ["name", "version", "task", "state", "published", "withheld", "simulated"]
    list_filter = ["task", "published"]
    search_fields = ["name", "title"]
    fields = ["name", "version", "previous", "task", "studies", "method", "owner", "members"]
    readonly_fields = fields[:-1]
    view_on_site = False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        """Only the members can change, and saving the row could undo what its job has written."""

    @Panel(title="Contents", live=is_building)
    def files(self, request: HttpRequest, release: Release) -> str:
        context = overview(release) if is_ready(release) else {"release": release}
        return render_to_string("aggregation/release_panel.html", context)

    @Operation(title="Publish", when=can_be_published, primary=True, order=10)
    def publish(self, request: HttpRequest, release: Release) -> str:
        """Anyone who reaches this server will see the release's page and its board, and can
        download its files and clips."""
        releases.publish(release)
        return "The release is public."

    @Operation(title="Unpublish", when=lambda release: release.published, order=80)
    def unpublish(self, request: HttpRequest, release: Release) -> str:
        """Close the page and the files to the public. Copies that were downloaded remain."""
        releases.unpublish(release)
        return "The release is private again."

    @Operation(title="Next version", form=StudiesForm, when=can_be_followed, order=70)
    def next_version(self, request: Any, release: Release, form: StudiesForm) -> HttpResponseBase:
        """Make a release that follows this one. Its sources keep their splits."""
        return form.queue(previous=release)

    @Operation(title="Delete", when=lambda release: not release.published_at, order=90)
    def discard(self, request: HttpRequest, release: Release) -> HttpResponseBase:
        """Remove this release with its files and its board. Its studies stay."""
        releases.delete_release(release)
        return redirect("admin:aggregation_release_changelist")

    @Operation(title="Import labels", form=LabelsForm, on_list=True)
    def import_labels(self, request: Any, subject: None, form: LabelsForm) -> HttpResponseBase:
        """Make a release from a published label file, to train on and to rank models on."""
        values, upload = form.cleaned_data, form.cleaned_data["file"]
        with on_disk(upload) as path:
            job = queue_label_release(
                path,
                values["name"],
                request.user,
                options=form.options(),
                file_name=upload.name,
                **{key: values[key] for key in ("origin", "simulated", "collection")},
            )
        return redirect(admin_url(Release.objects.get(job=job)))
