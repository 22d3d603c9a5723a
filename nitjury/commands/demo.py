from pathlib import Path

import click

from nitjury.commands.serve import PORT
from nitjury.supervisor import Installation, running_installation


@click.command()
@click.option(
    "--clips",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of HDR clips. Without it, the demo draws its own.",
)
@click.option(
    "--exit", "then_exit", is_flag=True, help="Stop at the end, and do not go on serving."
)
@click.option("--port", type=PORT, help="[default: 8000, or any free port with --exit]")
def demo(clips: Path | None, then_exit: bool, port: int | None) -> None:
    """Run the whole pipeline, from clips to a release, with a simulated crowd."""
    if port is None:
        port = 0 if then_exit else 8000
    with running_installation(port) as installation:
        _run_and_report(installation, clips, then_exit)
        if not then_exit:
            click.echo("Ctrl-C stops the server; 'nitjury serve' starts it again.", err=True)
            installation.watch_until_interrupted()


def _run_and_report(installation: Installation, clips: Path | None, then_exit: bool) -> None:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    from annotation.models import Vote
    from nitjury.accounts import first_administrator, login_notice
    from nitjury.demo.pipeline import Demo

    login = login_notice()
    owner = first_administrator()
    assert owner
    columns = [*Progress.get_default_columns()[:3], TimeElapsedColumn()]
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=4) as bars:
        stages = Demo(installation, bars, owner)
        collection = stages.collect(clips)
        study = stages.simulated_study(collection)
        release = stages.release(study)
        to_try = stages.open_study(collection)

    sources = study.stimuli.values("content").distinct().count()
    votes = Vote.objects.filter(session__study=study).count()
    lines = {
        "Clips": f"{study.stimuli.count()} renditions of {sources} sources",
        "Crowd": f"{study.sessions.count()} simulated raters cast {votes:,} votes; "
        f"{study.sessions.filter(use=False).count()} were screened out",
        "Release": f"{release.folder} (simulated scores)",
    }
    if not then_exit:
        site = installation.local_url
        lines |= {
            "Its page": site + release.get_absolute_url(),
            "Its board": f"{site}/boards/{release.name}/",
            "Rate clips": to_try.rater_link,
            "Admin": f"{site}/admin/",
        }
    for title, text in (lines | {"Login": login}).items():
        click.echo(f"{title:<12}{text}")
