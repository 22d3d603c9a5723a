from django.urls import path
from django.views.generic import RedirectView

from annotation.gate import views

urlpatterns = [
    path("check", views.public_page, name="display-check"),
    path("check/", RedirectView.as_view(pattern_name="annotation:display-check")),
    path("check/clips/<slug:kind>-<slug:transfer>-<slug:codec>.mp4", views.clip, name="gate-clip"),
    path("check/<str:token>/", views.public_check, name="public-gate"),
    path("check/<str:token>/file", views.public_check_file),
    path("gate/<str:token>/", views.check, name="gate"),
    path("gate/<str:token>/file", views.check_file),
]
