"""The everyday commands."""

import json
import re
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from bethink.errors import NotFoundError, StorageError
from bethink_adapters.cli.common import (
    by_id_or_key,
    call_or_print,
    filter_options,
    json_option,
    list_option,
    open_client,
    peek,
    project_option,
    session_id,
    text_or_stdin,
    time_filters,
)
from bethink_adapters.cli.grouping import warn_of_similar_projects
from bethink_adapters.cli.numbers import WholeNumber
from bethink_adapters.cli.output import (
    print_fields,
    print_info,
    print_json,
    say,
    source_label,
    warn,
    when,
)
from bethink_adapters.cli.progress import working
from bethink_adapters.cli.purge import DOING, print_purged, purge_option
from bethink_adapters.cli.text_command import TextCommand
from bethink_adapters.formatting.muting import since_and_why
from bethink_adapters.formatting.text import absolute, indented, one_line

if TYPE_CHECKING:
    from bethink.client import Client
    from bethink.contracts.code import Freshness
    from bethink.contracts.memory import Hit, Memory

_FILES_SHOWN = 3


@click.command(
    cls=TextCommand,
    epilog='Example: bethink remember "Prices are integer cents" --file src/cart.py',
)
@click.argument("text")
@click.option("--type", "event_type", default="note", show_default=True, help="What it is.")
@click.option("--key", help="A stable name. Using it again updates the memory.")
@list_option("--tag", "tags", help="Repeatable.")
@click.option("--file", "files", multiple=True, help="PATH, PATH::SYMBOL or PATH:10-24.")
@click.option("--importance", type=click.FloatRange(0, 100), help="[default: 50]")
@list_option("--supersedes", "supersedes", metavar="ID", help="A memory that this replaces.")
@click.option(
    "--private/--no-private",
    default=None,
    help="Keep it out of search. [default: as the memory that it corrects]",
)
@click.option("--global", "everywhere", is_flag=True, help="Show it in every project.")
@project_option
@json_option
def remember(text: str, everywhere: bool, as_json: bool, **options: Any) -> None:
    """Store TEXT (- reads stdin) and print the memory's id."""
    fields = {name: value for name, value in options.items() if value not in (None, ())}
    content = text_or_stdin(text)
    captured = open_client().remember(
        content, scope="global" if everywhere else "project", **fields
    )

    if as_json:
        print_json(captured)
        return

    say(captured.id)
    warn(captured.warnings)
    if captured.status == "updated":
        print_info("Updated the memory under that key; its earlier text is kept.")
    for close in captured.similar:
        source = f" (from {close.source})" if close.source else ""
        print_info(f"Similar to {close.id}{source}: {close.preview}")


@click.command(cls=TextCommand, epilog='Example: bethink recall "how do we store money?"')
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=WholeNumber(1, 1000), default=10, show_default=True)
@filter_options
@click.option("--explain", is_flag=True, help="Show each signal's share of the score.")
@project_option
@json_option
def recall(
    query: tuple[str, ...],
    limit: int,
    explain: bool,
    project: str | None,
    as_json: bool,
    **filters: Any,
) -> None:
    """Find memories by meaning and by keyword."""
    client, filters = open_client(), filters | time_filters()
    found = client.search(
        " ".join(query), limit=limit, explain=explain, project=project, filters=filters
    )

    if as_json:
        print_json(found)
        return

    warn(found.warnings)
    if not found.items:
        print_info("Nothing found. Store a memory with `bethink remember`.")
    if not (found.items or project):
        warn_of_similar_projects(client)

    for hit in found.items:
        print_hit(hit)


@click.command(epilog="Example: bethink show mem_1767225600000_3f9a1c07be")
@click.argument("name", metavar="ID")
@project_option
@json_option
def show(name: str, project: str | None, as_json: bool) -> None:
    """Print a whole memory. ID may also be its key."""
    client = open_client()
    memory = by_id_or_key(lambda which: client.get(**which), name, project=project)

    if as_json:
        print_json(memory)
    else:
        _print_memory(memory)


@click.command(epilog="Example: bethink forget mem_1767225600000_3f9a1c07be")
@click.argument("name", metavar="ID")
@purge_option
@project_option
def forget(name: str, purge: bool, project: str | None) -> None:
    """Delete a memory for good. ID may also be its key."""
    client = open_client()

    if not purge:
        forgotten = by_id_or_key(partial(client.call, "memory.forget"), name, project=project)
        warn(forgotten["warnings"])
        print_info(f"Forgot {forgotten['id']}")
        return

    with working(DOING):
        if _names_a_note(client, name, project):  # a search shows notes too
            purged = client.call("note.purge", {"id": name, "project": project})
        else:
            purged = by_id_or_key(partial(client.call, "memory.purge"), name, project=project)

    warn(purged["warnings"])
    print_purged(purged["id"], purged)


