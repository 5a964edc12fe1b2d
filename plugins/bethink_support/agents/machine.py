"""What `setup` and `doctor` hand to an agent's module. A hook never imports this."""

import os
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from bethink_support.agents.spool import HOOKED_VARIABLE
from bethink_support.git import locate

# What is wrong, and what to do about it.
Problem = tuple[str, str]

SYSTEM_ROOT = Path("/")
# Those that `setup` writes, and takes out again when they no longer apply.
OUR_VARIABLES = ("BETHINK_HOME", "BETHINK_CONFIG", HOOKED_VARIABLE)


class RegisteredHook(NamedTuple):
    event: str
    # Its place in the event's list, and in its group there.
    group: int
    place: int
    command: str


@dataclass(frozen=True)
class Launch:
    """How an agent starts Bethink. Programs are named in full, as its PATH need not have them."""

    bethink: str
    # The hook's program and arguments.
    hook: list[str]
    # Both need these, to find the home and config that were in force for `setup`. One more tells
    # the MCP server if hooks give this agent the brief.
    variables: dict[str, str]
    # Gives the names of the variables that the config refers to.
    config_variables: Callable[[], list[str]]

    @property
    def hook_command(self) -> str:
        """For a shell. If the program were ever missing, the exit code could block a prompt."""
        needed = (each for each in self.variables.items() if each[0] != HOOKED_VARIABLE)
        assignments = [f"{name}={shlex.quote(value)}" for name, value in needed]
        return _unexpandable(" ".join([*assignments, shlex.join(self.hook), "|| true"]))

    def server(self, *arguments: str) -> dict[str, Any]:
        """An MCP server's entry, in the shape that most agents take."""
        if any("$" in text for text in (self.bethink, *self.variables.values())):
            assignments = [f"{name}={value}" for name, value in self.variables.items()]
            script = _unexpandable(shlex.join(["exec", "env", *assignments, self.bethink, "mcp"]))
            passing_on = [f'{script} "$@"', "sh", *arguments] if arguments else [script]
            return {"command": "/bin/sh", "args": ["-c", *passing_on]}

        entry = {"command": self.bethink, "args": ["mcp", *arguments]}
        return entry | ({"env": self.variables} if self.variables else {})


def _unexpandable(script: str) -> str:
    """Several agents expand `$NAME` all over their settings, and have no escape. A shell does."""
    return script.replace("$", "$''")


@dataclass(frozen=True)
class Machine:
    # Gives the data of a JSON or TOML file, or None if it is missing or broken.
    read: Callable[[Path], Any]
    home: Path = field(default_factory=Path.home)
    is_mac: bool = sys.platform == "darwin"

    @property
    def config(self) -> Path:
        return self.path_in("XDG_CONFIG_HOME", self.home / ".config")

    @property
    def app_data(self) -> Path:
        """Where desktop applications keep their settings."""
        return self.home / "Library/Application Support" if self.is_mac else self.config

    def system(self, name: str, on_mac: str = "") -> Path:
        """Where an administrator puts an agent's settings for all users."""
        if self.is_mac and on_mac:
            return SYSTEM_ROOT / "Library/Application Support" / on_mac

        return SYSTEM_ROOT / "etc" / name

    def path_in(self, variable: str, default: Path) -> Path:
        return Path(os.environ.get(variable) or default).expanduser()

    def has_program(self, name: str) -> bool:
        return shutil.which(name) is not None

    def checkout(self, cwd: Path) -> Path:
        return locate(cwd).root

    def value(self, file: Path, *keys: str) -> Any:
        found = self.read(file)
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None

        return found

    def in_force(self, files: Iterable[Path], *keys: str) -> tuple[Path | None, Any]:
        """The last of the files that sets the key, and its value there."""
        values = ((file, self.value(file, *keys)) for file in reversed(list(files)))
        return next(((file, value) for file, value in values if value is not None), (None, None))

    def server_is_off(self, agent: str, setting: str, file: Path | None) -> Problem:
        problem = f"{agent} does not start Bethink's MCP server, because of {setting} in {file}"
        return problem, f"Change that setting, and restart {agent}"

    def server_filters(self, agent: str, files: list[Path]) -> Iterator[Problem]:
        """Gemini CLI's lists of MCP servers, which Qwen Code has too."""
        for key, must_have_us in (("allowed", True), ("excluded", False)):
            file, names = self.in_force(files, "mcp", key)
            if names and isinstance(names, list) and ("bethink" in names) != must_have_us:
                yield self.server_is_off(agent, f"mcp.{key}", file)

    def blocked(self, agent: str, setting: str, file: Path | None) -> Problem:
        """With no file, the setting is an environment variable."""
        problem = f"{agent} runs none of Bethink's hooks, because of {setting}"
        if file is None:
            return f"{problem} in the environment", f"Unset it where you start {agent}"

        is_managed = any(file.is_relative_to(SYSTEM_ROOT / top) for top in ("etc", "Library"))
        who = "Ask your administrator to remove" if is_managed else "Remove"
        return f"{problem} in {file}", f"{who} that setting, and restart {agent}"
