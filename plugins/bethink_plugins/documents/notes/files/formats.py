"""A note as the text of a file. A rewrite keeps whatever a person put there."""

import hashlib
import io
import re
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import Any

from bethink.contracts.notes import Format
from bethink_plugins.documents.notes.text_analysis import one_line
from bethink_support.files import text_files

# The fields of the front matter that are synced.
FIELDS = ("id", "title", "tags", "format", "pinned", "archived")

_ID = re.compile(r"(?m)^id: *['\"]?(note_\d{1,16}_[0-9a-f]{10})\b")
_LONGEST_FRONT_MATTER = 100_000


@dataclass
class NoteFile:
    front_matter: str | None = None
    body: str = ""
    form: text_files.TextFormat = field(default_factory=text_files.TextFormat)
    fields: dict[str, Any] = field(default_factory=dict)
    # Why the front matter cannot be read. It is then kept as it is.
    fault: str | None = None

    @classmethod
    def read(cls, path: Path) -> "NoteFile":
        return cls.parse(*text_files.read(path))

    @classmethod
    def parse(cls, text: str, form: text_files.TextFormat) -> "NoteFile":
        file = cls(*text_files.split_front_matter(text), form)

        if file.front_matter:
            try:
                file.fields = _load(file.front_matter)
            except ValueError as error:
                file.fault = (
                    f"its front matter is not valid YAML ({error}), so only its text is used"
                )

        return file

    @property
    def id(self) -> str | None:
        found = _ID.search(self.front_matter or "")
        return found and found[1]

    @property
    def content(self) -> str:
        return self.body.strip("\n")

    @property
    def title(self) -> str:
        return one_line(_as_text(self.fields.get("title")))[:1000]

    @property
    def tags(self) -> list[str]:
        listed = self.fields.get("tags")
        if not isinstance(listed, list):  # as in `tags: a, b` or `tags: "#a #b"`
            listed = re.split(r",|(?:^|\s)#", _as_text(listed))

        tags = (one_line(_as_text(tag))[:512] for tag in listed[:1000])
        return list(dict.fromkeys(filter(None, tags)))

    @property
    def format(self) -> Format:
        written = self.fields.get("format")
        return "plain" if written == "plain" else "json" if written == "json" else "markdown"

    @property
    def created(self) -> datetime | None:
        try:
            created = datetime.fromisoformat(_as_text(self.fields.get("created")))
            return created.astimezone() if 1970 < created.year < 9000 else None
        except ValueError:
            return None

    @property
    def is_private(self) -> bool:
        return text_files.is_marked_private(self.front_matter)

    @property
    def content_hash(self) -> str:
        return short_hash(self.content)

    @property
    def synced_fields(self) -> dict[str, Any]:
        flags = self.flag("pinned"), self.flag("archived")
        return dict(zip(FIELDS, (self.id, self.title, self.tags, self.format, *flags), strict=True))

    def flag(self, name: str) -> bool:
        return self.fields.get(name) is True

    def rewritten(self, fields: dict[str, Any], content: str | None) -> bytes:
        """A field that is None or False is left out. Without a content, the body stays."""
        front_matter = self.front_matter or ""
        changed = {name: value for name, value in fields.items() if self._differs(name, value)}

        if changed and not self.fault:
            for name, value in changed.items():
                if value is None or value is False:
                    del self.fields[name]
                else:
                    self.fields[name] = value

            front_matter = _dump(self.fields)

        body = self.body if content is None else "\n" + content.strip("\n") + "\n"
        return self.form.whole_file(f"---\n{front_matter}---\n{body}")

    def _differs(self, name: str, value: Any) -> bool:
        if value is None or value is False:  # another program may have its own use for the key
            return self.fields.get(name) in (True, "plain", "json")
        if name == "created" or (name == "id" and not self.id):
            return name not in self.fields

        now = getattr(self, name) if name in ("title", "tags") else self.fields.get(name)
        return name not in self.fields or bool(now != value)


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _as_text(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()

    text = str(value) if isinstance(value, str | int | float) else ""
    return text.encode(errors="replace").decode()  # YAML's escapes can spell half a character


def _yaml() -> Any:
    from bethink_support.files.shallow_yaml import shallow_yaml

    yaml = shallow_yaml(round_trip=True)
    yaml.preserve_quotes, yaml.width = True, 100_000
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def _load(text: str) -> dict[str, Any]:
    if len(text) > _LONGEST_FRONT_MATTER:
        raise ValueError("it is too long")

    try:
        fields = _yaml().load(text)
    except Exception as error:  # ruamel lets all kinds through, such as for the date 2026-13-45
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"line {mark.line + 2}" if mark else type(error).__name__) from error

    if not isinstance(fields, dict):
        raise ValueError("it has no keys")

    return fields


def _dump(fields: dict[str, Any]) -> str:
    _yaml().dump(fields, text := io.StringIO())
    return text.getvalue()
