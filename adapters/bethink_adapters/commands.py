"""Joins the adapters: the CLI, with the commands that start the other ways in."""

import sys

import click

from bethink_adapters.cli.app import bethink
from bethink_adapters.cli.common import (
    add_config_option,
    current_home,
    named_config,
    project_option,
)

__all__ = ["bethink"]


@bethink.command(epilog="Example: claude mcp add bethink -- bethink mcp")
@click.option("--folder", help="The project's folder [default: this one].")
def mcp(folder: str | None) -> None:
    """Speak MCP on stdin and stdout."""
    from bethink_adapters.mcp.relay import run_relay

    sys.exit(run_relay(named_config(), folder))


@bethink.command(epilog="Example: bethink serve")
@click.option("--on-demand", is_flag=True, hidden=True)
def serve(on_demand: bool) -> None:
    """Run the server in the foreground until it is stopped."""
    from bethink_adapters.server.process import run_server

    run_server(current_home(), on_demand=on_demand)


@bethink.command(epilog="Example: bethink tui --project shop")
@project_option
def tui(project: str | None) -> None:
    """Open the dashboard, to see what your agents know and correct it."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.ClickException("The dashboard needs a terminal; in a script, use the commands")

    from bethink_adapters.tui.launch import run_dashboard

    sys.exit(run_dashboard(current_home(), project))


add_config_option(bethink)
