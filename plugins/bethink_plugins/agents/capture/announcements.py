"""The events that tell other plugins, such as user hooks, what an agent has done."""

from pathlib import Path
from typing import Any

from bethink import Event
from bethink.contracts.host import FilterText
from bethink_plugins.agents.capture.events import HookEvent, Step

_NAMES = {"start": "sessionStart", "prompt": "prompt", "answer": "answer", "end": "sessionEnd"}


def agent_event(
    event: HookEvent, step: Step | None, project: str | None, root: Path, filter_text: FilterText
) -> Event | None:
    data = {"agent": event.agent, "sessionId": event.session, "project": project, "cwd": event.cwd}

    if step or event.kind == "other_tool":
        return Event("agent.toolUse", data | _tool_fields(event, step, root, filter_text))
    if event.kind in _NAMES:
        return Event(f"agent.{_NAMES[event.kind]}", data | {"text": filter_text(event.text).text})

    return None


def _tool_fields(
    event: HookEvent, step: Step | None, root: Path, filter_text: FilterText
) -> dict[str, Any]:
    paths = [str(root / path) for path in step.paths] if step else []
    fields = {n: filter_text(v).text if isinstance(v, str) else v for n, v in event.input.items()}
    if step:
        fields |= {"command": step.text} if step.kind == "command_run" else {"file_path": paths[0]}

    return {"toolName": event.tool, "toolInput": fields, "paths": paths, "failed": event.failed}
