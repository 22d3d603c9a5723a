from pathlib import Path

import click

from nitjury.commands.database import load_django, open_database


@click.command()
def doctor() -> None:
    """Name what is wrong with this installation."""
    load_django()
    from nitjury.operations.doctor import examine

    faults = 0
    for finding in examine():
        faults += not finding.is_well
        click.echo(f"{'ok' if finding.is_well else 'FAULT':<7}{finding.part:<10}{finding.text}")
    raise SystemExit(1 if faults else 0)


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
def backup(folder: Path) -> None:
    """Copy the whole installation into a new folder. It may go on running meanwhile."""
    open_database()
    from nitjury.operations.backup import back_up

    click.echo(f"Backed up {back_up(folder):,} files to {folder}")


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def restore(folder: Path) -> None:
    """Fill a new installation from a backup, on any database and storage."""
    open_database()
    from nitjury.operations import backup

    backup.restore(folder)
    click.echo(f"Restored {folder}")
