"""Where each agent keeps its settings, and what Bethink puts there."""

import os
import re
import shlex
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from bethink.errors import NotFoundError
from bethink.home import Home
from bethink.paths import VARIABLE
from bethink_adapters.cli.setup.files import SettingsFile

# A second more than the hook allows itself.
_TIMEOUT_SECONDS = 3
_START_TIMEOUT_SECONDS = 5

# Each event, with the tools that it is limited to.
_HOOKS = {
    "claude-code": {
        "SessionStart": "",
        "UserPromptSubmit": "",
        "PreToolUse": "mcp__.*bethink__.*",
        "PostToolUse": "Read|Write|Edit|MultiEdit|NotebookEdit|Bash",
        "PostToolUseFailure": "Bash",
        "SubagentStart": "",
        "Stop": "",
        "SessionEnd": "",
    },
    "codex": {
        "SessionStart": "",
        "UserPromptSubmit": "",
        "PostToolUse": "Bash|apply_patch",
        "SubagentStart": "",
        "Stop": "",
        "SessionEnd": "",
    },
    "gemini-cli": {
        "SessionStart": "",
        "BeforeAgent": "",
        "BeforeTool": "mcp_bethink_.*",
        "AfterTool": "read_file|write_file|replace|run_shell_command",
        "AfterAgent": "",
        "SessionEnd": "",
    },
}
# Codex starts an MCP server without the user's environment.
_FORWARDED = "BETHINK_HOME BETHINK_CONFIG XDG_DATA_HOME XDG_CONFIG_HOME XDG_CACHE_HOME HF_HOME"


class RegisteredHook(NamedTuple):
    event: str
    # Its place in the event's list of groups, and in that group.
    group: int
    place: int
    command: str


def planned_files(agent: str, home: Home, *, remove: bool) -> list[SettingsFile]:
    hooks_path, servers_path = settings_paths(agent)
    files = {path: SettingsFile(path) for path in (hooks_path, servers_path) if path}

    if hooks_path:
        command = None if remove else _hook_command(agent, home)
        _set_hooks(files[hooks_path], hook_groups(agent, command) if command else {})

    key = "mcp_servers" if agent == "codex" else "mcpServers"
    _set_server(files[servers_path], key, None if remove else _server(agent, home))

    return list(files.values())


def state_of(agent: str, home: Home) -> Literal["absent", "connected", "differs"]:
    def would_change(*, remove: bool) -> bool:
        return any(file.prepare() for file in planned_files(agent, home, remove=remove))

    if not would_change(remove=True):
        return "absent"

    return "differs" if would_change(remove=False) else "connected"


def registered_hooks(agent: str) -> Iterator[RegisteredHook]:
    """Ours, as the agent's settings have them now."""
    hooks_path = settings_paths(agent)[0]
    events = SettingsFile(hooks_path).data.get("hooks") if hooks_path else None

    for event, groups in events.items() if isinstance(events, dict) else ():
        for group in _our_group_indexes(groups) if isinstance(groups, list) else ():
            for place, hook in enumerate(groups[group]["hooks"]):
                if _is_ours(hook):
                    yield RegisteredHook(event, group, place, hook["command"])


def hook_groups(agent: str, command: str) -> dict[str, dict[str, Any]]:
    groups = {}

    for event, matcher in _HOOKS[agent].items():
        seconds = _START_TIMEOUT_SECONDS if event == "SessionStart" else _TIMEOUT_SECONDS
        timeout = seconds * 1000 if agent == "gemini-cli" else seconds
        # If the program were ever missing, the shell's exit code could block the prompt.
        hook = {"type": "command", "command": f"{command} || true", "timeout": timeout}
        groups[event] = {**({"matcher": matcher} if matcher else {}), "hooks": [hook]}

    return groups


