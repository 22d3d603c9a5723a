"""Start Django for a command."""

import os

import click


def load_django() -> None:
    """Load the settings and the apps. Models can be imported after this."""
    import django

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "nitjury.settings")
    django.setup()


def open_database() -> None:
    """Load the apps, and bring the database up to date."""
    from django.core.management import call_command

    load_django()
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@click.command()
def migrate() -> None:
    """Create the database, or bring it up to date."""
    open_database()
