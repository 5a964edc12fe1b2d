import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bethink import ConflictError, InvalidInputError, Storage, StorageError
from bethink_plugins.documents.markdown import index
from bethink_plugins.documents.markdown.chunks import chunks_of
from bethink_support.files import text_files
from tests.helpers.code import edit
from tests.helpers.forms import each_form
from tests.helpers.repositories import write
from tests.helpers.waiting import eventually

TEXT = """\
---
title: Habits
---
# Habits

I prefer tabs.
Always.

## Caf\u00e9

- Order a flat white
  with oat milk
- Pay by card

Brew it so:

```sh
# not a heading
brew --strong
```

## Nothing here

---
"""


@pytest.fixture
def folder(store):
    return store.host.home.path / "memory"


def pieces(store):
    store.run_task("markdown.sync")
    memories = store.list(limit=1000).items
    return sorted((m.metadata["line"], m.summary, m.content) for m in memories)


@each_form
def test_a_file_is_indexed_by_pieces_and_left_as_it_is(store, folder, save):
    write(folder, {"MEMORY.md": save(TEXT)})

    assert pieces(store) == [
        (6, "Habits", "I prefer tabs.\nAlways."),
        (11, "Habits > Caf\u00e9", "Order a flat white\nwith oat milk"),
        (13, "Habits > Caf\u00e9", "Pay by card"),
        (15, "Habits > Caf\u00e9", "Brew it so:\n\n```sh\n# not a heading\nbrew --strong\n```"),
        (22, "Habits", "## Nothing here"),
    ]
    assert (folder / "MEMORY.md").read_bytes() == save(TEXT)


@pytest.mark.parametrize("text", ["", "---\n", "---\na: [\n---\n", "#\n\n- \n"])
def test_a_file_with_nothing_to_say(text):
    assert chunks_of(text) == []


def test_a_file_with_only_properties_is_found_by_them_and_by_its_name(start, monkeypatch):
    with monkeypatch.context() as as_it_was, start() as store:
        as_it_was.setattr(index, "chunks_of", lambda *_: [])
        write(store.host.home.path, {"memory/Inari.md": '---\nloc:\n  - "[[Kyoto]]"\n---\n'})
        assert pieces(store) == []
        store.host.use(Storage).execute("DELETE FROM migrations WHERE name = 'read_properties'")

    store = start()
    assert pieces(store) == [(1, "Inari", 'loc:\n  - "[[Kyoto]]"')]
    assert [len(store.recall(word)) for word in ("inari", "kyoto")] == [1, 1]


def test_an_entry_is_found_at_once_from_any_project(store, folder, tmp_path):
    store.call("markdown.append", {"content": "I prefer tabs"})
    added = store.call("markdown.append", {"content": "Deploys wait\n\n# for Tuesday"})
    daily = store.call("markdown.append", {"content": "Shipped the cart", "daily": True})

    [hit] = store.as_caller(cwd=tmp_path).recall("deploys", limit=1)

    assert (hit.content, hit.scope) == ("Deploys wait\n\n# for Tuesday", "global")
    assert hit.metadata == {"path": added["path"], "line": added["line"]}
    assert hit.source == f"{folder}/MEMORY.md:4"
    assert hit.source in store.call("context.build", {"query": "deploys"})["text"]
    assert Path(daily["path"]).read_text() == "# 2026-01-15\n\n- Shipped the cart\n"
    assert daily["path"] == f"{folder}/daily/2026-01-15.md"

    with pytest.raises(ConflictError, match=r"MEMORY\.md:4; change or delete it there"):
        store.forget(hit.id)


@each_form
def test_an_entry_takes_the_files_form(store, folder, save):
    write(folder, {"MEMORY.md": save("Caf\u00e9\n")})

    store.call("markdown.append", {"content": "Th\u00e9"})
    assert (folder / "MEMORY.md").read_bytes().startswith(save("Caf\u00e9\n- Th\u00e9\n"))

    store.call("markdown.append", {"content": "\u8336"})
    assert [content for *_, content in pieces(store)] == ["Caf\u00e9", "Th\u00e9", "\u8336"]


def test_utf8_with_a_stray_byte_keeps_its_bytes(store, folder):
    write(folder, {"MEMORY.md": b"- caf\xc3\xa9, it\x92s\n"})

    with pytest.raises(StorageError, match=r"MEMORY\.md: it is not Unicode text; save it as UTF-8"):
        store.call("markdown.append", {"content": "\u2192"})

    assert (folder / "MEMORY.md").read_bytes() == b"- caf\xc3\xa9, it\x92s\n"
    assert pieces(store) == []


