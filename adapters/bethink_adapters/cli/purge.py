"""`bethink purge`, and what the commands that purge share."""

import sys
from typing import Any

import click

from bethink_adapters.cli.common import call_or_print, json_option, text_or_stdin
from bethink_adapters.cli.output import print_info, say
from bethink_adapters.cli.text_command import TextCommand
from bethink_adapters.formatting.text import counted

DOING = "Rewriting the database and its backups"

purge_option = click.option(
    "--purge", is_flag=True, help="Also erase its text from the database's files and backups."
)

_NOUNS = {
    "chatMessage": "chat message",
    "event": "timeline event",
    "execution": "job",
    "injection": "injection record",
    "openTurn": "open turn",
}
_IDS_SHOWN = 10


@click.command(cls=TextCommand, epilog="Example: bethink purge")
@click.argument("text", required=False)
@click.option("--dry-run", is_flag=True, help="Say what in the store holds it, and change nothing.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
def purge(text: str | None, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Erase a secret from all that holds it, backups too.

    Without TEXT it asks, which keeps the secret out of your shell's history; - reads stdin.
    """
    if not (yes or dry_run or sys.stdin.isatty()):
        raise click.UsageError("A purge cannot be undone; add --yes, or try --dry-run")

    if text is None and sys.stdin.isatty():
        secret = click.prompt("Text to purge", hide_input=True, err=True)
    else:
        secret = text_or_stdin("-" if text is None else text)

    if dry_run or not yes:
        request: dict[str, Any] = {"doing": "Searching", "text": secret, "dryRun": True}
        if seen := call_or_print("store.purge", as_json and dry_run, **request):
            _print_holders("It is in", seen["found"], "Nothing in the store holds it")
        if dry_run:
            return
        click.confirm("Erase it from the store and its backups for good?", abort=True, err=True)

    if purged := call_or_print("store.purge", as_json, doing=DOING, text=secret):
        _print_holders("Purged it from", purged["found"], "Found it nowhere")
        _print_backups(purged)


def print_purged(name: str, purged: dict[str, Any]) -> None:
    print_info(f"Purged {name}")
    _print_backups(purged)


def _print_backups(purged: dict[str, Any]) -> None:
    print_info(
        "These may still hold it:" if purged["backups"] else "No backup in the home holds it"
    )
    for path in purged["backups"]:
        say(path)


def _print_holders(heading: str, found: dict[str, list[str]], none: str) -> None:
    print_info(f"{heading}:" if found else none)

    for kind, ids in found.items():
        noun = _NOUNS.get(kind, kind)
        amount = counted(len(ids), noun, "memories" if kind == "memory" else f"{noun}s")
        has_names = len(ids) <= _IDS_SHOWN and not ids[0].startswith("[")
        print_info(f"  {amount}: {', '.join(ids)}" if has_names else f"  {amount}")
