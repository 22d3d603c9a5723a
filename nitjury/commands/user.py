import click

from nitjury.commands.database import open_database


@click.command()
@click.argument("name")
@click.option("--admin", is_flag=True, help="Let this person see everything and manage users.")
@click.option("--entrant", is_flag=True, help="A new user who can only submit to leaderboards.")
def user(name: str, admin: bool, entrant: bool) -> None:
    """Add a researcher, or give one a new password. Prints the password."""
    open_database()
    from nitjury.accounts import issue_password

    click.echo(issue_password(name, admin=admin, entrant=entrant))
