from django.contrib import admin

from portal.pages import Menu, Page
from studies.models import Study


@admin.register(Study)
class StudyPage(Page):
    menu = Menu("Rating", "how_to_vote", 10)
    fields = ["name", "collection", "members"]
