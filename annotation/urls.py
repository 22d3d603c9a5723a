from django.urls import include, path

app_name = "annotation"
urlpatterns = [
    path("", include("annotation.rating.urls")),
    path("", include("annotation.gate.urls")),
    path("", include("annotation.channels.urls")),
]
