from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from models_eval import views

app_name = "models_eval"
urlpatterns = [
    path("boards/", views.board_list, name="boards"),
    path("boards/<str:name>/", views.board, name="board"),
    path("boards/<str:name>/submit/", views.submit, name="submit"),
    path("boards/<str:name>/template.csv", views.template_file, name="template"),
    path("boards/<str:name>/<int:entry_id>/", views.entry, name="entry"),
    path("boards/<str:name>/<int:entry_id>/withdraw/", views.withdraw, name="withdraw"),
    path(
        "sign-in/",
        LoginView.as_view(
            template_name="models_eval/boards/sign_in.html", next_page="models_eval:boards"
        ),
        name="sign_in",
    ),
    path("sign-out/", LogoutView.as_view(next_page="models_eval:boards"), name="sign_out"),
]
