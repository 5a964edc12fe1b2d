"""Tells other plugins, such as user hooks, what an agent has done."""

from pathlib import Path
from typing import Any

from bethink import Event, Host
from bethink_plugins.agents.capture.events import HookEvent, Step

_NAMES = {"start": "sessionStart", "prompt": "prompt", "answer": "answer", "end": "sessionEnd"}


def announce(
    host: Host, event: HookEvent, step: Step | None, project: str | None, root: Path
) -> None:
    data = {"agent": event.agent, "sessionId": event.session, "project": project, "cwd": event.cwd}

    if step or event.kind == "other_tool":
        host.announce(Event("agent.toolUse", data | _of_a_tool(host, event, step, root)))
    elif event.kind in _NAMES:
        text = host.filter_text(event.text).text
        host.announce(Event(f"agent.{_NAMES[event.kind]}", data | {"text": text}))


def _of_a_tool(host: Host, event: HookEvent, step: Step | None, root: Path) -> dict[str, Any]:
    paths = [str(root / path) for path in step.paths] if step else []
    fields = {
        n: host.filter_text(v).text if isinstance(v, str) else v for n, v in event.input.items()
    }
    if step:
        fields |= {"command": step.text} if step.kind == "command_run" else {"file_path": paths[0]}

    return {"toolName": event.tool, "toolInput": fields, "paths": paths, "failed": event.failed}
