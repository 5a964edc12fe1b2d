"""`bethink setup`: connects agents, for this user."""

import click


@click.command(epilog="Example: bethink setup, or bethink setup claude-code")
@click.argument("agent", required=False)
@click.option("--yes", "-y", is_flag=True, help="Answer yes to every question.")
@click.option("--dry-run", is_flag=True, help="Show the changes as a diff, and make none.")
@click.option("--remove", is_flag=True, help="Disconnect instead. The memories stay.")
def setup(agent: str | None, yes: bool, dry_run: bool, remove: bool) -> None:
    """Connect AGENT, or every agent that is installed, keeping all else in its settings.

    With no AGENT, it asks first, and then offers to import their old transcripts and to index this
    repository.
    """
    from bethink_adapters.cli.common import current_home
    from bethink_adapters.cli.setup.dialogue import Setup

    Setup(current_home(), yes=yes, dry_run=dry_run, remove=remove).run(agent)
