"""`bethink markdown`."""

import click

from bethink_adapters.cli.common import call_or_print, json_option, text_or_stdin
from bethink_adapters.cli.output import say
from bethink_adapters.cli.text_command import TextGroup
from bethink_adapters.formatting.text import counted


@click.group(cls=TextGroup, epilog='Example: bethink markdown append "I prefer tabs"')
def markdown() -> None:
    """Keep memories in Markdown files, which every project's search covers."""


@markdown.command(epilog='Example: bethink markdown append --daily "Shipped the cart"')
@click.argument("text")
@click.option("--daily", is_flag=True, help="To today's file, and not to MEMORY.md.")
@json_option
def append(text: str, daily: bool, as_json: bool) -> None:
    """Add TEXT (- reads stdin) to MEMORY.md, and print where it went."""
    if added := call_or_print("markdown.append", as_json, content=text_or_stdin(text), daily=daily):
        say(f"{added['path']}:{added['line']}")


@markdown.command(epilog="Example: bethink markdown sync")
@click.option("--rebuild", is_flag=True, help="Read every file, changed or not.")
@json_option
def sync(rebuild: bool, as_json: bool) -> None:
    """Index the files that have changed now, and name any that cannot be read."""
    if synced := call_or_print("markdown.sync", as_json, doing="Reading", rebuild=rebuild):
        say(f"Read {counted(synced['files'], 'file')}")
