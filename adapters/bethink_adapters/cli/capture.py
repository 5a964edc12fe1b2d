"""`bethink capture`."""

import click

from bethink_adapters.cli.common import current_home
from bethink_adapters.cli.output import print_info
from bethink_support.agents.spool import Spool


@click.command(epilog="Example: bethink capture pause")
@click.argument("action", type=click.Choice(["pause", "resume"]))
def capture(action: str) -> None:
    """Pause or resume automatic capture, for all agents. They still get memories."""
    home = current_home()
    home.create()
    Spool(home.path).pause(action == "pause")
    print_info("Capture is paused" if action == "pause" else "Capture is on")
