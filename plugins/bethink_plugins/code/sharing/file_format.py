"""A shared memory as the text of a file. docs/formats.md describes the format."""

import io
import re
from dataclasses import dataclass, field
from datetime import date, datetime, time
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from bethink import InvalidInputError
from bethink.contracts.code import Anchor, CodeState, ObjectId
from bethink.contracts.memory import Names
from bethink.contracts.rules import RULE_TYPE
from bethink.contracts.session import TRAIL_TYPES
from bethink.operations import Name
from bethink.validation import convert
from bethink_plugins.code.sharing.front_matter import load
from bethink_support.agents.turns import HISTORY_TYPES
from bethink_support.anchors import relative_anchors
from bethink_support.files.text_files import UnreadableError, is_marked_private, split_front_matter

VERSION = 1
MOST_ANCHORS = 100
# Records of what happened, which are treated in ways that no shared file may claim.
CAPTURED_TYPES = (*HISTORY_TYPES, *TRAIL_TYPES)

_LONGEST_FILE = 64_000
# Ignored like any other key, these would leave a memory unchecked.
_NEAR_MISSES = {"anchor": "anchors", "file": "anchors", "files": "anchors"}
_CONFLICT = re.compile(r"(?m)^(?:<{7}|>{7})(?: |$)")
_UNCLOSED = re.compile(r"\s*---[ \t]*\n\w+:")


class _Entry(msgspec.Struct, omit_defaults=True):
    """An anchor, with the text that every value in the file is read as."""

    target: Name
    symbol: Name | None = None
    lines: Annotated[str, Meta(pattern=r"^\d{1,9}-\d{1,9}\Z")] | None = None
    fingerprint: Name | None = None
    directives: Name | None = None
    blob: ObjectId | None = None
    twins: Annotated[str, Meta(pattern=r"^\d{1,9}\Z")] | None = None
    legacy: str | None = None


class _FrontMatter(msgspec.Struct):
    id: Name | None = None
    type: Name = "note"
    author: Name | None = None
    date: str | None = None
    summary: str | None = None
    tags: Names | Name = []
    anchors: Annotated[list[_Entry | Name], Meta(max_length=MOST_ANCHORS)] | Name = []


@dataclass(kw_only=True)
class SharedFile:
    content: str
    # Of the memory that it was written from.
    id: str | None = None
    type: str = "note"
    author: str | None = None
    day: date | None = None
    summary: str | None = None
    tags: list[str] = field(default_factory=list)
    # Every anchor's target, and the anchors that have a fingerprint.
    files: list[str] = field(default_factory=list)
    anchors: list[Anchor] = field(default_factory=list)

    @property
    def code(self) -> CodeState | None:
        return CodeState(anchors=self.anchors) if self.anchors else None

    @property
    def timestamp(self) -> datetime | None:
        return datetime.combine(self.day, time()).astimezone() if self.day else None


def parse(text: str) -> SharedFile:
    if len(text) > _LONGEST_FILE:
        raise UnreadableError(f"it has over {_LONGEST_FILE:,} characters")
    if marker := _CONFLICT.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        raise UnreadableError(f"line {line} is a conflict marker; finish the merge")

    front_matter, body = split_front_matter(text)
    if front_matter is None and _UNCLOSED.match(text):
        raise UnreadableError("its front matter has no closing ---")
    if is_marked_private(front_matter):
        raise UnreadableError("it is marked private, but anyone with the repository can read it")

    try:
        file = _as_file(_fields(front_matter or ""), body)
    except InvalidInputError as error:
        raise UnreadableError(str(error)) from None

    if not file.content:
        raise UnreadableError("it has no text")
    return file


def render(file: SharedFile) -> str:
    fields: dict[str, object] = {"format": VERSION, "id": file.id, "type": file.type}
    fields |= {"author": file.author, "date": file.day, "summary": file.summary}
    fields |= {"tags": file.tags, "anchors": _entries(file.files, file.anchors)}

    front_matter = _dump({name: value for name, value in fields.items() if value})
    return f"---\n{front_matter}---\n\n{file.content}\n"


def with_anchors(text: str, files: list[str], anchors: list[Anchor]) -> str:
    return _with_fields(text, anchors=_entries(files, anchors))


def with_content(text: str, content: str) -> str:
    head = text.removesuffix(split_front_matter(text)[1])
    return f"{head}\n{content}\n" if head else f"{content}\n"


def updated(text: str, new: SharedFile) -> str:
    """For a memory that is shared again. The type, tags and anchors that others gave it stay."""
    old = parse(text)
    files = list(dict.fromkeys(old.files + new.files))
    anchors = _entries(files, old.anchors + new.anchors)

    text = _with_fields(text, id=new.id, date=new.day, summary=new.summary, anchors=anchors)
    return with_content(text, new.content)


