"""Memories and notes as a folder of Markdown files, to read or to keep in a vault."""

import io
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from bethink import Exported

_MEMORY_FIELDS = """
    id key summary tags files importance author source sessionId gitBranch private system
    supersededBy metadata value
""".split()
_SUBFOLDERS = {"memory": "memories", "note": "notes"}


def write_folder(
    records: Iterable[Exported], folder: Path, user: str, *, with_private: bool
) -> tuple[dict[str, int], list[str]]:
    """Returns the counts, and warnings."""
    writer = _Writer(folder, user, with_private)

    for record in records:
        if write := getattr(writer, f"write_{record.type}", None):
            write(msgspec.to_builtins(record.data))

    writer.add_links()
    warnings = [f"{what} are left out: {count}" for what, count in writer.left_out.items()]
    return dict(writer.counts), warnings


class _Writer:
    def __init__(self, folder: Path, user: str, with_private: bool) -> None:
        self._folder = folder
        self._user = user
        self._with_private = with_private
        self._projects: dict[str | None, str] = {None: "global"}
        self._files: dict[str, Path] = {}
        self._links: list[tuple[str, str, str]] = []
        self.counts: Counter[str] = Counter()
        self.left_out: Counter[str] = Counter()

    def write_project(self, project: dict[str, Any]) -> None:
        name = _slug(project["name"]) or "project"
        is_taken = name in self._projects.values()
        self._projects[project["id"]] = f"{name}-{_slug(project['id'])}" if is_taken else name

    def write_memory(self, memory: dict[str, Any]) -> None:
        fields = {"type": memory["eventType"], "created": memory["timestamp"]}
        fields |= {name: memory[name] for name in _MEMORY_FIELDS}
        self._write("memory", memory, fields, memory["summary"], memory["content"])

    def write_note(self, note: dict[str, Any]) -> None:
        if note["encrypted"]:
            self.left_out["Encrypted notes"] += 1
            return

        text = note["text"]
        fields = {"type": "note", "created": note["createdAt"], "id": note["id"]}
        fields |= {"title": text["title"], "tags": text.get("tags"), "archived": note["archived"]}
        fields["private"] = text.get("private")
        self._write("note", note, fields, text["title"], text["content"])

    def write_link(self, link: dict[str, Any]) -> None:
        self._links.append((link["from"], link["type"], link["to"]))

    def add_links(self) -> None:
        for source, kind, target in self._links:
            if source in self._files and target in self._files:
                with self._files[source].open("a", encoding="utf-8") as file:
                    file.write(f"\n- {'_'.join(kind.split())} [[{self._files[target].stem}]]\n")
                self.counts["link"] += 1

    def _write(
        self,
        kind: str,
        record: dict[str, Any],
        fields: dict[str, Any],
        title: str | None,
        content: str,
    ) -> None:
        # The global memories of other users include what chats have archived.
        if (fields["private"] or record["project"] is None) and record["owner"] != self._user:
            return
        if fields["private"] and not self._with_private:
            self.left_out["Private memories and notes"] += 1
            return

        words = filter(None, [fields["created"][:10], _slug(title or content), _slug(record["id"])])
        project = self._folder / self._projects.get(record["project"], "unknown")
        path = project / _SUBFOLDERS[kind] / f"{'-'.join(words)}.md"
        given = {
            name: v for name, v in fields.items() if v is not False and v not in (None, [], {})
        }

        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", newline="") as file:
            file.write(f"---\n{_yaml(given)}---\n\n{content.rstrip()}\n")

        self._files[record["id"]] = path
        self.counts[kind] += 1


def _slug(text: str) -> str:
    """At four bytes a letter, a name still fits."""
    return "-".join(re.findall(r"\w+", text[:200].lower()))[:40].strip("-")


def _yaml(fields: dict[str, Any]) -> str:
    from ruamel.yaml import YAML

    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.width = False, 100_000
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(fields, text := io.StringIO())
    return text.getvalue()
