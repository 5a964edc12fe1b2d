"""The events that tell other plugins, such as user hooks, what an agent has done."""

from pathlib import Path

from bethink import Event
from bethink.contracts.host import FilterText
from bethink_plugins.agents.capture.events import HookEvent, Step

_NAMES = {"start": "sessionStart", "prompt": "prompt", "answer": "answer", "end": "sessionEnd"}


def agent_event(
    event: HookEvent, step: Step | None, project: str | None, root: Path, filter_text: FilterText
) -> Event | None:
    data = {"agent": event.agent, "sessionId": event.session, "project": project, "cwd": event.cwd}
    if event.kind in _NAMES:
        return Event(f"agent.{_NAMES[event.kind]}", data | {"text": filter_text(event.text).text})
    if not (step or event.kind == "other_tool"):
        return None

    paths = [str(root / path) for path in step.paths] if step else []
    fields = {n: filter_text(v).text if isinstance(v, str) else v for n, v in event.input.items()}
    if step:
        fields |= {"command": step.text} if step.kind == "command_run" else {"file_path": paths[0]}

    tool = {"toolName": event.tool, "toolInput": fields, "paths": paths, "failed": event.failed}
    return Event("agent.toolUse", data | tool)
