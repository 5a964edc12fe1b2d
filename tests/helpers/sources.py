"""Writes the same records in each format that Bethink imports."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tests.helpers.agents import ClaudeCode
from tests.helpers.repositories import write
from tests.helpers.stores import exported, make_database

AT = 1_700_000_000_000


class Record(NamedTuple):
    group: str
    name: str
    title: str
    body: str
    # The format's writer then gives it something that cannot be imported.
    is_damaged: bool


@dataclass
class Source:
    folder: Path
    records: list[Record]
    # Where the import is to read.
    path: Path | None = None
    # Counts the records that the source has beside those, such as links.
    extra: int = 0
    # What must be found: the texts of the records that are not damaged.
    texts: list[str] = field(default_factory=list)

    def whole(self, *texts):
        self.texts += texts
        return texts

    def file(self, name, text):
        write(self.folder, {name: text})
        self.path = self.folder / name

    def database(self, script, rows):
        self.path = make_database(self.folder / "theirs.db", script, rows)


def server_memory(source, store):
    lines = []
    for _, name, title, body, is_damaged in source.records:
        entity = {"type": "entity", "name": name, "entityType": "thing"}
        observations = [] if is_damaged else source.whole(name, title, body)[1:]
        line = json.dumps(entity | {"observations": observations})
        lines.append(line[:-9] if is_damaged else line)

    source.file("memory.jsonl", "\n".join(lines))


def mem0(source, store):
    items = []
    for _, name, title, body, is_damaged in source.records:
        title, body = (None, None) if is_damaged else source.whole(title, body)
        items.append({"id": name, "memory": body, "categories": [title]})

    source.file("mem0.json", json.dumps({"results": items}, indent=1))


def keyv(source, store):
    rows = []
    for group, name, title, body, is_damaged in source.records:
        value = "{" if is_damaged else json.dumps({"value": source.whole(title, body)})
        rows.append(("keyv", name, value, group))

    source.database("CREATE TABLE keyv (key, value, namespace)", rows)


def kv_memory(source, store):
    rows = [
        (
            "memories",
            name,
            *((None, None) if is_damaged else source.whole(title, body)),
            "{}",
            group,
        )
        for group, name, title, body, is_damaged in source.records
    ]
    source.database("CREATE TABLE memories (key, summary, text, meta, namespace)", rows)


def claude_mem(source, store):
    rows = []
    for id, (_, name, title, body, is_damaged) in enumerate(source.records, 1):
        texts = (None, None) if is_damaged else source.whole(title, body)
        facts = None if is_damaged else json.dumps(source.whole(name))
        rows.append(("observations", id, "shop", "change", *texts, facts, AT))

    columns = "id, project, type, title, narrative, facts, created_at_epoch"
    source.database(f"CREATE TABLE observations ({columns})", rows)


def chats(source, store):
    rows = []
    for id, (_, _, title, body, is_damaged) in enumerate(source.records):
        content = "Hello" if is_damaged else " ".join(source.whole(title, body))
        at = "soon" if is_damaged else AT // 1000 + id
        rows.append(("conversations", id, source.folder.name, "user", content, at))

    source.database("CREATE TABLE conversations (id, chat_id, role, content, timestamp)", rows)


def markdown(source, store):
    for number, (_, name, title, body, is_damaged) in enumerate(source.records):
        if is_damaged:
            write(source.folder, {f"{number}/{name}.md": "Καλημέρα".encode("cp1253")})
            continue

        source.whole(name, title, body)
        text = f"---\nstatus: {json.dumps(title)}\n---\n{body}"
        write(source.folder, {f"{number}/{name}.md": text})
        source.extra += len(re.findall(r"\[\[", text))

    source.path = source.folder


def transcript(source, store):
    (project := source.folder / "project").mkdir()
    agent = ClaudeCode(None, project, source.folder.name)
    agent.hooks_on = False

    for _, _, title, body, is_damaged in source.records:
        question, answer = ("hello", "Hi!") if is_damaged else source.whole(title, body)
        if not is_damaged:
            question, answer = f"Why does the import of {question} fail?", f"It lacks {answer}."
        agent.turn(question, answer)

    source.path = agent.transcript


def bethink(source, store):
    """`store` is another than the one that imports it."""
    project = source.folder.name
    for _, _, title, body, is_damaged in source.records:
        title, body = ("Damaged", "Damaged") if is_damaged else source.whole(title, body)
        store.remember(body, summary=title, project=project)

    own = store.call("project.get", {"project": project})["id"]
    records = [r for r in exported(store) if r["type"] == "memory" and r["data"]["project"] == own]
    lines = [json.dumps(record) for record in records]
    lines = [line[:-9] if "Damaged" in line else line for line in lines]

    header = '{"type": "header", "format": "bethink", "version": 1}'
    source.file("export.jsonl", "\n".join([header, *lines, '{"type": "end"}']))


WRITERS = {
    writer.__name__.replace("_", "-"): writer
    for writer in (
        *(server_memory, mem0, keyv, kv_memory, claude_mem),
        *(chats, markdown, transcript, bethink),
    )
}
