"""`bethink sessions`."""

import re
from datetime import datetime
from itertools import count
from typing import Any

import click

from bethink_adapters.cli.common import (
    call_or_print,
    full_session_id,
    json_option,
    open_client,
    project_option,
)
from bethink_adapters.cli.numbers import WholeNumber
from bethink_adapters.cli.output import (
    print_fields,
    print_info,
    print_json,
    print_table,
    say,
    source_label,
    when,
)
from bethink_adapters.cli.purge import DOING, print_purged
from bethink_adapters.formatting.text import indented

_LONGEST_SHOWN = 110


@click.group(invoke_without_command=True, epilog="Example: bethink sessions show ID")
@json_option
@click.pass_context
def sessions(context: click.Context, as_json: bool) -> None:
    """List, show, resume, end and purge sessions. Alone, it lists them."""
    if context.invoked_subcommand is None:
        context.invoke(list_, as_json=as_json)


@sessions.command("list", epilog="Example: bethink sessions list --limit 5")
@click.option("--limit", type=WholeNumber(1, 1000), default=20, show_default=True)
@project_option
@json_option
def list_(limit: int, project: str | None, as_json: bool) -> None:
    """List this project's sessions, the latest first."""
    if page := call_or_print("session.list", as_json, limit=limit, project=project):
        header = ("id", "agent", "last active", "status", "prompts")
        empty = "No sessions yet. Connect an agent with `bethink setup`."
        print_table(header, map(_row, page["items"]), empty)


@sessions.command(epilog="Example: bethink sessions show ID")
@click.argument("id")
@json_option
def show(id: str, as_json: bool) -> None:
    """Print a session's counters and its timeline."""
    client = open_client()
    session = client.call("session.get", {"id": id, "byPrefix": True})
    id = session["id"]
    events: list[Any] = []
    cursor = None

    while True:
        page = client.call("session.timeline", {"id": id, "cursor": cursor, "limit": 1000})
        events += page["items"]
        if not (cursor := page["next"]):
            break

    if as_json:
        print_json({**session, "timeline": events})
    else:
        _print_session(session, events)


@sessions.command(epilog="Example: bethink sessions resume ID")
@click.argument("id")
@json_option
def resume(id: str, as_json: bool) -> None:
    """Make a session active again, and print where it stopped."""
    client, id = open_client(), full_session_id(id)
    session = client.call("session.resume", {"id": id})
    filters = {"sessionId": id, "eventType": "turn"}
    turns = client.list(project=session["project"], filters=filters, limit=1).items

    if as_json:
        print_json(session)
        return

    print_info(f"Resumed {id}")
    for turn in turns:
        if source := source_label(turn):
            say(f"({source})", dim=True)
        say(turn.content)


@sessions.command(epilog="Example: bethink sessions end ID --reason done")
@click.argument("id")
@click.option("--reason", default="ended", show_default=True)
def end(id: str, reason: str) -> None:
    """End a session."""
    id = full_session_id(id)
    open_client().call("session.end", {"id": id, "reason": reason})
    print_info(f"Ended {id}")


@sessions.command(epilog="Example: bethink sessions purge ID --prompt 3")
@click.argument("id")
@click.option("--prompt", type=WholeNumber(1), help="Only its turn; `show` gives the number.")
@json_option
def purge(id: str, prompt: int | None, as_json: bool) -> None:
    """Erase a session's prompts, answers and commands, with the memories made of them."""
    from bethink_support.ids import full_id

    id = full_id(id, [full_session_id(id)], for_good=True)
    if purged := call_or_print("session.purge", as_json, doing=DOING, id=id, prompt=prompt):
        print_purged(f"the turn of prompt {prompt} in {id}" if prompt else id, purged)


def _row(session: Any) -> tuple[object, ...]:
    active, prompts = when(session["lastActiveAt"]), session["counters"]["interactions"]
    return session["id"], session["agent"] or "", active, session["status"], prompts


def _print_session(session: Any, events: list[Any]) -> None:
    reason = f" ({session['endReason']})" if session["status"] == "ended" else ""
    counters = [
        (re.sub("([A-Z])", r" \1", name).lower(), round(value))
        for name, value in session["counters"].items()
        if value is not None
    ]
    about = [("id", session["id"]), ("agent", session["agent"] or "none")]
    print_fields([*about, ("status", session["status"] + reason), *counters])
    day, prompts = None, count(1)

    for event in events:
        at = datetime.fromisoformat(event["at"]).astimezone()
        if at.date() != day:
            say(f"\n{(day := at.date())}", bold=True)

        text = " ".join(event.get("text", "").split())[:_LONGEST_SHOWN]
        kind = f"prompt {next(prompts)}" if event["kind"] == "prompt" else event["kind"]
        say(f"{at:%H:%M:%S}  {kind:11}  {text}".rstrip())
        if "error" in event:
            say(indented(f"failed: {event['error']}"), fg="red")