def test_a_bad_entry_or_file_is_refused(store, folder):
    write(folder, {"MEMORY.md": b"\0"})

    with pytest.raises(InvalidInputError, match="blank"):
        store.call("markdown.append", {"content": "\n"})
    with pytest.raises(StorageError, match=r"MEMORY\.md: it is binary"):
        store.call("markdown.append", {"content": "Tea"})


def test_only_what_changed_is_embedded_again(store, folder):
    write(folder, {"MEMORY.md": TEXT})
    before = pieces(store)
    store.settle()

    edit(folder, "MEMORY.md", "Always.", "Always,\nand\neverywhere.")
    edit(folder, "MEMORY.md", "\n## Nothing here", "")

    assert pieces(store)[1:] == [(line + 2, *rest) for line, *rest in before[1:-1]]
    assert store.stats().pending_embeddings == 1


def test_a_long_file(store, folder):
    write(folder, {"a.md": "".join(f"- Fact {n % 400}\n" for n in range(450))})
    assert len(pieces(store)) == 450

    write(folder, {"a.md": None})
    assert pieces(store) == []


def test_further_folders_and_their_problems(start, tmp_path):
    write(tmp_path / "vault", {"a/Tea.md": "Green", "bad.md": b"\0", ".trash/x.md": "Gone"})
    config = '[plugins.markdown]\nfolders = ["../vault", "/no/such"]\n'
    config += f'[plugins.notes]\nfolder = "{tmp_path}/vault/notes"'
    store = start(config)
    write(tmp_path / "vault", {"notes/mine.md": "A note is found once"})
    store.run_task("note.sync")

    missing, unreadable = store.call("markdown.sync", {"rebuild": True})["warnings"]
    assert (missing, "bad.md: it is binary" in unreadable) == (
        "The folder /no/such does not exist",
        True,
    )
    assert sorted(m.content for m in store.list().items) == ["A note is found once", "Green"]

    store.close()
    assert start().stats().total_memories == 1


def test_a_secret_is_not_indexed_and_moves_no_line(store, folder):
    write(folder, {"a.md": "<private>\nOne\n\nTwo\n</private>\n\nThree\n"})

    found = pieces(store)

    assert (found[-1], "Two" in str(found)) == ((7, None, "Three"), False)


@pytest.mark.sqlite
def test_the_index_is_rebuilt_from_the_files(start, store):
    store.call("markdown.append", {"content": "I prefer tabs"})
    store.close()
    (store.host.home.path / "bethink.db").unlink()

    assert start().recall("tabs")[0].content == "I prefer tabs"


def test_several_processes_append_at_once(program):
    program.configure('shared = false\nembedder = "none"')
    entries = [f"Entry {n}: " + "word " * 2000 + "end" for n in range(8)]

    with ThreadPoolExecutor(4) as pool:
        added = list(pool.map(lambda entry: program.json("markdown", "append", entry), entries))

    lines = (program.home / "memory/MEMORY.md").read_text().splitlines()
    assert ([lines[place["line"] - 1][2:] for place in added], len(lines)) == (entries, 10)
    assert program.call("memory.stats")["totalMemories"] == 8


def test_the_server_sees_hand_edits_of_memory_and_notes(program):
    path = Path(program.json("note", "add", "Totals round half up")["path"])

    write(program.home, {"memory/MEMORY.md": "Zebras have stripes"})
    edit(path.parent, path.name, "\nTotals round", "\nGiraffes round")

    eventually(lambda: "MEMORY.md:1" in program.run("recall", "zebras").stdout)
    eventually(lambda: "Giraffes round" in program.run("recall", "giraffes").stdout)


def test_a_file_that_is_marked_private_is_not_indexed(store):
    folder = store.host.home.path / "memory"
    write(folder, {"diary.md": "---\nprivate: false\n---\nI saw a wombat\n"})
    store.call("markdown.sync")
    assert len(store.recall("wombat")) == 1

    edit(folder, "diary.md", "false", "true")
    store.call("markdown.sync")

    assert store.recall("wombat") == store.list().items == []


def test_files_that_were_indexed_before_their_mark_counted_are_read_again(start, monkeypatch):
    with monkeypatch.context() as as_it_was, start() as store:
        as_it_was.setattr(text_files, "is_marked_private", lambda front_matter: False)
        text = "---\nprivate: true\n---\nI saw a wombat\n"
        write(store.host.home.path, {"memory/diary.md": text, "notes/diary.md": text})
        for file in store.host.home.path.rglob("diary.md"):
            os.utime(file, (0, 0))
        store.call("note.sync")
        store.call("markdown.sync")
        assert len(store.recall("wombat")) == 2
        store.host.use(Storage).execute("DELETE FROM migrations WHERE name = 'read_private_marks'")

    assert start().recall("wombat") == []
