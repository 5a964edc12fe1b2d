"""What a user does with a text, from the request to the answer."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bethink import InvalidInputError
from bethink.testing import Instance
from tests.helpers.agents import ClaudeCode, in_process
from tests.helpers.awkward import edited
from tests.helpers.repositories import commit_files, make_repository, write


def _remember(store: Instance, text: str) -> None:
    store.remember(text)
    store.settle()
    store.recall("cart total")
    store.recall(text)
    store.call("context.build", {"query": "cart total", "minScore": 0})


def _anchor(store: Instance, text: str) -> None:
    commit_files(make_repository(store.project), {"a.js": text})
    ids = [store.remember(f"Mind the cart {f}", files=[f]).id for f in ("a.js", "a.js::f1")]
    store.remember("The cart calls `f1()` in a.js", files=["a.js:1-1"])

    write(store.project, {"a.js": edited(text).replace("f1(", "g1(")})
    store.call("memory.check")
    store.recall("cart")
    for id in ids:
        store.call("memory.diff", {"id": id})


def _note(store: Instance, text: str) -> None:
    id = store.call("note.create", {"content": text})["id"]
    store.call("note.update", {"id": id, "content": edited(text)})
    store.call("note.search", {"query": "cart"})
    store.call("note.diff", {"id": id})


def _note_file(store: Instance, text: str) -> None:
    folder = Path(store.call("note.sync")["folder"])
    write(folder, {"mine.md": text})
    store.call("note.sync")

    for note in store.call("note.list")["items"]:
        store.call("note.update", {"id": note["id"], "content": note["content"] + "\nMore"})


def _markdown(store: Instance, text: str) -> None:
    path = Path(store.call("markdown.append", {"content": "The start"})["path"])
    path.write_text(text)
    store.call("markdown.sync")


def _shared_file(store: Instance, text: str) -> None:
    in_front = f"---\nsummary: {text}\n---\nThe cart"
    write(store.project / ".bethink/memories", {"a.md": text, "b.md": in_front})
    store.recall("cart")
    store.call("memory.check")

    with suppress(InvalidInputError):  # it is too long
        store.call("sharing.share", {"ids": [store.remember(text).id]})


def _guidance(store: Instance, text: str) -> None:
    write(store.project, {"CLAUDE.md": f"The cart total\n\n{text}", "docs/a.rst": text})
    store.call("guidance.index")
    store.call("context.inject", {"query": "the cart total", "agent": "claude-code"})


def _import(store: Instance, text: str) -> None:
    write(store.project, {"vault/a.md": text})
    store.call("store.import", {"path": str(store.project / "vault")})


def _import_json(store: Instance, text: str) -> None:
    entity = {"type": "entity", "entityType": "a", "name": "A", "observations": [text]}
    contents = json.dumps(entity), json.dumps([{"id": 1, "memory": text}]), text

    for number, content in enumerate(contents):
        (path := store.project / f"{number}.json").write_text(content)
        with suppress(InvalidInputError):  # the bare text is of no known format
            store.call("store.import", {"path": str(path)})


def _hooks(store: Instance, text: str) -> None:
    text = text[: len(text) // 6]  # capture would cut both sizes to the same length
    write(store.project, {"a.js": "cart"})
    agent = ClaudeCode(in_process(store), store.project)
    agent.prompt(text)
    agent.run(text, text, code=1)
    agent.edit("a.js", "cart", text)
    agent.answer(text)
    store.run_task("capture.drain")
    store.settle()

    later = ClaudeCode(in_process(store), store.project, "later")
    later.start()
    later.prompt(text)


PATHS: dict[str, Callable[[Instance, str], None]] = {
    "remember, recall": _remember,
    "anchor, check, recall, diff": _anchor,
    "note: create, update, search, diff": _note,
    "note file: sync, update": _note_file,
    "Markdown: index": _markdown,
    "guidance: index, inject": _guidance,
    "Shared files": _shared_file,
    "Markdown: import": _import,
    "JSON: import": _import_json,
    "hooks: a turn, and the next session": _hooks,
}
# One of each sort, as a whole path is slow. The parsers get all the shapes.
PATH_SHAPES = [
    *("ordinary text", "one line of sentences", "Chinese", "combining marks", "equal lines"),
    *(f"a run of {piece!r}" for piece in "\n a["),
    *("nested functions", "nested quotations", "functions", "minified functions", "headings"),
    *("links", "tags", "keys", "unclosed fences", "unclosed quotes", "secrets"),
]
