"""`bethink note`."""

import html
import re
from collections.abc import Callable
from typing import Any

import click

from bethink_adapters.cli.common import (
    call_or_print,
    json_option,
    list_option,
    project_option,
    text_or_stdin,
)
from bethink_adapters.cli.numbers import WholeNumber
from bethink_adapters.cli.output import print_diff, print_fields, print_info, print_table, say, when
from bethink_adapters.cli.purge import DOING, print_purged, purge_option
from bethink_adapters.cli.text_command import TextGroup
from bethink_adapters.formatting.text import indented

_CATEGORY = click.Choice(["code", "meeting", "idea", "documentation", "task", "general"])
_EXAMPLE_ID = "note_1767225600000_3f9a1c07be"

_tags_option = list_option("--tag", "tags", help="Repeatable.")
_days_option = click.option("--days", type=click.FloatRange(0), help="Changed in so many days.")


@click.group(cls=TextGroup, epilog='Example: bethink note add "Ideas for the cart"')
def note() -> None:
    """Write, find and sync notes. Each is also a Markdown file that you can edit."""


def _command(name: str, example: str) -> Callable[[Callable[..., None]], click.Command]:
    def decorate(function: Callable[..., None]) -> click.Command:
        with_options = project_option(json_option(function))
        return note.command(name, epilog=f"Example: bethink note {name} {example}")(with_options)

    return decorate


@_command("add", '"Ideas for the cart" --tag cart')
@click.argument("text")
@click.option("--title", help="[default: the first line]")
@_tags_option
@click.option("--format", type=click.Choice(["markdown", "plain", "json"]))
@click.option("--category", type=_CATEGORY, help="[default: inferred]")
@click.option("--parent", metavar="ID")
@click.option("--encrypt", "encrypted", is_flag=True, help="Also keeps it out of search.")
@click.option("--global", "scope", flag_value="global", default=None, help="For every project.")
def add(text: str, **options: Any) -> None:
    """Store TEXT (- reads stdin) as a note, and print its id."""
    if created := call_or_print("note.create", content=text_or_stdin(text), **options):
        say(created["id"])
        if created["path"]:
            print_info(f"Wrote {created['path']}")


@_command("show", _EXAMPLE_ID)
@click.argument("id")
def show(**options: Any) -> None:
    """Print a note."""
    if not (found := call_or_print("note.get", **options)):
        return

    fields = {
        "title": found["title"],
        "state": _labels(found),
        "changed": f"{when(found['updatedAt'])}, version {found['version']}",
        "size": f"{found['wordCount']:,} words",
        "file": found["path"],
        "parent": found["parent"],
        **{name: ", ".join(found[name]) for name in ("tags", "related", "backlinks")},
    }
    print_fields((name, value) for name, value in fields.items() if value)
    say(f"\n{found['content']}")


@_command("update", f"{_EXAMPLE_ID} - < draft.md")
@click.argument("id")
@click.argument("text", required=False)
@click.option("--title")
@_tags_option
@click.option("--category", type=_CATEGORY)
@click.option("--parent", metavar="ID")
def update(text: str | None, **options: Any) -> None:
    """Replace a note's text (- reads stdin), or the fields that are given."""
    if changed := call_or_print("note.update", content=text and text_or_stdin(text), **options):
        print_info(f"Now at version {changed['version']}")


@_command("list", "--tag cart --days 7")
@_tags_option
@_days_option
@click.option("--category", type=_CATEGORY)
@click.option("--archived", is_flag=True, help="Those in the archive.")
@click.option("--limit", type=WholeNumber(1, 1000), default=50, show_default=True)
def list_(days: float | None, **options: Any) -> None:
    """List notes, the pinned and the latest first."""
    if not (page := call_or_print("note.list", maxAgeDays=days, **options)):
        return

    rows = [(n["id"], when(n["updatedAt"]), _labels(n), n["title"]) for n in page["items"]]
    empty = "No notes. Write one with `bethink note add`."
    print_table(("id", "changed", "kind", "title"), rows, empty)

    if page["next"]:
        print_info("There are more; raise --limit.")


