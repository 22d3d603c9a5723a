from django.urls import URLPattern

app_name = "models_eval"
urlpatterns: list[URLPattern] = []
