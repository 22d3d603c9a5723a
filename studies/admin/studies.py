from typing import Any

from django.contrib import admin, messages
from django.db.models import OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Least
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from ingest.models import Collection
from portal.pages import Menu, Operation, Page, Panel, SubPage, adds_to, admin_url
from studies import services
from studies.admin import forms
from studies.admin.design_form import DesignForm
from studies.models import Item, Study

State = Study.State
TONES: dict[str, str] = {State.LIVE: "nj-good", State.PAUSED: "nj-warn"}


def is_draft(study: Study) -> bool:
    return study.state == State.DRAFT


def is_running(study: Study) -> bool:
    return study.state in (State.LIVE, State.PAUSED)


def is_open(study: Study) -> bool:
    return study.state != State.CLOSED


def is_own(study: Study) -> bool:
    """Designed here, and not imported."""
    return is_draft(study) or study.collection_id is not None


def was_launched(study: Study) -> bool:
    return is_own(study) and not is_draft(study)


@admin.register(Study)
class StudyPage(Page):
    menu = Menu("Rating", "how_to_vote", 10)
    list_display = ["name", "status", "collection", "votes", "created_at"]
    list_filter = ["state"]
    list_select_related = ["collection"]
    search_fields = ["name"]
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet[Study]:
        studies = super().get_queryset(request)
        if getattr(request.resolver_match, "url_name", "") != "studies_study_changelist":
            return studies
        items = Item.objects.filter(study=OuterRef("pk"), active=True, wanted__gt=0).values("study")
        share = items.annotate(share=100 * Sum(Least("done", "wanted")) / Sum("wanted"))
        return studies.annotate(percent=Subquery(share.values("share")))

    @admin.display(description="State", ordering="state")
    def status(self, study: Study) -> str:
        badge = '<span class="nj-badge {}">{}</span>'
        state = format_html(badge, TONES.get(study.state, ""), study.get_state_display())
        return state + format_html(" " + badge, "", "Simulated") if study.simulated else state

    def votes(self, study: Any) -> str:
        if study.percent is None:
            return "-"
        bar = '<progress max="100" value="{0}" aria-label="Votes"></progress> {0}%'
        return format_html(bar, study.percent)

    def get_form(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        return super().get_form(
            request, obj, **kwargs | ({} if obj else {"form": forms.NewStudyForm})
        )

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["name", "collection", "members" if obj else "preset"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        if not obj or (is_draft(obj) and not obj.collection_id):
            return []
        # A list of choices without the present collection would clear it on saving.
        may_change = is_draft(obj) and services.may_use_collection(obj, request.user)
        return [] if may_change else ["collection"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_staff and (obj is None or is_draft(obj))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        # A draft's previews, and the rows of a launch that was cut short, just go with it.
        *_, protected = super().get_deleted_objects(objs, request)
        return list(map(str, objs)), {}, set(), protected

    def save_form(self, request: Any, form: Any, change: bool) -> Any:
        if not change and form.is_valid():
            given = form.cleaned_data
            form.instance = services.create_study(
                given["collection"], given["name"], request.user, given["preset"]
            )
        return super().save_form(request, form, change)

    def save_model(self, request: HttpRequest, obj: Study, form: Any, change: bool) -> None:
        # Only what the form holds, so that a stale page cannot undo a launch.
        obj.save(update_fields={"name", "collection"} & set(form.fields))

    def response_add(self, request: HttpRequest, obj: Study, post_url_continue: Any = None) -> Any:
        messages.success(request, "The study is a draft. Check its design, then launch it.")
        return redirect(admin_url(obj))

    @Panel(title="Pre-flight check", when=is_draft, order=5)
    def preflight(self, request: HttpRequest, study: Study) -> str:
        return forms.preflight_report(study)

    @Panel(title="Link for raters", when=is_running, order=5)
    def link(self, request: HttpRequest, study: Study) -> str:
        return render_to_string("studies/link.html", {"study": study})

    @Panel(title="Design", when=is_own, order=80)
    def design(self, request: HttpRequest, study: Study) -> str:
        return render_to_string("studies/design.html", {"study": study, "design": study.design})

    @Operation(title="Launch", when=is_draft, form=forms.LaunchForm, primary=True, order=10)
    def launch(self, request: HttpRequest, study: Study, form: forms.LaunchForm) -> str:
        """Launching freezes the design and the set of clips, and opens the link to raters."""
        services.launch(study)
        return "The study is live. Give its link to your raters."

    @Operation(title="Edit design", submit="Save design", when=is_draft, form=DesignForm, order=11)
    def edit_design(self, request: HttpRequest, study: Study, form: DesignForm) -> str:
        services.change_design(study, **form.changes)
        return "The design is saved."

    @Operation(title="Pause", when=lambda study: study.state == State.LIVE, order=20)
    def pause(self, request: HttpRequest, study: Study) -> str:
        """Nobody new can start while the study is paused. Those who are rating can finish."""
        services.pause(study)
        return "The study is paused."

    @Operation(title="Resume", when=lambda study: study.state == State.PAUSED, order=20)
    def resume(self, request: HttpRequest, study: Study) -> str:
        """The link opens to raters again."""
        services.resume(study)
        return "The study is live again."

    @Operation(title="Extend", when=is_running, form=forms.ExtendForm, order=21)
    def extend(self, request: HttpRequest, study: Study, form: forms.ExtendForm) -> str:
        """Ask for more votes. The votes so far are kept."""
        services.extend(study, form.cleaned_data["votes"])
        return f"The target is now {study.design.target}."

    @Operation(title="Golden clips", submit="Save", when=is_open, form=forms.GoldenForm, order=60)
    def golden_clips(self, request: HttpRequest, study: Study, form: forms.GoldenForm) -> str:
        """Golden clips have a known score. They check raters, and give feedback in training. In a
        pair study, give scores to versions of one source: the clearly higher one should win."""
        services.set_golden_clips(study, form.cleaned_data["clips"])
        return f"Golden clips: {len(study.golden)}."

    @Operation(title="Clone", when=is_own, form=forms.CloneForm, order=70)
    def clone(self, request: Any, study: Study, form: forms.CloneForm) -> HttpResponse:
        """Make a draft with the same collection, design and golden clips."""
        copy = services.clone(study, request.user, form.cleaned_data["name"])
        return self.response_add(request, copy)

    @SubPage(title="Export TOML", when=is_own, order=71)
    def export_toml(self, request: HttpRequest, study: Study) -> HttpResponse:
        response = HttpResponse(services.export_toml(study), "application/toml; charset=utf-8")
        name = f"{slugify(study.name) or 'study'}.toml"
        response["Content-Disposition"] = content_disposition_header(True, name) or ""
        return response

    @Operation(title="Create from TOML", on_list=True, form=forms.TomlForm)
    def create_from_toml(self, request: Any, _: None, form: forms.TomlForm) -> HttpResponse:
        """Make a draft from a study file, such as one that another study exported."""
        given = form.cleaned_data
        study = services.create_from_toml(
            given["file"], given["collection"], request.user, given["name"]
        )
        return self.response_add(request, study)


@adds_to(Collection)
class CollectionStudies(Page):
    @SubPage(title="Create study", order=70)
    def create_study(self, request: HttpRequest, collection: Collection) -> HttpResponse:
        start = {"collection": collection.pk, "name": collection.name}
        return redirect(reverse("admin:studies_study_add", query=start))
