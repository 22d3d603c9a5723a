from django.contrib import admin

from ingest.models import Collection
from portal.pages import Menu, Page


@admin.register(Collection)
class CollectionPage(Page):
    menu = Menu("Clips", "video_library", 10)
    fields = ["name", "members"]
