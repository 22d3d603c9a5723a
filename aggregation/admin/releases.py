from typing import Any

from django import forms
from django.contrib import admin
from django.http import FileResponse, Http404, HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.utils.text import slugify

from aggregation.models import Release
from aggregation.services.releases import queue_release
from common.models import Job
from portal.pages import (
    Menu,
    Operation,
    OperationForm,
    Page,
    Panel,
    ReadOnlyPage,
    SubPage,
    adds_to,
    admin_url,
)
from studies.models import Study


class ReleaseForm(OperationForm):
    name = forms.CharField(max_length=100, help_text="Also the name of its folder.")

    def prepare(self) -> None:
        version = self.subject.releases.exclude(built_at=None).count() + 1
        self.fields["name"].initial = f"{slugify(self.subject.name)[:90] or 'release'}-v{version}"


@adds_to(Study)
class StudyReleases(Page):
    @Operation(
        title="Make release",
        form=ReleaseForm,
        when=lambda study: study.state == Study.State.CLOSED,
        order=75,
    )
    def make_release(self, request: Any, study: Study, form: ReleaseForm) -> HttpResponseBase:
        """Write the scores, the usable votes and a split by source into a fixed folder."""
        job = queue_release([study], form.cleaned_data["name"], request.user)
        return redirect(admin_url(Release.objects.get(job=job)))


def is_building(release: Release) -> bool:
    return release.job is not None and release.job.state in Job.ACTIVE


def files_of(release: Release) -> dict[str, int]:
    paths = sorted(release.folder.glob("*")) if release.built_at else []
    return {path.name: path.stat().st_size for path in paths if path.is_file()}


@admin.register(Release)
class ReleasePage(ReadOnlyPage):
    menu = Menu("Results", "inventory_2", 20)
    list_display = ["name", "method", "simulated", "built_at"]
    search_fields = ["name"]
    view_on_site = False
    fields = ["name", "studies", "method", "simulated", "owner", "built_at"]

    @Panel(title="Files", live=is_building)
    def files(self, request: HttpRequest, release: Release) -> str:
        context = {
            "release": release,
            "files": files_of(release),
            "download": admin_url(release, "download"),
        }
        return render_to_string("aggregation/release_files.html", context)

    @SubPage()
    def download(self, request: HttpRequest, release: Release) -> HttpResponseBase:
        if (name := request.GET.get("file", "")) not in files_of(release):
            raise Http404
        return FileResponse((release.folder / name).open("rb"), as_attachment=True)
