"""Sharing a memory as a file in the repository, from any view that shows one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from textual.binding import Binding

from bethink import Hit, InvalidInputError, Memory, NotFoundError, Page, Record
from bethink.contracts.rules import Rule
from bethink_adapters.tui.widgets.dialogs import Confirm
from bethink_adapters.tui.widgets.form import Form
from bethink_adapters.tui.widgets.pane import Pane
from bethink_support.agents.turns import TURN_TYPE
from bethink_support.attribution import is_shared

SHARE_KEY = Binding(
    "w", "share", "Share", tooltip="Share it as a file in the repository, or unshare it"
)

_MOST_SUGGESTED = 100
_TOLD_SECONDS = 5
_OFF = "Sharing through the repository is switched off, as it is with a team's server"
_OF_A_TURN = (
    "A conversation's text stays on this machine. Only what you write here goes into the"
    " repository."
)


class SharedFile(Record):
    id: str
    path: str
    # The user's own memory has changed since.
    outdated: bool = False


class Suggestion(Record):
    memory: Memory
    reason: str


@dataclass
class SharedFiles:
    """Of the user's own memories in a list. A mirror names its file itself."""

    pane: Pane

    def __post_init__(self) -> None:
        self._files: dict[str, SharedFile | None] = {}

    def of(self, id: str) -> SharedFile | None:
        return self._files.get(id)

    async def look_up(self, items: Iterable[Memory | Hit | Rule]) -> None:
        ids = [item.id for item in items]
        try:
            found = await _find(self.pane, ids)
        except NotFoundError:  # the plugin is off
            return

        self._files |= dict.fromkeys(ids) | {file.id: file for file in found}


async def suggestions(pane: Pane) -> list[Suggestion]:
    request = {"limit": _MOST_SUGGESTED, "project": pane.project}
    try:
        return (await pane.ask(Page[Suggestion], "sharing.suggest", **request)).items
    except NotFoundError:
        raise InvalidInputError(_OFF) from None


async def toggle(pane: Pane, id: str) -> None:
    memory = await pane.whole(id)
    try:
        own = next(iter(await _find(pane, [memory.id])), None)
    except NotFoundError:
        raise InvalidInputError(_OFF) from None

    if is_shared(memory):
        await unshare(pane, memory, memory.source or "")
    elif own and not own.outdated:
        await unshare(pane, memory, own.path)
    elif memory.event_type == TURN_TYPE and not memory.private:
        _ask_for_the_decision(pane, memory)
    else:
        await _share(pane, memory.id)


async def unshare(pane: Pane, memory: Memory, path: str) -> None:
    note = f"This deletes {path}. Once you commit that, your team no longer has it."
    question = Confirm("Unshare this?", memory.content, "Delete the file", note)
    if not await pane.app.push_screen_wait(question):
        return

    request = {"ids": [memory.id], "project": pane.project}
    page = await pane.ask(Page[dict[str, Any]], "sharing.unshare", **request)
    kept = page.items[0]["id"]

    rest = "You keep the memory" if kept else "Git still has it"
    pane.tell(f"Deleted {path}. {rest}", page.warnings, _TOLD_SECONDS)
    pane.reload_at(kept)


def _ask_for_the_decision(pane: Pane, turn: Memory) -> None:
    async def save(changes: dict[str, str]) -> None:
        if not (text := changes.get("content", "").strip()):
            raise InvalidInputError("Write what was decided")

        await _share(pane, turn.id, text)

    about = [turn.content, _OF_A_TURN]
    pane.app.push_screen(Form("Share what was decided, in your own words", "", {}, save, about))


async def _share(pane: Pane, id: str, text: str | None = None) -> None:
    request = {"ids": [id], "text": text, "project": pane.project}
    page = await pane.ask(Page[dict[str, Any]], "sharing.share", **request)
    [shared] = page.items

    verb = {"created": "Wrote", "updated": "Updated", "unchanged": "It is in"}[shared["status"]]
    pane.tell(f"{verb} {shared['path']}. Commit it to share it", page.warnings, _TOLD_SECONDS)
    # The file's mirror may have taken its place in the list.
    pane.reload_at((await pane.whole(shared["id"])).id)


async def _find(pane: Pane, ids: list[str]) -> list[SharedFile]:
    return (await pane.ask(Page[SharedFile], "sharing.find", ids=ids, project=pane.project)).items
