"""`bethink edit`."""

import shutil
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from bethink.errors import ConfigError, ConflictError, ForbiddenError, InvalidInputError
from bethink_adapters.cli.common import json_option, open_client, peek, project_option
from bethink_adapters.cli.output import print_info, print_json, warn
from bethink_adapters.cli.rules import all_rules

if TYPE_CHECKING:
    from bethink import Client, Memory

_USUAL_EDITORS = ("editor", "nano", "vi")


class _Edit(NamedTuple):
    text: str
    # What saves it. The request lacks only the content, and fails if the text has changed since.
    operation: str
    request: dict[str, Any]


@click.command(epilog='Example: EDITOR="code --wait" bethink edit 3f9a1c')
@click.argument("name", metavar="ID")
@project_option
@json_option
def edit(name: str, project: str | None, as_json: bool) -> None:
    """Change the text of a memory, a rule or a note in $VISUAL or $EDITOR."""
    from bethink_support.files.drafts import draft_of

    # Not kept open, as the server may well stop while the user writes.
    with open_client() as client:
        memory = peek(client, name, project)
        change = _prepared(client, memory, project)

    editor, saved = _editor(), None
    with draft_of(change.text.removesuffix("\n") + "\n", ".md") as draft:
        draft.run(editor)
        was_saved = draft.is_changed
        text = _cleaned(draft.read() if was_saved else change.text, memory)

        if text and text != _cleaned(change.text, memory):
            _check_length(text, memory)
            saved = open_client().call(change.operation, {**change.request, "content": text})

    if not text:
        raise InvalidInputError(
            "The text is empty, so nothing was changed. To delete it, use `bethink forget`"
        )

    warnings = saved["warnings"] if saved else []
    if as_json:
        print_json({"id": memory.id, "changed": bool(saved), "warnings": warnings})
        return

    warn(warnings)
    if not saved:
        print_info("The text is the same, so nothing was changed.")
    elif "path" in saved:
        print_info(f"Updated {saved['path']}")
    else:
        print_info(f"Updated {memory.id}; its earlier text is kept.")
    if saved and memory.muted:
        print_info(f"It is still muted. To undo that, run `bethink unmute {memory.id}`.")


def _prepared(client: "Client", memory: "Memory", project: str | None) -> _Edit:
    """Refuses now what could not be saved, before the user has written anything."""
    from bethink_support.attribution import is_a_note, is_shared

    request: dict[str, Any] = {"id": memory.id, "project": project}

    if is_a_note(memory):
        note = client.call("note.get", request)
        return _Edit(note["content"], "note.update", request | {"baseVersion": note["version"]})

    if is_shared(memory):
        return _Edit(memory.content, "sharing.edit", request)
    if memory.origin == "mirror":
        raise ConflictError(f"{memory.id} only repeats {memory.source}; change it there")
    if "\0" in memory.content:
        raise InvalidInputError(f"{memory.id} holds a NUL, which a text file cannot")

    if _is_rule(memory):
        rules = all_rules(project, history=True, only_global=False).items
        if any(rule.id == memory.id and rule.by == "teammate" for rule in rules):
            raise ForbiddenError(f"{memory.id} is {memory.owner}'s rule, which only they can edit")
    if memory.origin == "user":
        request["origin"] = "user"

    return _Edit(memory.content, "memory.update", request | {"baseChecksum": memory.checksum})


def _editor() -> str:
    from bethink_support.files.drafts import chosen_editor

    usual = filter(shutil.which, _USUAL_EDITORS if sys.stdin.isatty() else ())
    if editor := chosen_editor() or next(usual, None):
        return editor

    raise ConfigError('No editor is set; set VISUAL or EDITOR, as in EDITOR="code --wait"')


def _cleaned(text: str, memory: "Memory") -> str:
    """Without what an editor adds by itself. A rule is one line."""
    from bethink_support.files.text_files import with_line_feeds

    text = with_line_feeds(text).removeprefix("\ufeff")
    return " ".join(text.split()) if _is_rule(memory) else text.rstrip()


def _check_length(text: str, memory: "Memory") -> None:
    from bethink.contracts.rules import LONGEST_RULE

    if _is_rule(memory) and len(text) > LONGEST_RULE:
        raise InvalidInputError(f"A rule may have at most {LONGEST_RULE:,} characters")


def _is_rule(memory: "Memory") -> bool:
    return (memory.origin, memory.event_type) == ("user", "rule")
