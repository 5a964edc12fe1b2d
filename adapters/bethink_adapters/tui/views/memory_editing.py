"""The changes to a memory that both Memories and Review offer."""

from collections.abc import Mapping
from typing import Any

from bethink import ConflictError, InvalidInputError, Memory
from bethink_adapters.formatting import muting
from bethink_adapters.formatting.text import one_line
from bethink_adapters.tui.views import sharing
from bethink_adapters.tui.widgets.dialogs import Confirm
from bethink_adapters.tui.widgets.form import Form
from bethink_adapters.tui.widgets.pane import Browser, Pane
from bethink_support.attribution import is_shared


def _own(memory: Memory) -> Memory:
    if is_shared(memory):
        raise ConflictError(f"This is the file {memory.source}; e edits it, and w unshares it")
    if memory.origin == "mirror":
        raise ConflictError(f"This only repeats {memory.source}; change or delete it there")

    return memory


async def add(pane: Browser[Any]) -> None:
    async def save(changes: dict[str, str]) -> None:
        request = {"eventType": "note", "content": "", **_as_request(changes)}
        await pane.change("Remembered", "memory.capture", **request)
        pane.start_over()

    fields = {"type": "note", "tags": "", "files": ""}
    pane.app.push_screen(Form("New memory", "", fields, save))


async def edit(pane: Pane, id: str, *, then_confirm: bool = False) -> None:
    memory = await pane.whole(id)
    last_seen, is_a_file = memory.content, is_shared(memory)

    async def save(changes: dict[str, str]) -> None:
        nonlocal last_seen
        if "content" in changes and (now := (await pane.whole(id)).content) != last_seen:
            last_seen = now
            raise ConflictError(
                f"Save again to replace what it has become meanwhile: {one_line(now)}"
            )

        if changes and is_a_file:
            done = "" if then_confirm else "Saved; commit the file to share the change"
            await pane.change(done, "sharing.edit", id=memory.id, **changes)
        elif changes:
            done = "" if then_confirm else "Saved; the earlier text is kept"
            await pane.change(done, "memory.update", id=id, **_as_request(changes), **_by(memory))
        if then_confirm:
            await pane.change("Anchored to the code as it is", "memory.confirm", id=id)

    title = "Correct the memory" if then_confirm else "Edit the memory"
    if is_a_file:
        about = [f"This changes {memory.source}, which also has its type, tags and anchors."]
        pane.app.push_screen(Form(title, memory.content, {}, save, about))
    else:
        pane.app.push_screen(Form(title, memory.content, _fields_of(_own(memory)), save))


async def supersede(pane: Browser[Any], id: str) -> None:
    old = _own(await pane.whole(id))
    kept = {"content": old.content, "eventType": old.event_type, "scope": old.scope}
    marks = {"tags": old.tags, "files": old.files, "private": old.private, "system": old.system}

    async def save(changes: dict[str, str]) -> None:
        if not changes:
            raise InvalidInputError("Write what holds now")

        request = kept | marks | {"importance": old.importance} | _as_request(changes) | _by(old)
        await pane.change("Superseded", "memory.capture", supersedes=id, **request)
        pane.start_over()

    pane.app.push_screen(Form("What holds now?", old.content, _fields_of(old), save))


async def toggle(pane: Pane, id: str, mark: str) -> None:
    is_set = not getattr(_own(await pane.whole(id)), mark)
    done = f"Marked {mark}" if is_set else f"No longer {mark}"
    await pane.change(done, "memory.update", id=id, **{mark: is_set})


async def toggle_muted(pane: Browser[Any], id: str) -> None:
    muted = not (await pane.whole(id)).muted
    operation = "memory.mute" if muted else "memory.unmute"
    result = await pane.ask(dict, operation, id=id, project=pane.project)

    pane.tell(muting.outcome(id, result["changed"], muted=muted), result["warnings"])
    pane.reload()


async def forget(pane: Browser[Any], id: str) -> None:
    if is_shared(memory := await pane.whole(id)):
        await sharing.unshare(pane, memory, memory.source or "")
        return

    question = Confirm("Forget this for good?", _own(memory).content, "Forget")
    if await pane.app.push_screen_wait(question):
        await pane.change("Forgotten", "memory.forget", id=id)
        pane.listing.drop(id)


def _by(memory: Memory) -> dict[str, str]:
    """Only the user may change the user's words, and here it is the user who types."""
    return {"origin": "user"} if memory.origin == "user" else {}


def _fields_of(memory: Memory) -> dict[str, str]:
    tags, files = ", ".join(memory.tags), ", ".join(memory.files)
    return {"type": memory.event_type, "tags": tags, "files": files}


def _as_request(changes: Mapping[str, str]) -> dict[str, Any]:
    request: dict[str, Any] = dict(changes)

    if "type" in changes:
        request["eventType"] = request.pop("type").strip()
    for name in changes.keys() & {"tags", "files"}:
        request[name] = [part.strip() for part in changes[name].split(",") if part.strip()]

    return request
