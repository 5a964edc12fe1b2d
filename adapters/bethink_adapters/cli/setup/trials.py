"""The doctor starts the hook and the MCP server as a connected agent would, and hears them out."""

import json
import os
import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from bethink.version import VERSION
from bethink_adapters.cli.readiness import last_line
from bethink_adapters.cli.setup import entries
from bethink_adapters.cli.setup.inspection import blockers_of
from bethink_adapters.cli.setup.plan import Connection, this_machine
from bethink_adapters.formatting.text import relative
from bethink_support.agents.contract import Server
from bethink_support.agents.machine import Problem
from bethink_support.agents.spool import DEADLINE_VARIABLE, TRIAL_VARIABLE, Spool, trial_reply

_SECONDS = 60
_OPENING = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "bethink-doctor", "version": VERSION},
}
_MESSAGES: list[dict[str, object]] = [
    {"id": 1, "method": "initialize", "params": _OPENING},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
]


def check(connection: Connection, cwd: Path, *, may_try: bool) -> tuple[list[Problem], str]:
    """The problems, and a note of what works and of the last event."""
    last_event = _last_event(connection)
    if blockers_of(connection, cwd):
        return [
            ("Its settings keep a part of Bethink from running", "See `agents` above")
        ], last_event
    if not may_try:
        return [], f"not tried; {last_event}"

    problems = [*_try_hook(connection, cwd), *_try_servers(connection, cwd)]
    works = "hook and MCP server answer" if connection.has_hooks else "MCP server answers"
    return problems, last_event if problems else f"{works}; {last_event}"


def _last_event(connection: Connection) -> str:
    if not connection.has_hooks:
        return "it has no hooks, so it sends no events"
    if (at := Spool(connection.home.path).last_event_of(connection.agent.name)) is None:
        return "no event yet"

    return f"last event {relative(datetime.fromtimestamp(at, UTC))}"


def _try_hook(connection: Connection, cwd: Path) -> Iterator[Problem]:
    agent, session = connection.agent, f"trial-{os.urandom(6).hex()}"
    if (payload := agent.sample_start(session, str(cwd))) is None:
        return

    command = ["/bin/sh", "-c", connection.launch.hook_command]
    variables = {TRIAL_VARIABLE: "1", DEADLINE_VARIABLE: str(_SECONDS / 2)}
    output, complaint = _run(command, json.dumps(payload), variables, cwd)

    if trial_reply(session, Spool(connection.home.path)) not in output:
        problem = f"Its hook gives no context at a session's start: {complaint or 'no answer'}"
        yield problem, "Fix that, and run `bethink doctor` again"


def _try_servers(connection: Connection, cwd: Path) -> Iterator[Problem]:
    for server in (ours for ours in connection.registrations if isinstance(ours, Server)):
        entry = this_machine().value(server.file, *server.keys)
        if entry.get("disabled") is True or entry.get("enabled") is False:
            yield f"Its MCP server is switched off in {server.file}", "Switch it on there"
        elif not entries.is_remote(entry) and (failure := _failure_of_server(entry, cwd)):
            advice = f"Check Bethink's entry in {server.file}"
            yield f"Its MCP server lists no tools: {failure}", advice


def _failure_of_server(entry: dict[str, object], cwd: Path) -> str | None:
    program, variables = entry.get("command"), entry.get("env") or entry.get("environment")
    parts = [
        part if isinstance(part, list) else [part] for part in (program, entry.get("args", []))
    ]
    lines = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in _MESSAGES)

    command = [str(word) for part in parts for word in part]
    added = (
        {name: str(value) for name, value in variables.items()}
        if isinstance(variables, dict)
        else {}
    )
    output, complaint = _run(command, lines, added, cwd)
    return None if '"inputSchema"' in output else complaint or output[-200:].strip() or "no answer"


def _run(command: list[str], text: str, variables: dict[str, str], cwd: Path) -> tuple[str, str]:
    """What it prints, and the last line of its errors."""
    try:
        done = subprocess.run(
            command,
            input=text.encode(),
            capture_output=True,
            timeout=_SECONDS,
            env=os.environ | variables,
            cwd=cwd,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        return "", str(error)

    return done.stdout.decode(errors="replace"), last_line(done.stderr)
