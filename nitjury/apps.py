from importlib import import_module

from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class NitjuryConfig(AppConfig):
    name = "nitjury"

    def ready(self) -> None:
        import_module("nitjury.celery")
        autodiscover_modules("tasks", "workflows")
