from django.urls import include, path

app_name = "annotation"
urlpatterns = [path("", include("annotation.gate.urls"))]