def _with_fields(text: str, **changes: object) -> str:
    """An empty one is removed. Whatever else a person has written stays, comments included."""
    front_matter, body = split_front_matter(text)
    try:
        fields = _round_trip().load(front_matter or "") or {}
    except Exception as error:  # ruamel is stricter than the reader, and raises all kinds
        reason = getattr(error, "problem", None) or error
        raise UnreadableError(f"its front matter cannot be rewritten: {reason}") from error

    for name, value in changes.items():
        if value:
            fields[name] = value
        else:
            fields.pop(name, None)

    return f"---\n{_dump(fields) if fields else ''}---\n{body}"


def line_of(text: str, target: str) -> int:
    """Where the file names this anchor."""
    found = re.search(rf"{re.escape(target)}(?![\w.:/-])", text)
    return text.count("\n", 0, found.start()) + 1 if found else 1


def _fields(front_matter: str) -> _FrontMatter:
    fields = load(front_matter) or {}
    if not isinstance(fields, dict):
        raise UnreadableError("its front matter has no keys")
    if (version := fields.get("format") or str(VERSION)) != str(VERSION):
        is_newer = isinstance(version, str) and version.isdigit() and version.strip("0")
        advice = "upgrade Bethink" if is_newer else f"write format: {VERSION}"
        raise UnreadableError(f"its format is not one that this version reads; {advice}")

    for key in fields:
        meant = _NEAR_MISSES.get(key.lower(), key.lower())
        if meant != key and meant in _FrontMatter.__struct_fields__:
            raise UnreadableError(f"its front matter has the key {key}; write {meant}")

    return convert({key: value for key, value in fields.items() if value}, _FrontMatter)


def _as_file(fields: _FrontMatter, body: str) -> SharedFile:
    if fields.type.lower() == RULE_TYPE:
        fields.type = RULE_TYPE
    if fields.type in CAPTURED_TYPES:
        raise UnreadableError(f"the type {fields.type} is only for what Bethink captures")

    listed = (
        _listed(fields.anchors)[:MOST_ANCHORS]
        if isinstance(fields.anchors, str)
        else fields.anchors
    )
    entries = [_Entry(each) if isinstance(each, str) else each for each in listed]
    by_target = {_inside(entry.target): entry for entry in entries}
    tags = _listed(fields.tags) if isinstance(fields.tags, str) else fields.tags

    return SharedFile(
        content=body.strip("\n").rstrip(),
        id=fields.id,
        type=fields.type,
        author=fields.author,
        day=_day(fields.date) if fields.date else None,
        summary=fields.summary,
        tags=list(dict.fromkeys(tags)),
        files=list(by_target),
        anchors=[_anchor(target, e) for target, e in by_target.items() if e.fingerprint],
    )


def _listed(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split(","))))


def _inside(target: str) -> str:
    try:
        [relative] = relative_anchors([target], None, None)
    except InvalidInputError:
        raise UnreadableError(f"the anchor {target} leads out of the repository") from None

    if ".git" in relative.partition(":")[0].lower().split("/"):
        raise UnreadableError(f"the anchor {target} leads into git's own files")
    return relative


def _day(written: str) -> date:
    try:
        if 1970 <= (day := datetime.fromisoformat(written).date()).year < 9000:
            return day
    except ValueError:
        pass  # reported below

    raise UnreadableError("date must be a day, such as 2026-01-31")


def _anchor(target: str, entry: _Entry) -> Anchor:
    first, _, last = (entry.lines or "").partition("-")
    return Anchor(
        target=target,
        fingerprint=entry.fingerprint or "",
        symbol=entry.symbol,
        lines=(int(first), int(last)) if entry.lines else None,
        blob=entry.blob,
        directives=entry.directives,
        legacy=entry.legacy == "true",
        twins=int(entry.twins) if entry.twins else None,
    )


def _entries(files: list[str], anchors: list[Anchor]) -> list[Any]:
    """Never an anchor's excerpt, which is code."""

    def entry(anchor: Anchor) -> dict[str, object]:
        fields: dict[str, object] = {"target": anchor.target, "symbol": anchor.symbol}
        fields["lines"] = anchor.lines and "{}-{}".format(*anchor.lines)
        for name in ("fingerprint", "directives", "blob", "twins"):
            fields[name] = getattr(anchor, name)

        fields["legacy"] = anchor.legacy or None
        return {name: value for name, value in fields.items() if value is not None}

    entries = {anchor.target: entry(anchor) for anchor in anchors}
    return [entries.get(file, file) for file in files]


def _round_trip() -> Any:
    from bethink_support.files.shallow_yaml import shallow_yaml

    writer = shallow_yaml(round_trip=True)
    writer.preserve_quotes, writer.width = True, 100_000
    writer.indent(mapping=2, sequence=4, offset=2)
    return writer


def _dump(fields: dict[str, Any]) -> str:
    _round_trip().dump(fields, text := io.StringIO())
    return text.getvalue()
