"""How a memory looks, as a row and in full."""

import json
from collections.abc import Iterator
from posixpath import basename

from rich.console import Group, RenderableType
from rich.text import Text

from bethink import Freshness, Hit, Memory
from bethink.contracts.memory import Reached
from bethink_adapters.formatting.muting import since_and_why
from bethink_adapters.formatting.text import absolute, counted
from bethink_adapters.tui.rendering import (
    age,
    bars,
    cell,
    fields,
    highlighted_markdown,
    line,
    plain,
    prose,
    row,
    section,
)
from bethink_adapters.tui.views.sharing import SharedFile
from bethink_support.attribution import attribution, is_shared, is_third_party, source_of

_LABEL_STYLES = {
    "stale": "bold yellow",
    "unmerged": "magenta",
    "private": "cyan",
    "system": "cyan",
    "muted": "red",
}
_STATUS_STYLES = {"fresh": "green", "changed": "yellow", "missing": "red", "unchecked": "dim"}
_MOST_LISTED = 30
_LONGEST_VERSION = 2000


def memory_row(item: Memory | Hit, own: SharedFile | None = None) -> Text:
    labels = ["muted"] if item.muted else []
    labels += item.freshness.labels if item.freshness else []

    if isinstance(item, Hit):
        start = Text(f"{item.score:.2f}", "green" if item.score >= 0.5 else "dim")
    else:
        start = age(item.timestamp)
        labels += [name for name in ("private", "system") if getattr(item, name)]

    marks = (Text(label, _LABEL_STYLES[label]) for label in labels)
    kind, text = cell(item.event_type, 10, "blue"), line(item.summary or item.content)
    return row(start, kind, *marks, with_source(item, text, own))


def with_source(item: Memory | Hit, text: Text, own: SharedFile | None = None) -> Text:
    file = _file_of(item, own)
    return with_file(file, text) if file else row(source_mark(source_of(item)), text)


def with_file(file: SharedFile, text: Text) -> Text:
    """The name comes last, as it is long and only repeats the text's first words."""
    label = "changed since shared" if file.outdated else "shared"
    return row(Text(f"{label}:", "yellow"), text, line(f"({basename(file.path)})", "dim"))


def file_heading(file: SharedFile) -> Text:
    advice = ", with an earlier text. Press w to update that" if file.outdated else ""
    return plain(f"shared in {file.path}{advice}", "yellow")


def _file_of(item: Memory | Hit, own: SharedFile | None) -> SharedFile | None:
    return SharedFile(item.id, item.source or "") if is_shared(item) else own


def source_mark(source: str | None) -> Text | None:
    """For a row, which has room for the file's name alone."""
    return line(f"from {basename(source)}:", "yellow") if source else None


def source_heading(item: Memory | Hit, own: SharedFile | None = None) -> Text | None:
    if file := _file_of(item, own):
        return file_heading(file)

    return line(label, "yellow") if (label := attribution(item)) else None


def memory_detail(
    memory: Memory, links: list[Reached], hit: Hit | None, own: SharedFile | None
) -> Iterator[RenderableType | None]:
    yield line(f"Muted {since_and_why(memory.muted)}", "red") if memory.muted else None
    yield source_heading(memory, own)
    yield highlighted_markdown(memory.content)

    yield section("Anchors", _anchors(memory))
    if hit and hit.signals:
        shares = dict(sorted(hit.signals.items(), key=lambda share: -share[1]))
        yield section(f"Why it scores {hit.score:.2f}", [bars(shares, "+.3f", 24)])

    yield _facts(memory)
    yield section("Links", list(linked(memory, links).values())[:_MOST_LISTED])
    yield section("History", _history(memory))


def linked(memory: Memory, links: list[Reached]) -> dict[str, Text]:
    """A row for each memory that it leads to, by id."""
    rows = {id: row(Text("supersedes", "blue"), line(id)) for id in memory.supersedes}
    if memory.superseded_by:
        rows[memory.superseded_by] = row(Text("superseded by", "blue"), line(memory.superseded_by))

    for other in links:
        arrow = "→" if other.link.target == other.id else "←"
        kind = line(f"{arrow} {other.link.type}", "blue")
        rows[other.id] = row(kind, source_mark(other.source), line(other.preview))

    return rows


def issues_of(freshness: Freshness) -> Iterator[Text]:
    label = freshness.status + (", from a branch that is not merged" if freshness.unmerged else "")
    yield Text(label, _STATUS_STYLES[freshness.status])
    yield from (line(issue, _STATUS_STYLES[freshness.status]) for issue in freshness.issues)


def _anchors(memory: Memory) -> Iterator[Text]:
    for file in memory.files[:_MOST_LISTED]:
        place = memory.locations.get(file)
        yield row(line(file, "cyan"), line(f"at {place}", "dim") if place else None)

    if (more := len(memory.files) - _MOST_LISTED) > 0:
        yield Text(f"and {more:,} more", "dim")
    if memory.freshness:
        yield from issues_of(memory.freshness)


def _facts(memory: Memory) -> RenderableType:
    marks = [name for name in ("private", "system") if getattr(memory, name)]
    reads = counted(memory.access_count, "read")
    author = memory.author or (None if is_third_party(memory) else memory.owner)

    return fields(
        {
            "summary": memory.summary,
            "type": ", ".join([memory.event_type, memory.origin, memory.scope, *marks]),
            "time": absolute(memory.timestamp),
            "importance": f"{memory.importance:.0f}, {memory.tier}, {reads}",
            "key": memory.key,
            "tags": ", ".join(memory.tags),
            "branch": memory.git_branch,
            "by": ", ".join(filter(None, [author, memory.source])),
            "session": memory.session_id,
            "metadata": _as_json(memory.metadata or None),
            "value": _as_json(memory.value),
        }
    )


def _history(memory: Memory) -> Iterator[RenderableType]:
    for version in memory.history[::-1][:_MOST_LISTED]:
        by = f", replaced by {version.replaced_by}" if version.replaced_by else ""
        yield Group(
            line(f"until {absolute(version.replaced_at)}{by}", "dim"),
            prose(version.content[:_LONGEST_VERSION]),
        )


def _as_json(value: object) -> str | None:
    return None if value is None else json.dumps(value, ensure_ascii=False)
