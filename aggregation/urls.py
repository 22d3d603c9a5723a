from django.urls import URLPattern

app_name = "aggregation"
urlpatterns: list[URLPattern] = []
