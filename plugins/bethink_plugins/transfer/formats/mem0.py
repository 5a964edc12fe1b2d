"""mem0's JSON, as its Python and JavaScript libraries and its platform return it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bethink import IncomingMemory, InvalidInputError, Skipped
from bethink.contracts.transfer import Incoming, Source, Tally
from bethink_plugins.transfer.formats.databases import has_table
from bethink_plugins.transfer.formats.json_records import Envelope, Item, JsonFormat
from bethink_plugins.transfer.formats.unmapped import Dates, with_unmapped
from bethink_plugins.transfer.formats.values import (
    as_name,
    as_tags,
    as_text,
    first_of,
    present,
    without,
)

_FROM_JAVASCRIPT = {
    "userId": "user_id",
    "agentId": "agent_id",
    "appId": "app_id",
    "runId": "run_id",
    "actorId": "actor_id",
    "createdAt": "created_at",
    "updatedAt": "updated_at",
    "expirationDate": "expiration_date",
    "attributedTo": "attributed_to",
    "memoryType": "memory_type",
    "structuredAttributes": "structured_attributes",
}
# mem0's own fields, which are not worth searching.
_BOOKKEEPING = (*_FROM_JAVASCRIPT.values(), *"id hash score role event state owner".split())
_TELLING = {*_FROM_JAVASCRIPT, *_FROM_JAVASCRIPT.values(), "id", "hash", "categories", "score"}
_NOT_METADATA = ("id", "memory", "metadata", "categories", "run_id", "hash", "score")
# OpenMemory, mem0's local app, calls the text `content`.
_OTHER_TEXT = ("content", "text")
# Settings have a "memory" too.
_AMOUNT = re.compile(r"[\d.]+ ?(?:[kmgt]i?)?b?", re.IGNORECASE)
# Where get_all() stops, in new and in old versions.
_DEFAULT_LIMITS = (20, 100)


def _is_record(record: dict[str, Any], section: str) -> bool:
    is_telling = bool(record.keys() & _TELLING)
    if not isinstance(text := _text(record), str):
        is_openmemory = section == "memories" and is_telling and first_of(record, *_OTHER_TEXT)
        return bool(is_openmemory) or (section == "relations" and _relation(record) is not None)

    is_plain = len(without(record, "metadata", "timestamp", "role")) == 1
    return (is_telling or is_plain) and not _AMOUNT.fullmatch(text)


_FORMAT = JsonFormat(
    sections=("results", "memories", "relations"),
    is_record=_is_record,
    fields=("memory", "memories", "relationship"),
)


def recognises(path: Path) -> bool:
    if has_table(path, "history", "memory_id", "old_memory", "new_memory") or has_table(
        path, "memory_history", "memory_id", "previous_value", "new_value"
    ):
        raise InvalidInputError(
            f"{path}: it is mem0's log of changes, and not its store; import the JSON of get_all()"
        )

    return _FORMAT.recognises(path)


def read(source: Source) -> Iterator[Incoming]:
    pages, users, count, dates = [], set(), 0, Dates()

    for item in _FORMAT.read(source.path):
        if isinstance(item, Envelope):
            pages.append(item.fields)
        elif isinstance(item, Item):
            yield (memory := _memory(item, dates))
            count += item.section != "relations"
            if isinstance(memory, IncomingMemory) and memory.about:
                users.add(memory.about)
        else:
            yield item

    if len(users) > 1:
        warning = (
            f"It holds the memories of {len(users):,} users. Each is labelled with its user, and"
            " can be filtered by metadata.user_id"
        )
        yield Tally(warnings=[warning])

    yield Tally(warnings=list(_signs_of_more(source.path, pages, count)))
    yield from dates.warnings()


def _signs_of_more(path: Path, pages: list[dict[str, Any]], count: int) -> Iterator[str]:
    totals = [as_text(first_of(page, "count", "total")) for page in pages]
    total = max((int(n) for n in totals if n.isdecimal() and len(n) < 19), default=None)
    following = [page["next"] for page in pages if "next" in page]
    cure = "Save the other pages too, and import them"

    if total is not None and total > count:
        yield f"{path} is only a page: it holds {count:,} of {total:,} memories. {cure}"
    elif following and all(following):
        yield f'{path} is only a page: its "next" leads to more memories. {cure}'
    elif total is None and count in _DEFAULT_LIMITS:
        yield (
            f"It holds exactly {count} memories, which is where mem0's get_all() stops by default."
            " If there are more, save them with a larger top_k or limit, and import again"
        )


def _memory(item: Item, dates: Dates) -> IncomingMemory | Skipped:
    place, theirs = item.place, item.value if isinstance(item.value, dict) else {}
    if isinstance(item.value, str):
        theirs = {"memory": item.value}

    renamed = {js: name for js, name in _FROM_JAVASCRIPT.items() if name not in theirs}
    record: dict[str, Any] = {renamed.get(name) or name: value for name, value in theirs.items()}
    is_listed = item.section in ("", "results", "memories")
    relation = _relation(record)
    content = as_text(_text(record) or (first_of(record, *_OTHER_TEXT) if is_listed else None))

    if not (content := content if content.strip() else relation or ""):
        return Skipped(place, "It has no memory text")
    states = (record.get("event"), record.get("state"), item.section)
    if any(state in ("DELETE", "deleted", "deleted_entities") for state in states):
        return Skipped(place, "mem0 has deleted it", on_purpose=True)

    own = record.get("metadata")
    metadata = own if isinstance(own, dict) else present({"metadata": own})
    timestamp = dates.read(place, first_of(record, "created_at", "timestamp", "updated_at"))
    beside = without(record, *_NOT_METADATA, *(["created_at"] if timestamp else []))
    beside = {name: value for name, value in beside.items() if value != content}
    fields = {
        "eventType": "relation" if content == relation else "note",
        "content": content,
        "tags": as_tags(record.get("categories")),
        "metadata": metadata | present({"mem0Id": record.get("id"), **beside}),
        "sessionId": as_name(record.get("run_id")),
        "timestamp": timestamp,
        "source": "mem0",
    }
    rest = without(record, *_BOOKKEEPING) | {"metadata": without(metadata, *_BOOKKEEPING)}
    return IncomingMemory(
        place=place,
        identity=f"mem0:{as_text(record.get('id')) or item.key or content}",
        fields=with_unmapped(fields, rest),
        about=as_name(record.get("user_id")),
    )


def _text(record: dict[str, Any]) -> Any:
    """The platform's answer to add() has it one level down."""
    data = record.get("data")
    is_event = "event" in record and isinstance(data, dict)
    return data.get("memory") if is_event and data else record.get("memory")


def _relation(record: dict[str, Any]) -> str | None:
    """An edge of mem0's graph, as a sentence. Its ends are only names, and no memories."""
    ends = [record.get("source"), first_of(record, "target", "destination")]
    if not (all(ends) and record.get("relationship")):
        return None

    return f"{as_text(ends[0])} {as_text(record['relationship'])} {as_text(ends[1])}"
