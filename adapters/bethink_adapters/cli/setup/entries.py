"""Adds Bethink's hooks and MCP server to the data of a settings file, and takes them out."""

import copy
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from bethink_adapters.cli.setup.files import SettingsFile
from bethink_support.agents.contract import Hooks, Server
from bethink_support.agents.machine import OUR_VARIABLES, RegisteredHook

# They lead to a place in a file's data.
Keys = tuple[str, ...]

_WORD = r"""(?:[^\s'";|&<>]|'[^']*+'|"[^"]*+")++"""
_ASSIGNMENT = re.compile(rf"(?<!\S)(\w++)=(?:{_WORD})? ++")
# It runs our hook and nothing else. A command that does more is the user's.
_PLAIN_COMMAND = re.compile(
    rf"(?P<variables>(?:\w++=(?:{_WORD})? ++)*+)(?P<program>{_WORD})"
    rf" --agent(?: {_WORD})++(?: \|\| true)?"
)


def holds(file: SettingsFile, ours: Server | Hooks) -> bool:
    if isinstance(ours, Server):
        return value_at(file.data, ours.keys) is not None

    return any(registered_hooks(file.data))


def existing_places(file: SettingsFile, ours: Server | Hooks) -> list[Keys]:
    """Those of the places that `add` would make which are there already."""
    if isinstance(ours, Server):
        places = [ours.keys[:length] for length in range(1, len(ours.keys))]
    else:
        places = [("hooks",), *(("hooks", e) for e in ours.items), *((key,) for key in ours.beside)]

    return [keys for keys in places if value_at(file.data, keys) is not None]


def add(file: SettingsFile, ours: Server | Hooks) -> None:
    if isinstance(ours, Server):
        _add_server(file, ours)
        return

    for key, value in ours.beside.items():
        file.data.setdefault(key, value)
    _set_hooks(file, ours.items, ())


def remove(file: SettingsFile, ours: Server | Hooks, theirs: Collection[Keys]) -> None:
    """What this leaves empty goes too, unless it is one of the user's places."""
    if isinstance(ours, Server):
        del value_at(file.data, ours.keys[:-1])[ours.keys[-1]]
        _prune(file.data, ours.keys[:-1], theirs)
        return

    _set_hooks(file, {}, theirs)
    for key, value in () if file.data.get("hooks") else ours.beside.items():
        if file.data.get(key) == value and (key,) not in theirs:
            del file.data[key]


def registered_hooks(data: object) -> Iterator[RegisteredHook]:
    events = value_at(data, ("hooks",))

    for event, items in events.items() if isinstance(events, dict) else ():
        for group, item in enumerate(items) if isinstance(items, list) else ():
            for place, hook in enumerate(_hooks_in(item)):
                if command := _our_command(hook):
                    yield RegisteredHook(event, group, place, command)


def value_at(data: Any, keys: Keys) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None

    return data


def is_remote(entry: Mapping[str, Any]) -> bool:
    return not entry.keys().isdisjoint(("url", "httpUrl", "serverUrl"))


def _add_server(file: SettingsFile, server: Server) -> None:
    entry = file.data
    for key in server.keys:
        entry = file.part(entry, key, dict)

    if is_remote(entry):  # the user has chosen a server elsewhere
        return

    # One that is left over would send the server to another store than the hooks.
    for key in ("env", "environment"):
        if isinstance(variables := entry.get(key), dict) and variables.keys() & OUR_VARIABLES:
            entry[key] = {name: v for name, v in variables.items() if name not in OUR_VARIABLES}
            if not (entry[key] or key in server.entry):
                del entry[key]

    _merge(file, entry, server.entry)


def _merge(file: SettingsFile, entry: dict[str, Any], wanted: Mapping[str, Any]) -> None:
    """What the user has added to our entry stays."""
    for name, value in wanted.items():
        if isinstance(value, dict):
            _merge(file, file.part(entry, name, dict), value)
        elif isinstance(value, list) and name not in ("args", "command"):
            listed = file.part(entry, name, list)
            listed += [item for item in value if item not in listed]
        else:
            entry[name] = value


def _set_hooks(file: SettingsFile, wanted: Mapping[str, Any], theirs: Collection[Keys]) -> None:
    events, registered = file.part(file.data, "hooks", dict), list(registered_hooks(file.data))

    for event in dict.fromkeys([*wanted, *(hook.event for hook in registered)]):
        items, emptied = file.part(events, event, list), []

        for place in dict.fromkeys(hook.group for hook in registered if hook.event == event):
            if others := [hook for hook in _hooks_in(items[place]) if not _our_command(hook)]:
                items[place]["hooks"] = others
            else:
                emptied.append(place)

        # In the same place, as Codex trusts a hook by its position.
        if event in wanted and emptied:
            place = emptied.pop(0)
            items[place] = _with_adjustments(wanted[event], _hooks_in(items[place])[0])
        elif event in wanted:
            items.append(dict(wanted[event]))

        items[:] = [item for place, item in enumerate(items) if place not in emptied]
        _prune(file.data, ("hooks", event), theirs)


def _with_adjustments(item: Mapping[str, Any], old: Any) -> dict[str, Any]:
    """A longer timeout stays, and so do the keys and variables that the user has given our hook."""
    item = copy.deepcopy(dict(item))
    hook = _hooks_in(item)[0]

    for key, value in old.items():
        if key.startswith("timeout") and isinstance(value, int | float):
            hook[key] = max(value, hook.get(key, 0))
        elif key in hook and (command := _plain_command(value)):
            assignments = _ASSIGNMENT.finditer(command["variables"])
            hook[key] = "".join(a[0] for a in assignments if a[1] not in OUR_VARIABLES) + hook[key]
        else:
            hook.setdefault(key, value)

    return item


def _prune(data: dict[str, Any], keys: Keys, theirs: Collection[Keys]) -> None:
    while keys and keys not in theirs and not value_at(data, keys):
        del value_at(data, keys[:-1])[keys[-1]]
        keys = keys[:-1]


def _hooks_in(item: object) -> list[Any]:
    group = value_at(item, ("hooks",))
    return group if isinstance(group, list) else [item]


def _our_command(hook: object) -> str | None:
    return next(filter(_plain_command, hook.values()), None) if isinstance(hook, dict) else None


def _plain_command(value: object) -> re.Match[str] | None:
    found = _PLAIN_COMMAND.fullmatch(value) if isinstance(value, str) else None
    return found if found and found["program"].rstrip("'\"").endswith("bethink-hook") else None
