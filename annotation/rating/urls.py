from django.urls import path

from annotation.rating import api, pages

urlpatterns = [
    path("s/<token>/votes", api.vote),
    path("s/<token>/clips/<int:position>/<int:index>", api.clip),
    path("s/<token>/state", api.state),
    path("s/<token>/resume", api.resume),
    path("s/<token>/consent", api.consent),
    path("s/<token>/quiz", api.quiz),
    path("s/<token>/reports", api.report),
    path("s/<token>/questionnaire", api.questionnaire),
    path("s/<token>/leave", api.leave),
    path("s/<token>/", pages.session_page),
    path("rate/<slug:public_id>/", pages.open_link, name="rate"),
]
