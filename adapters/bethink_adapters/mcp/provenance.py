"""Keeps what an agent writes from passing for the user's words, or for the record of a turn."""

from collections.abc import Mapping
from typing import Any

from bethink import Caller, ForbiddenError, NotFoundError
from bethink.contracts.host import Dispatch
from bethink.contracts.memory import DERIVED_FROM
from bethink_support.attribution import only_repeats

TARGET = ("id", "key", "scope", "project")
# The changes that leave a turn's text, date and source as they were captured.
_MARKS = ("tags", "files", "importance", "private", "supersedes")


def check_provenance(
    dispatch: Dispatch, operation: str, arguments: Mapping[str, Any], caller: Caller
) -> None:
    """By operation, so that it also holds for the tools that the config adds."""
    if operation in ("memory.capture", "memory.captureBatch", "memory.update"):
        items = arguments.get("items")
        for each in items if isinstance(items, list) else [arguments]:
            if isinstance(each, dict) and each.get("origin") in ("user", "hook"):
                raise ForbiddenError("origin: only the user and the hooks store text as theirs")

    if operation in ("memory.update", "memory.forget", "memory.mute"):
        target = {name: arguments[name] for name in TARGET if name in arguments}
        try:
            memory = dispatch.call("memory.get", {**target, "peek": True}, caller)
        except NotFoundError:
            return  # the operation says so itself

        if memory.origin == "user":
            raise ForbiddenError(
                f"{memory.id} is in the user's own words. Only the user can change it, by stating"
                f" a new rule or with `bethink rule drop {memory.id}`"
            )
        if operation == "memory.mute":
            return  # it changes no text, and a rule that a turn states still holds
        if memory.origin == "mirror":  # the id may be that of the rule whose shared file this is
            raise only_repeats(memory.id, memory.source)
        if memory.origin == "hook" and arguments.keys() - {*TARGET, *_MARKS}:
            raise ForbiddenError(
                f"{memory.id} records what was said and done, so its text cannot be changed."
                " To correct it, call capture-memory with `supersedes`"
            )

        rules = {**target, "types": [DERIVED_FROM], "direction": "in"}
        removes = operation == "memory.forget" or arguments.get("private")
        is_turn = memory.origin in ("hook", "import")
        if removes and is_turn and dispatch.call("memory.traverse", rules, caller).items:
            raise ForbiddenError(
                f"{memory.id} states a rule in the user's own words, which would go with it."
                f" Only the user can remove it, with `bethink forget {memory.id}`"
            )
