"""The settings of an agent that keep it from running hooks which are registered."""

import json
import os
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from bethink_adapters.cli.setup.agents import registered_hooks, settings_paths
from bethink_support.git import locate

# What is wrong, and what to do about it.
Problem = tuple[str, str]

_ON_MAC = sys.platform == "darwin"
_MAC = Path("/Library/Application Support")
# Where an administrator puts settings for all of a machine's users.
MANAGED_FOLDERS = {
    "claude-code": _MAC / "ClaudeCode" if _ON_MAC else Path("/etc/claude-code"),
    "codex": Path("/etc/codex"),
    "gemini-cli": _MAC / "GeminiCli" if _ON_MAC else Path("/etc/gemini-cli"),
}

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)


def find_blockers(agent: str, cwd: Path) -> Iterable[Problem]:
    """For a session that starts in this folder."""
    finders = {"claude-code": _of_claude_code, "codex": _of_codex, "gemini-cli": _of_gemini_cli}
    hooks_file = settings_paths(agent)[0]
    return finders[agent](hooks_file, MANAGED_FOLDERS[agent], cwd) if hooks_file else ()


def _of_claude_code(user: Path, system: Path, cwd: Path) -> Iterator[Problem]:
    managed = [system / "managed-settings.json", *sorted(system.glob("managed-settings.d/*.json"))]
    local = [folder / ".claude/settings.local.json" for folder in (locate(cwd).root, cwd)]
    project = [cwd / ".claude/settings.json", *local]

    # A project cannot switch on what the user has switched off.
    for files in ([user], project, managed):
        file, value = _in_force(files, "disableAllHooks")
        if value is True:
            yield _blocked("claude-code", "disableAllHooks", file, system)

    for key in ("allowManagedHooksOnly", "strictPluginOnlyCustomization"):
        file, value = _in_force(managed, key)
        if value is True or (isinstance(value, list) and "hooks" in value):
            yield _blocked("claude-code", key, file, system)

    for name in ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"):
        file, value = _in_force([user, *managed], "env", name)
        if str(value if file else os.environ.get(name)).lower() in ("1", "true", "yes", "on"):
            yield _blocked("claude-code", name, file, system)


def _of_codex(hooks_file: Path, system: Path, cwd: Path) -> Iterator[Problem]:
    user, requirements = hooks_file.with_name("config.toml"), system / "requirements.toml"
    root = locate(cwd).root
    folders = [folder for folder in (*reversed(cwd.parents), cwd) if folder.is_relative_to(root)]

    is_trusted = any(_value(user, "projects", str(f), "trust_level") == "trusted" for f in folders)
    project = [folder / ".codex/config.toml" for folder in folders if is_trusted]
    files = [system / "config.toml", user, *project, system / "managed_config.toml", requirements]

    for key in ("hooks", "codex_hooks"):  # the second is its former name
        file, value = _in_force(files, "features", key)
        if value is False:
            yield _blocked("codex", f"features.{key} = false", file, system)
        if value is not None:
            break

    if _value(requirements, "allow_managed_hooks_only") is True:
        yield _blocked("codex", "allow_managed_hooks_only", requirements, system)

    skipped = []
    for hook in registered_hooks("codex"):
        event = re.sub(r"\B([A-Z])", r"_\1", hook.event).lower()
        names = (hooks_file, hooks_file.parent.resolve() / hooks_file.name, hooks_file.resolve())
        keys = [("hooks", "state", f"{name}:{event}:{hook.group}:{hook.place}") for name in names]

        is_off = any(_value(user, *key, "enabled") is False for key in keys)
        if is_off or not any(_value(user, *key, "trusted_hash") for key in keys):
            skipped.append(hook.event)

    if skipped:
        problem = f"codex skips hooks that are untrusted or switched off: {', '.join(skipped)}"
        yield problem, "Start Codex, and trust and enable Bethink's hooks with /hooks"


def _of_gemini_cli(user: Path, system: Path, cwd: Path) -> Iterator[Problem]:
    def named(variable: str, default: Path) -> Path:
        return Path(os.environ.get(f"GEMINI_CLI_{variable}_PATH") or default)

    managed = named("SYSTEM_SETTINGS", system / "settings.json")
    defaults = named("SYSTEM_DEFAULTS", managed.with_name("system-defaults.json"))
    files = [defaults, user, cwd / ".gemini/settings.json", managed]

    file, value = _in_force(files, "hooksConfig", "enabled")
    if value is False:
        yield _blocked("gemini-cli", "hooksConfig.enabled = false", file, system)

    ours = [hook.command for hook in registered_hooks("gemini-cli")]
    for file in dict.fromkeys(files):
        disabled = _value(file, "hooksConfig", "disabled")
        if isinstance(disabled, list) and any(command in disabled for command in ours):
            yield _blocked("gemini-cli", "an entry in hooksConfig.disabled", file, system)

    trust_file = named("TRUSTED_FOLDERS", user.with_name("trustedFolders.json"))
    rules = (_value(trust_file, str(folder)) for folder in (cwd, *cwd.parents))
    asks_for_trust = _in_force(files, "security", "folderTrust", "enabled")[1] is not False
    asks_for_trust &= os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") != "true"

    # Without a rule, it asks the user.
    if asks_for_trust and next(filter(None, rules), None) == "DO_NOT_TRUST":
        problem = f"gemini-cli runs no hooks in {cwd}, which {trust_file} says not to trust"
        yield problem, "If you trust this folder, say so with /permissions in Gemini CLI"


def _blocked(agent: str, setting: str, file: Path | None, system: Path) -> Problem:
    problem = f"{agent} runs none of Bethink's hooks, because of {setting}"
    if file is None:
        return f"{problem} in the environment", f"Unset it where you start {agent}"

    who = "Ask your administrator to remove" if file.is_relative_to(system) else "Remove"
    return f"{problem} in {file}", f"{who} that setting, and restart {agent}"


def _in_force(files: list[Path], *keys: str) -> tuple[Path | None, Any]:
    """The last of the files that sets the key, and its value there."""
    values = ((file, _value(file, *keys)) for file in reversed(files))
    return next(((file, value) for file, value in values if value is not None), (None, None))


def _value(file: Path, *keys: str) -> Any:
    """None also for a file that cannot be read, of which the agent itself complains."""
    try:
        text = file.read_text("utf-8-sig") if file.is_file() else ""
        is_toml = file.suffix == ".toml"
        found = tomllib.loads(text) if is_toml else json.loads(_STRING_OR_COMMENT.sub(r"\1", text))
    except (OSError, ValueError, RecursionError):
        return None

    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None

    return found
