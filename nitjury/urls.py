from django.contrib import admin
from django.urls import include, path, re_path
from django.views.defaults import page_not_found
from django.views.generic import RedirectView

from nitjury.operations import probes

urlpatterns = [
    path("", include("annotation.urls")),  # First, since nearly every request is a rater's.
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("health", probes.health),
    path("metrics", probes.metrics),
    # The admin's shortcut would redirect any researcher to any row, and so tell its name.
    re_path("^admin/r/", page_not_found, {"exception": None}),
    path("admin/", admin.site.urls),
    path("api/", include("nitjury.api.urls")),
    path("", include("aggregation.urls")),
    path("", include("models_eval.urls")),
]
