"""The knowledge graph of MCP's server-memory, and of its many forks."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from bethink import IncomingLink, IncomingMemory, Skipped
from bethink.contracts.transfer import Incoming, Source
from bethink_plugins.transfer.formats.json_records import Envelope, Item, JsonFormat
from bethink_plugins.transfer.formats.unmapped import Dates, with_unmapped
from bethink_plugins.transfer.formats.values import (
    as_list,
    as_name,
    as_tags,
    as_text,
    as_weight,
    first_of,
    present,
    without,
)

_KIND = ("type", "_type")
_NAME = ("name", "entityName")
_ENTITY_TYPE = ("entityType", "entity_type")
_OBSERVATIONS = ("observations", "contents")
_RELATION_TYPE = ("relationType", "relation_type", "predicate")
_FROM, _TO = ("from", "source"), ("to", "target")
_DATE = ("createdAt", "created_at", "timestamp", "updatedAt", "updated_at")


def _is_record(record: dict[str, Any], section: str) -> bool:
    is_named = "name" in record or section == "entities"
    is_marked = record.get("type") == "entity" or section == "entities"
    signs = [is_marked, any(name in record for name in _ENTITY_TYPE), "observations" in record]
    return (is_named and sum(signs) > 1) or record.keys() >= {"from", "to", "relationType"}


_FORMAT = JsonFormat(
    sections=("entities", "relations"),
    is_record=_is_record,
    fields=(*_ENTITY_TYPE, "relationType", "observations"),
)
recognises = _FORMAT.recognises


def read(source: Source) -> Iterator[Incoming]:
    # A relation may stand before its entities.
    entities, relations, dates = [], [], Dates()

    for item in _FORMAT.read(source.path):
        if not isinstance(item, Item):
            yield from () if isinstance(item, Envelope) else [item]
        elif (kind := _kind(item)) == "entity":
            entities.append(item)
        elif kind != "relation":
            yield Skipped(item.place, "It is neither an entity nor a relation")
        elif isinstance(link := _link(item), Skipped):
            yield link
        else:
            relations.append((item.value, link))

    known = {_identity(_name(item)) for item in entities}
    remarks: dict[str, list[Any]] = defaultdict(list)
    for relation, link in relations:
        remarks[link.source] += _remarks(relation, link, has_target=link.target in known)

    for item in entities:
        yield _entity(item, remarks, dates)

    yield from (link for _, link in relations)
    yield from dates.warnings()


def _kind(item: Item) -> str | None:
    if not isinstance(record := item.value, dict):
        return None
    if (stated := as_text(first_of(record, *_KIND)).strip().lower()) in ("entity", "relation"):
        return stated

    if item.section == "entities" or record.keys() & {*_ENTITY_TYPE, *_OBSERVATIONS, "entityName"}:
        return "entity"
    has_ends = first_of(record, *_FROM) and first_of(record, *_TO)
    return "relation" if item.section == "relations" or has_ends else None


def _name(item: Item) -> str:
    return as_text(first_of(item.value, *_NAME)).strip() or item.key.strip()


def _entity(item: Item, remarks: dict[str, list[Any]], dates: Dates) -> IncomingMemory | Skipped:
    record = item.value
    if not (name := _name(item)):
        return Skipped(item.place, "The entity has no name")

    # Some forks append a line for each further observation.
    is_addition = "entityName" in record and not first_of(record, "name", *_ENTITY_TYPE)
    texts = (*_OBSERVATIONS, "content") if is_addition else _OBSERVATIONS
    observations = as_list(first_of(record, *texts))
    event_type = first_of(record, *_ENTITY_TYPE) or _own_type(record, "entity")
    fields: dict[str, Any] = {
        "eventType": as_name(event_type) or "entity",
        "content": "\n".join([name, *(f"- {_observation(each)}" for each in observations)]),
        "key": None if is_addition else name,
        "tags": as_tags(record.get("tags")) or None,
        "timestamp": dates.read(item.place, first_of(record, *_DATE)),
        "source": "server-memory",
    }
    mapped = (*_KIND, *_NAME, *_ENTITY_TYPE, *texts, "tags")
    fields["metadata"] = present(without(record, *mapped)) or None

    rest = without(record, *_KIND, "id") | {"type": _own_type(record, "entity")}
    identity = _identity(fields["content"] if is_addition else name)
    rest["furtherRelations"] = remarks.pop(identity, None)
    return IncomingMemory(place=item.place, identity=identity, fields=with_unmapped(fields, rest))


def _observation(observation: object) -> str:
    """Forks make it an object, with a date or a source beside the text."""
    if not isinstance(observation, dict):
        return as_text(observation)

    name = next((n for n in ("text", "content", "observation") if observation.get(n)), "")
    rest = "; ".join(f"{n}: {as_text(v)}" for n, v in present(without(observation, name)).items())
    text = as_text(observation.get(name))
    return f"{text} ({rest})" if text and rest else text or rest


def _link(item: Item) -> IncomingLink | Skipped:
    record = item.value
    source, target = (as_text(first_of(record, *names)).strip() for names in (_FROM, _TO))
    if not (source and target):
        return Skipped(item.place, f'The relation has no "{"to" if source else "from"}"')

    kind = as_name(first_of(record, *_RELATION_TYPE) or _own_type(record, "relation")) or "related"
    return IncomingLink(
        place=f"{item.place}, {source} {kind} {target}",
        source=_identity(source),
        target=_identity(target),
        type=kind,
        weight=as_weight(first_of(record, "weight", "strength")),
    )


def _remarks(relation: dict[str, Any], link: IncomingLink, *, has_target: bool) -> list[Any]:
    """A link holds no text and needs both ends, so its source keeps what it cannot say."""
    rest = without(relation, *_KIND, *_FROM, *_TO, "id")
    said = with_unmapped({"content": link.type}, rest).get("value", {})
    remark = {"type": link.type, "to": first_of(relation, *_TO)} | said
    return [remark] if said or not has_target else []


def _own_type(record: dict[str, Any], kind: str) -> Any:
    """Where a list tells entities from relations, `type` is free to say of which sort one is."""
    return None if as_text(record.get("type")).strip().lower() == kind else record.get("type")


def _identity(name: str) -> str:
    return f"server-memory:{name}"
