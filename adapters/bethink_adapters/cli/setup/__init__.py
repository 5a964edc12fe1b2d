"""`bethink setup`: connects an agent, for this user."""

import click

from bethink_adapters.cli.common import current_home, open_client
from bethink_adapters.cli.output import print_info, say, warn
from bethink_adapters.cli.progress import wait_until_indexed

_STILL_TO_DO = {
    "claude-code": "Restart Claude Code. It asks once before it uses each of Bethink's tools.",
    "codex": "Restart Codex and trust the hooks with /hooks. Until then it skips them in silence.",
    "gemini-cli": "Restart Gemini CLI. Hooks and tools run only in folders that you trust.",
    "cursor": "Restart Cursor. It gets the tools; nothing is captured or injected by itself.",
}
AGENTS = list(_STILL_TO_DO)


@click.command(epilog="Example: bethink setup claude-code")
@click.argument("agent", type=click.Choice(AGENTS))
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
@click.option("--remove", is_flag=True, help="Disconnect it. The memories stay.")
def setup(agent: str, dry_run: bool, remove: bool) -> None:
    """Register Bethink's MCP server and hooks in an agent's settings, keeping all else."""
    from bethink_adapters.cli.config_file import load
    from bethink_adapters.cli.setup.agents import planned_files

    home = current_home()
    if not remove:
        load(home)

    # Every file is read and changed in memory first, so that one bad file leaves all untouched.
    changed = [file for file in planned_files(agent, home, remove=remove) if file.prepare()]

    for file in changed:
        if dry_run:
            say(file.difference())
        else:
            file.write()
            print_info(f"Wrote {file.path}")

    if not changed:
        print_info(f"{agent} is {'not connected' if remove else 'connected already'}")
    if dry_run or remove:
        return

    client = open_client(background=True)
    if client.call("system.status")["embedder"]["state"] not in ("ready", "off"):
        print_info("Fetching the model, if it is not here yet")
    if reason := wait_until_indexed(client, backlog=False):
        warn([f"{reason}. Search is by keyword only until it is there."])

    print_info(_STILL_TO_DO[agent])
