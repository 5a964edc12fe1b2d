"""`bethink why`."""

from typing import TYPE_CHECKING, Any

import click

from bethink_adapters.cli.common import (
    call_or_print,
    current_home,
    full_session_id,
    json_option,
    project_option,
)
from bethink_adapters.cli.numbers import WholeNumber
from bethink_adapters.cli.output import print_info, say, warn, when
from bethink_adapters.formatting.injections import amount, evidence
from bethink_adapters.formatting.text import one_line
from bethink_support.agents.spool import Spool

if TYPE_CHECKING:
    from bethink.contracts.session import Candidate, Injection

_OCCASIONS = {
    "start": "Session start",
    "prompt": "Prompt",
    "file": "File",
    "error": "Error",
    "unknown": "Injection",
}
_LONGEST_PROMPT = 200
_LONGEST_EXCERPT = 68
_NONE = "No agent has asked for context here yet. Connect one with `bethink setup`."
_PAUSED = (
    "Capture is paused, so new prompts are not recorded; `bethink capture resume` ends the pause"
)


@click.command(epilog="Example: bethink why --limit 3")
@click.option("--limit", type=WholeNumber(1, 200), default=10, show_default=True)
@click.option("--session", metavar="ID", help="Only this session's.")
@project_option
@json_option
def why(limit: int, session: str | None, project: str | None, as_json: bool) -> None:
    """Show what the latest prompts were given and why, and what was held back."""
    import msgspec

    from bethink.contracts.session import Injection

    session = session and full_session_id(session)
    request: dict[str, Any] = {"limit": limit, "sessionId": session, "project": project}
    if not (page := call_or_print("session.injections", as_json, **request)):
        return

    if Spool(current_home().path).paused:
        warn([_PAUSED])
    if not page["items"]:
        print_info("Nothing is on record for this session." if session else _NONE)

    for place, injection in enumerate(msgspec.convert(page["items"], list[Injection])):
        if place:
            say()
        _print_injection(injection)


def _print_injection(injection: "Injection") -> None:
    subagent = f", subagent {injection.subagent}" if injection.subagent else ""
    say(_heading(injection), bold=True)
    say(one_line(f"{when(injection.at)}, session {injection.session_id}{subagent}"), dim=True)

    say(f"  Given {amount(injection)}", fg="green" if injection.given else None)
    for candidate in injection.given:
        _print_candidate(candidate)

    if held := injection.held_back:
        say(f"  Held back: {one_line(held.objection)}", fg="yellow")
        _print_candidate(held)
    if injection.note:
        say(f"  {one_line(injection.note)}")


def _heading(injection: "Injection") -> str:
    occasion, text = _OCCASIONS[injection.kind], one_line(injection.text, _LONGEST_PROMPT)
    if injection.kind == "prompt" and not text:
        text = "(its text was not kept, or has been forgotten)"

    return f"{occasion}: {text}" if text else occasion


def _print_candidate(candidate: "Candidate") -> None:
    say(f"    {one_line(candidate.id)}  {one_line(candidate.excerpt, _LONGEST_EXCERPT)}".rstrip())
    if reasons := evidence(candidate):
        say(f"      {one_line(reasons)}", dim=True)