def settings_paths(agent: str) -> tuple[Path | None, Path]:
    """The files for hooks and for MCP servers."""

    def folder(variable: str, default: Path) -> Path:
        return Path(os.environ.get(variable) or default).expanduser()

    user = Path.home()
    match agent:
        case "claude-code":
            return (
                folder("CLAUDE_CONFIG_DIR", user / ".claude") / "settings.json",
                folder("CLAUDE_CONFIG_DIR", user) / ".claude.json",
            )
        case "codex":
            codex = folder("CODEX_HOME", user / ".codex")
            return codex / "hooks.json", codex / "config.toml"
        case "gemini-cli":
            settings = folder("GEMINI_CLI_HOME", user) / ".gemini/settings.json"
            return settings, settings

    return None, user / ".cursor/mcp.json"


def _program(name: str) -> str:
    """In full, as an agent's PATH need not have it."""
    for folder in (Path(sys.argv[0]).absolute().parent, Path(sysconfig.get_path("scripts"))):
        if (folder / name).is_file():
            return str(folder / name)

    raise NotFoundError(f"The program {name} is missing; reinstall Bethink")


def _variables(home: Home) -> dict[str, str]:
    """The agent gets the home and config that were in force for this command."""
    variables = {"BETHINK_HOME": str(home.path)} if os.environ.get("BETHINK_HOME") else {}
    return variables | ({"BETHINK_CONFIG": str(home.config_file)} if home.config_is_named else {})


def _hook_command(agent: str, home: Home) -> str:
    assignments = [f"{name}={shlex.quote(value)}" for name, value in _variables(home).items()]
    return " ".join([*assignments, shlex.quote(_program("bethink-hook")), "--agent", agent])


def _server(agent: str, home: Home) -> dict[str, Any]:
    server: dict[str, Any] = {"command": _program("bethink"), "args": ["mcp"]}

    if agent == "claude-code":
        server = {"type": "stdio", **server}
    if agent == "cursor":  # it starts its servers in the home folder
        server["args"] += ["--folder", "${workspaceFolder}"]
    if agent == "codex":
        named = re.findall(VARIABLE, home.read_config())
        server["env_vars"] = list(dict.fromkeys([*_FORWARDED.split(), *named]))
    if variables := _variables(home):
        server["env"] = variables

    return server


def _set_server(file: SettingsFile, key: str, wanted: dict[str, Any] | None) -> None:
    if wanted is None:
        if isinstance(servers := file.data.get(key), dict) and "bethink" in servers:
            del servers["bethink"]
            if not servers:
                del file.data[key]
        return

    # What the user has added to our entry stays.
    entry = file.part(file.part(file.data, key, dict), "bethink", dict)
    if "url" in entry or "httpUrl" in entry:
        return  # the user has chosen a server elsewhere

    for name, value in wanted.items():
        if name == "env":
            file.part(entry, name, dict).update(value)
        elif name == "env_vars":
            entry[name] = list(dict.fromkeys([*entry.get(name, ()), *value]))
        else:
            entry[name] = value


def _set_hooks(file: SettingsFile, wanted: dict[str, dict[str, Any]]) -> None:
    if not (wanted or file.data.get("hooks")):
        return

    events = file.part(file.data, "hooks", dict)
    had_ours = [
        e for e, groups in events.items() if isinstance(groups, list) and _our_group_indexes(groups)
    ]

    for event in dict.fromkeys([*wanted, *had_ours]):
        groups = file.part(events, event, list)
        places = _our_group_indexes(groups)

        for place in places:
            groups[place]["hooks"] = [h for h in groups[place]["hooks"] if not _is_ours(h)]

        # In the same place, as Codex trusts a hook by its position.
        emptied = [place for place in places if not groups[place]["hooks"]]
        if event in wanted and emptied:
            groups[emptied.pop(0)] = wanted[event]
        elif event in wanted:
            groups.append(wanted[event])

        groups[:] = [group for place, group in enumerate(groups) if place not in emptied]
        if not groups:
            del events[event]

    if not events:
        del file.data["hooks"]


def _our_group_indexes(groups: list[Any]) -> list[int]:
    """Of the groups that hold a hook of ours."""
    return [
        place
        for place, group in enumerate(groups)
        if isinstance(group, dict)
        and isinstance(group.get("hooks"), list)
        and any(map(_is_ours, group["hooks"]))
    ]


def _is_ours(hook: object) -> bool:
    command = hook.get("command") if isinstance(hook, dict) else None
    return bool(re.search(r"\bbethink-hook'? --agent ", str(command)))
