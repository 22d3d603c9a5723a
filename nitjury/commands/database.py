"""Start Django for a command."""

import os

import django
from django.core.management import call_command


def open_database() -> None:
    """Load the apps and bring the database up to date. Models can be imported after this."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "nitjury.settings")
    django.setup()
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
