from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path, re_path

from models_eval import views

app_name = "models_eval"
board_pages = [
    path("", views.board, name="board"),
    path("submit/", views.submit, name="submit"),
    path("template.csv", views.template_file, name="template"),
    path("<int:entry_id>/", views.entry, name="entry"),
    path("<int:entry_id>/withdraw/", views.withdraw, name="withdraw"),
]
urlpatterns = [
    path("boards/", views.board_list, name="boards"),
    re_path(r"^boards/(?P<name>[\w.-]+)/", include(board_pages)),
    path(
        "sign-in/",
        LoginView.as_view(
            template_name="models_eval/boards/sign_in.html", next_page="models_eval:boards"
        ),
        name="sign_in",
    ),
    path("sign-out/", LogoutView.as_view(next_page="models_eval:boards"), name="sign_out"),
]
