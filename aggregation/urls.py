from django.urls import path

from aggregation import views

app_name = "aggregation"
urlpatterns = [
    path("releases/", views.release_list, name="releases"),
    path("releases/<str:name>/", views.release_page, name="release"),
    path("releases/<str:name>/clips/", views.clip_browser, name="clips"),
    path("releases/<str:name>/files/<path:file>", views.release_file, name="file"),
]