@_command("search", "coupons --days 30")
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@_tags_option
@_days_option
@click.option("--limit", type=WholeNumber(1, 1000), default=10, show_default=True)
def search(words: tuple[str, ...], days: float | None, **options: Any) -> None:
    """Find notes by meaning and by keyword."""
    if not (
        page := call_or_print("note.search", query=" ".join(words), maxAgeDays=days, **options)
    ):
        return

    for found in page["items"]:
        say(f"{found['score']:.2f}  {found['id']}  {found['title']}", fg="cyan")
        say(indented(html.unescape(re.sub("<mark>([^<]*)</mark>", r"[\1]", found["snippet"]))))
    if not page["items"]:
        print_info("Nothing found.")


@_command("versions", _EXAMPLE_ID)
@click.argument("id")
def versions(**options: Any) -> None:
    """List a note's versions, the latest first."""
    if page := call_or_print("note.versions", limit=1000, **options):
        items = page["items"]
        rows = [(v["version"], when(v["createdAt"]), v["author"], v["summary"]) for v in items]
        print_table(("version", "written", "author", "change"), rows)


@_command("diff", f"{_EXAMPLE_ID} 1 3")
@click.argument("id")
@click.argument("first", metavar="[FROM]", type=WholeNumber(1), required=False)
@click.argument("last", metavar="[TO]", type=WholeNumber(1), required=False)
def diff(first: int | None, last: int | None, **options: Any) -> None:
    """Compare two versions; by default the last two."""
    if result := call_or_print("note.diff", fromVersion=first, toVersion=last, **options):
        print_diff(result["diff"])
        print_info(result["summary"])


@_command("restore", f"{_EXAMPLE_ID} 2")
@click.argument("id")
@click.argument("version", type=WholeNumber(1))
def restore(**options: Any) -> None:
    """Bring back an earlier version's text, as a new version."""
    if restored := call_or_print("note.restore", **options):
        print_info(f"Now at version {restored['version']}")


@_command("pin", _EXAMPLE_ID)
@click.argument("id")
@click.option("--undo", is_flag=True)
def pin(undo: bool, **options: Any) -> None:
    """Put a note first in lists."""
    call_or_print("note.update", pinned=not undo, **options)


@_command("archive", _EXAMPLE_ID)
@click.argument("id")
@click.option("--undo", is_flag=True)
def archive(undo: bool, **options: Any) -> None:
    """Take a note out of lists and search."""
    call_or_print("note.update", archived=not undo, **options)


@_command("delete", _EXAMPLE_ID)
@click.argument("id")
@purge_option
def delete(purge: bool, **options: Any) -> None:
    """Delete a note for good, with its versions and its file."""
    if purge:
        if purged := call_or_print("note.purge", doing=DOING, **options):
            print_purged(purged["id"], purged)
    elif deleted := call_or_print("note.delete", **options):
        print_info(f"Deleted {deleted['id']}")


@note.command(epilog="Example: bethink note sync")
@click.option("--rebuild", is_flag=True, help="Write the files that are gone again.")
@json_option
def sync(**options: Any) -> None:
    """Bring the notes and their files into step now, and print their folder."""
    if synced := call_or_print("note.sync", doing="Syncing", **options):
        say(synced["folder"])


@note.command(epilog="Example: bethink note key > copy-of-the-key.txt")
@json_option
def key(as_json: bool) -> None:
    """Print the key of the encrypted notes, so that you can keep a copy."""
    if exported := call_or_print("note.exportKey", as_json):
        say(exported["key"])


def _labels(found: dict[str, Any]) -> str:
    states = [name for name in ("pinned", "archived", "encrypted") if found[name]]
    return ", ".join([found["category"], *states, *(["CONFLICT"] if found["conflicts"] else [])])
