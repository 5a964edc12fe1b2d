"""What connecting or disconnecting an agent changes. All is worked out before any is written."""

import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from bethink.errors import ConfigError, NotFoundError
from bethink.home import Home
from bethink.paths import VARIABLE
from bethink_adapters.cli.config_file import write_settings
from bethink_adapters.cli.setup import entries
from bethink_adapters.cli.setup.files import SettingsFile
from bethink_adapters.cli.setup.ledger import Ledger
from bethink_adapters.cli.setup.masked_diff import masked_diff
from bethink_support.agents.catalog import hook_arguments
from bethink_support.agents.contract import MARK, Agent, Hooks, OwnFile, Registration, Server
from bethink_support.agents.machine import Launch, Machine
from bethink_support.agents.spool import HOOKED_VARIABLE, Spool


class Change(NamedTuple):
    path: Path
    # None stands for no file.
    old: str | None
    new: str | None
    # What of ours the file is for, in words.
    what: str
    executable: bool = False

    def difference(self) -> str:
        return masked_diff(self.path, self.old or "", self.new or "")


@dataclass
class Connection:
    agent: Agent
    home: Home

    @cached_property
    def launch(self) -> Launch:
        home = self.home
        variables = {"BETHINK_HOME": str(home.path)} if os.environ.get("BETHINK_HOME") else {}
        variables |= {"BETHINK_CONFIG": str(home.config_file)} if home.config_is_named else {}
        if self.agent.sample_start("any", "/") is not None:  # its hooks ask for the brief
            variables[HOOKED_VARIABLE] = self.agent.name

        hook = [_program("bethink-hook"), *hook_arguments(self.agent.name)]
        return Launch(_program("bethink"), hook, variables, lambda: _variables_in_config(home))

    @cached_property
    def registrations(self) -> list[Registration]:
        return self.agent.registrations(this_machine(), self.launch)

    @property
    def has_hooks(self) -> bool:
        return not all(isinstance(ours, Server) for ours in self.registrations)

    def state(self) -> Literal["absent", "connected", "differs"]:
        if not self.changes(remove=True):
            return "absent"

        return "differs" if self.changes(remove=False) else "connected"

    def changes(self, *, remove: bool) -> list[Change]:
        return list(self._changes(Ledger.of(self.home), remove))

    def apply(self, *, remove: bool) -> list[Change]:
        """It reads the files anew, as an agent may have written one while the user was asked."""
        ledger = Ledger.of(self.home)
        changes = list(self._changes(ledger, remove))

        if not remove:
            for change in changes:
                ledger.note_missing_folders(change.path)
            ledger.save(self.home)

        for change in changes:
            _write(change)

        if remove:
            for change in changes:
                ledger.remove_made_folders(change.path)
            ledger.save(self.home)
            Spool(self.home.path).forget_events_of(self.agent.name)

        return changes

    def _changes(self, ledger: Ledger, remove: bool) -> Iterator[Change]:
        shared: dict[Path, list[Server | Hooks]] = {}

        for ours in self.registrations:
            if not isinstance(ours, OwnFile):
                shared.setdefault(ours.file, []).append(ours)
            elif change := _of_own_file(ours, remove):
                yield change

        for path, parts in shared.items():
            if change := _of_settings(path, parts, ledger, remove):
                yield change


def this_machine() -> Machine:
    def read(path: Path) -> Any:
        try:
            return SettingsFile(path).data
        except ConfigError:  # the agent itself complains of it
            return None

    return Machine(read)


def _of_settings(
    path: Path, parts: list[Server | Hooks], ledger: Ledger, remove: bool
) -> Change | None:
    # A file that never names us need not parse, as its agent may be laxer than we are.
    if remove and "bethink" not in (_text_of(path) or ""):
        return None

    file = SettingsFile(path)
    old = file.text if path.exists() else None
    held = [ours for ours in parts if entries.holds(file, ours)]

    if not (held or remove):
        places = [keys for ours in parts for keys in entries.existing_places(file, ours)]
        ledger.note_file(path, old, places)

    theirs = ledger.theirs.get(str(path), [])
    for ours in held if remove else parts:
        if remove:
            entries.remove(file, ours, theirs)
        else:
            entries.add(file, ours)

    if (text := file.new_text()) == file.text:
        return None

    new = text if text.strip("{} \t\r\n") else ledger.once_emptied(path, text)
    what = " and ".join("hooks" if isinstance(ours, Hooks) else "MCP server" for ours in parts)
    return Change(path, old, new, what)


def _of_own_file(ours: OwnFile, remove: bool) -> Change | None:
    path, old = ours.file, _text_of(ours.file)
    if old is not None and MARK not in old:
        if remove:
            return None
        raise ConfigError(f"{path} is not Bethink's. No file was changed; move it and try again")

    new = None if remove else ours.text
    cannot_run = new is not None and ours.executable and not os.access(path, os.X_OK)
    return Change(path, old, new, "hooks", ours.executable) if new != old or cannot_run else None


def _text_of(path: Path) -> str | None:
    try:
        return path.read_text("utf-8", "replace") if path.exists() else None
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}") from error


def _write(change: Change) -> None:
    try:
        if change.new is None:
            change.path.unlink()
            return

        # An escape stands for a lone surrogate, which JSON can hold and UTF-8 cannot.
        write_settings(change.path, change.new.encode(errors="backslashreplace"))
        if change.executable:
            change.path.chmod(0o700)
    except OSError as error:
        raise ConfigError(f"Cannot change {change.path}: {error.strerror}") from error


def _variables_in_config(home: Home) -> list[str]:
    return re.findall(VARIABLE, home.read_config())


def _program(name: str) -> str:
    for folder in (Path(sys.argv[0]).absolute().parent, Path(sysconfig.get_path("scripts"))):
        if (folder / name).is_file():
            return str(folder / name)

    raise NotFoundError(f"The program {name} is missing; reinstall Bethink")