@click.command(epilog="Example: bethink inject --file src/cart.py")
@click.option("--query", metavar="TEXT", help="What a prompt would be given.")
@click.option("--file", "files", metavar="PATH", multiple=True, help="What opening it would.")
@click.option("--error", metavar="TEXT", help="What a command that fails with it would.")
@click.option("--session", metavar="ID", help="Give this session nothing twice.")
@click.option("--max-size", type=WholeNumber(0, 1_000_000), help="In bytes.")
@project_option
@json_option
def inject(
    files: tuple[str, ...], session: str | None, max_size: int | None, as_json: bool, **texts: str
) -> None:
    """Print the context that an agent's hook would get; without options, a session's brief."""
    session = session and session_id(session)
    request: dict[str, Any] = {**texts, "files": files, "sessionId": session, "maxSize": max_size}
    if (context := call_or_print("context.inject", as_json, **request)) and context["text"]:
        say(context["text"])


def _names_a_note(client: "Client", name: str, project: str | None) -> bool:
    with suppress(NotFoundError, StorageError):  # what is gone or damaged can be purged too
        name = peek(client, name, project).id

    return bool(re.fullmatch(r"note_\d+_[0-9a-f]{10}", name))


def print_hit(hit: "Hit") -> None:
    from bethink_support.attribution import is_a_section

    labels = [hit.event_type, when(hit.timestamp), *hit.files[:_FILES_SHOWN]]
    if len(hit.files) > _FILES_SHOWN:
        labels.append(f"+{len(hit.files) - _FILES_SHOWN}")
    if hit.source:
        labels.append(source_label(hit) if hit.origin == "import" else hit.source)
    if hit.summary and is_a_section(hit):  # its headings
        labels.append(one_line(hit.summary))
    if hit.truncated:
        labels.append("(cut; `bethink show` has it whole)")

    say(f"{hit.score:.2f}  {hit.id}  {'  '.join(labels)}", fg="cyan")
    say(indented(hit.content))

    if hit.muted:
        say(indented(f"! MUTED {since_and_why(hit.muted)}"), fg="yellow")
    if hit.freshness and hit.freshness.labels:
        say(indented(f"! {describe_freshness(hit.freshness)}"), fg="yellow")
    for anchor, name in hit.freshness.renamed.items() if hit.freshness else ():
        say(indented(f"Renamed: {anchor} is now {name}"), dim=True)

    if hit.signals:
        shares = sorted(hit.signals.items(), key=lambda entry: -entry[1])
        say(indented("= " + ", ".join(f"{name} {share:+.3f}" for name, share in shares)), dim=True)


def describe_freshness(freshness: "Freshness") -> str:
    label = ", ".join(freshness.labels).upper() or freshness.status
    return f"{label}: {'; '.join(freshness.issues)}" if freshness.issues else label


def _print_memory(memory: "Memory") -> None:
    fields = {
        "id": memory.id,
        "key": memory.key,
        "type": memory.event_type,
        "muted": memory.muted and since_and_why(memory.muted),
        "source": source_label(memory),
        "time": absolute(memory.timestamp),
        "scope": memory.scope + (", private" if memory.private else ""),
        "importance": f"{memory.importance:.0f} ({memory.tier}, {memory.access_count} reads)",
        "summary": memory.summary,
        "tags": ", ".join(memory.tags),
        "files": ", ".join(memory.files),
        "freshness": memory.freshness and describe_freshness(memory.freshness),
        "now at": ", ".join(memory.locations.values()),
        "author": memory.author,
        "session": memory.session_id,
        "branch": memory.git_branch,
        "commit": memory.code and (memory.code.commit or "")[:12],
        "supersedes": ", ".join(memory.supersedes),
        "superseded by": memory.superseded_by,
        "metadata": memory.metadata and json.dumps(memory.metadata, ensure_ascii=False),
        "value": memory.value is not None and json.dumps(memory.value, ensure_ascii=False),
    }
    print_fields((name, value) for name, value in fields.items() if value)
    say(f"\n{memory.content}")

    for version in reversed(memory.history):
        say(f"\nUntil {absolute(version.replaced_at)}:", dim=True)
        say(indented(version.content))
