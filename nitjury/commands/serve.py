import click

from nitjury.supervisor import running_installation

PORT = click.IntRange(0, 65535)


@click.command()
@click.option("--port", type=PORT, default=8000, show_default=True, help="0 takes any free port.")
def serve(port: int) -> None:
    """Run the web server, the workers and the scheduler on this machine. Ctrl-C stops them."""
    with running_installation(port) as installation:
        from nitjury.accounts import login_notice

        click.echo(f"Nitjury is at {installation.local_url}/admin/")
        click.echo(login_notice())
        installation.watch_until_interrupted()
