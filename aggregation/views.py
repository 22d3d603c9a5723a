"""The public pages of releases. A private release shows them to its own researchers only."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import F, Q
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from aggregation.core.release import wording
from aggregation.core.release.columns import describe_file
from aggregation.core.release.options import NAME, SPLITS
from aggregation.models import Release
from aggregation.services.release_files import serve_file
from portal.access import visible
from portal.charts import Series, chart

RELEASES_PER_PAGE, CLIPS_PER_PAGE = 30, 24
ORDERS = {
    "name": ("Name", F("pk").asc()),
    "best": ("Highest score", F("score").desc(nulls_last=True)),
    "worst": ("Lowest score", F("score").asc(nulls_last=True)),
}


def readable(request: HttpRequest, name: str) -> Release:
    if not NAME.fullmatch(name):
        raise Http404
    ready = Release.objects.filter(state=Release.State.READY, name=name)
    return ready.filter(published=True).first() or get_object_or_404(visible(ready, request.user))


def overview(release: Release) -> dict[str, Any]:
    """What the public page and the admin's both show."""
    manifest = release.manifest
    figures = {
        "Sources": manifest["sources"],
        "Clips": manifest["stimuli"],
        "Video files": manifest["clips"],
        "Votes": manifest.get("votes"),
        "Raters": manifest.get("raters"),
    }
    files = sorted(
        release.files.items(), key=lambda file: (file[0][:7] != "stimuli", file[0].lower())
    )
    return {
        "release": release,
        "figures": {label: count for label, count in figures.items() if count},
        "notices": [*wording.notices(manifest), *manifest.get("warnings", ())],
        "files": [(name, size, describe_file(name)) for name, size in files],
    }


@require_safe
def release_list(request: HttpRequest) -> HttpResponse:
    rows = Release.objects.filter(published=True).defer("plots").order_by("-published_at", "-pk")
    page = Paginator(rows, RELEASES_PER_PAGE).get_page(request.GET.get("page"))
    listed = [(release, wording.summary(release.manifest)) for release in page]
    return render(request, "aggregation/public/list.html", {"page": page, "listed": listed})


@require_safe
def release_page(request: HttpRequest, name: str) -> HttpResponse:
    release = readable(request, name)
    charts = [
        chart([Series(**plot["series"])], **{k: v for k, v in plot.items() if k != "series"})
        for plot in release.plots.get("charts", ())
    ]
    year = release.published_at.year if release.published_at else None
    context = overview(release) | {
        "summary": wording.summary(release.manifest),
        "charts": charts,
        "splits": [(split, release.manifest["splits"][split]) for split in SPLITS],
        "citation": wording.bibtex(release.manifest, year),
        "newer": Release.objects.filter(previous=release, published=True).first(),
        "files_url": request.build_absolute_uri("files"),
    }
    return render(request, "aggregation/public/release.html", context)


@require_safe
def clip_browser(request: HttpRequest, name: str) -> HttpResponse:
    release = readable(request, name)
    asked = {
        key: request.GET.get(key, "").replace("\0", "")[:200] for key in ("q", "split", "order")
    }
    clips = release.clips.order_by(ORDERS.get(asked["order"], ORDERS["name"])[1], "pk")
    for word in asked["q"].split()[:5]:
        named = Q(stimulus__icontains=word) | Q(content__icontains=word)
        clips = clips.filter(named | Q(condition__icontains=word))
    if asked["split"] in SPLITS:
        clips = clips.filter(split=asked["split"])
    context = {
        "release": release,
        "page": Paginator(clips, CLIPS_PER_PAGE).get_page(request.GET.get("page")),
        "asked": asked,
        "splits": SPLITS,
        "orders": {key: label for key, (label, _) in ORDERS.items()},
    }
    return render(request, "aggregation/public/clips.html", context)


@require_safe
def release_file(request: HttpRequest, name: str, file: str) -> HttpResponseBase:
    return serve_file(request, readable(request, name), file)
