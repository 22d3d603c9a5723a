from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.template.defaultfilters import filesizeformat
from django.template.loader import render_to_string
from django.utils.html import format_html

from common import storage
from common.refusal import Refusal
from ingest import services
from ingest.admin import forms
from ingest.admin.collections import counted
from ingest.admin.findings import findings
from ingest.core.facts import ClipFacts
from ingest.models import Source
from ingest.services.editing import DETAILS
from portal.pages import Menu, Operation, Page, Panel, SubPage, admin_url

TONES = {"accepted": "nj-good", "checking": "nj-muted", "refused": "nj-bad"}
SHOWN_DUPLICATES = 24


class FindingFilter(admin.SimpleListFilter):
    title = parameter_name = "finding"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [
            ("near", "Has a near duplicate"),
            ("static", "Static"),
            ("uncleared", "Lacks a licence or consent"),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Source]) -> QuerySet[Source]:
        return queryset.filter(findings().get(self.value() or "", Q()))


@admin.register(Source)
class SourcePage(Page):
    menu = Menu("Clips", "movie", 20)
    form = forms.SourceForm
    fields = ["title", "category", ("licence", "author"), "consent", ("trim_start", "trim_seconds")]
    list_display = ["picture", "name", "collection", "status", "summary", "licence", "consent"]
    list_display_links = ["picture", "name"]
    list_filter = [("collection", admin.RelatedOnlyFieldListFilter), "state", FindingFilter]
    list_select_related = ["collection"]
    list_per_page = 50
    search_fields = ["name", "title", "category", "author", "licence"]
    ordering = ["collection_id", "name"]
    actions = ["edit_details"]

    class Media:
        css = {"all": ["ingest/sources.css"]}

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def save_model(self, request: Any, obj: Source, form: Any, change: bool) -> None:
        # Saving the whole row could undo a check that ended while the form was being sent.
        changed = {name: getattr(obj, name) for name in form.changed_data if name in DETAILS}
        services.set_details([obj], request.user, **changed)

    def delete_model(self, request: HttpRequest, obj: Source) -> None:
        services.delete_sources(Source.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Source]) -> None:
        services.delete_sources(queryset)

    @admin.display(description="Thumbnail")
    def picture(self, source: Source) -> str:
        if not source.thumbnail:
            return "-"
        image = '<img class="nj-source-picture" src="{}" alt="Thumbnail of {}" loading="lazy">'
        return format_html(image, admin_url(source, "thumbnail"), source.name)

    @admin.display(ordering="state", description="State")
    def status(self, source: Source) -> str:
        return format_html('<span class="nj-badge {}">{}</span>', TONES[source.state], source.state)

    @admin.display(description="What it is")
    def summary(self, source: Source) -> str:
        facts = source.clip_facts
        if source.problem or not facts.duration:
            return source.problem
        kind = facts.transfer.upper() if facts.is_hdr else "SDR"
        timing = f"{facts.fps or 0:.4g} fps, {facts.duration:.1f} s"
        return f"{kind}, {facts.width}x{facts.height}, {timing}"

    @admin.action(description="Set licence, author, category or consent")
    def edit_details(self, request: Any, queryset: QuerySet[Source]) -> HttpResponse | None:
        sent = (request.POST,) if "consent" in request.POST else ()
        form = forms.SelectionDetailsForm(*sent, request=request, subject=None)
        if form.is_valid():
            count = services.set_details(queryset, request.user, **form.details)
            self.message_user(request, f"{counted(count, 'source')} changed.")
            return None
        title = f"Change {counted(queryset.count(), 'source')}"
        explanation = "A field left empty stays as it is."
        context = {"form": form, "explanation": explanation, "back": request.get_full_path()}
        return self.render_page(request, None, title, "portal/operation.html", context)

    @Operation(title="Check again", when=lambda source: source.state != "accepted", order=70)
    def check_again(self, request: Any, source: Source) -> str:
        """Read the file again, and judge it by the collection's present profile."""
        if not services.check_again(Source.objects.filter(pk=source.pk), request.user):
            raise Refusal("There is no file to check. Upload the clip again.")
        return "It is queued for checking."

    @SubPage()
    def thumbnail(self, request: HttpRequest, source: Source) -> HttpResponseBase:
        if not source.thumbnail:
            raise Http404
        return storage.serve(request, source.thumbnail, "image/jpeg")

    @SubPage(title="Download the original", when=lambda source: bool(source.file), order=80)
    def original(self, request: HttpRequest, source: Source) -> HttpResponseBase:
        name = source.name + PurePosixPath(source.file).suffix
        return storage.serve(request, source.file, "application/octet-stream", download_as=name)

    @Panel(title="Clip", live=lambda source: source.state == "checking", order=10)
    def clip(self, request: HttpRequest, source: Source) -> str:
        from ingest.core.descriptors import DESCRIPTORS

        facts = source.clip_facts
        context = {
            "source": source,
            "status": self.status(source),
            "warnings": facts.warnings,
            "facts": list(_fact_rows(facts)) if facts.frames else [],
            "descriptors": [
                (descriptor.label, descriptor.show(source.descriptors[key]))
                for key, descriptor in DESCRIPTORS.items()
                if key in source.descriptors
            ],
            "near_duplicates": source.near_duplicates.order_by("name")[:SHOWN_DUPLICATES],
        }
        return render_to_string("ingest/source.html", context)


def _fact_rows(facts: ClipFacts) -> Iterator[tuple[str, str]]:
    yield "Codec", f"{facts.codec}, {facts.bit_depth}-bit, {facts.pixel_format}"
    yield "Transfer", f"{facts.transfer.upper()} ({facts.transfer_tag})"
    yield "Colour", f"{facts.primaries} primaries, {facts.matrix} matrix, {facts.range} range"
    yield "Size as shown", f"{facts.width}x{facts.height}"
    if facts.rotation or facts.mirrored:
        yield "Rotation", f"{facts.rotation}°{', mirrored' * facts.mirrored}"
    rate = f"{facts.fps or 0:.4g} fps{' (variable)' * facts.variable_frame_rate}"
    yield "Timing", f"{facts.frames:,} frames, {rate}, {facts.duration or 0:.2f} s"
    yield "File", f"{filesizeformat(facts.size_bytes or 0)}, video at {facts.kbps or 0:,.0f} kbit/s"
    if display := facts.mastering_display:
        corners = " ".join(f"({x:g}, {y:g})" for x, y in display.primaries)
        levels = f"{display.min_luminance:g} to {display.max_luminance:g} nits"
        yield "Mastering display", f"{levels}, RGB {corners}"
    if light := facts.content_light:
        yield "MaxCLL, MaxFALL", f"{light.max_content}, {light.max_average} nits"
    yield "HDR10+", "yes" if facts.hdr10plus else "no"
    dolby = f"profile {facts.dolby_vision_profile}.{facts.dolby_vision_compat_id}"
    yield "Dolby Vision", "no" if facts.dolby_vision_profile is None else dolby
    if facts.location_tag:
        yield "Location tag", "yes, in the original only"
