"""The plain columns of the memories table. No checksum covers them, so their types are checked."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import msgspec

from bethink.clock import to_micros
from bethink.contracts.memory import Importance, Origin, Tier
from bethink.operations import Name
from bethink_plugins.memory.records.usage import DEFAULT_IMPORTANCE

_FIRST, _END = (to_micros(datetime(year, 1, 1, tzinfo=UTC)) for year in (1, 9999))
_Micros = Annotated[int, msgspec.Meta(ge=_FIRST, le=_END)]
_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]


class _Columns(msgspec.Struct):
    """Each holds the memory's field of the same name."""

    id: str
    key: str | None
    event_type: str
    source: str | None
    author: str | None
    session_id: str | None
    git_branch: str | None
    timestamp: _Micros
    importance: Importance
    private: Literal[0, 1]
    system: Literal[0, 1]
    owner: str
    origin: Origin
    tier: Tier
    checksum: str
    size: _Count
    created_at: _Micros
    updated_at: _Micros
    accessed_at: _Micros | None
    access_count: _Count
    update_count: _Count
    superseded_by: str | None
    earned_importance: float | None


COLUMNS = {field.name: field.type for field in msgspec.structs.fields(_Columns)}


def invalid_columns(columns: dict[str, Any]) -> list[str]:
    if _fits(columns, _Columns):
        return []

    return [name for name, kind in COLUMNS.items() if not _fits(columns.get(name), kind)]


def default_columns(now: datetime, user: str) -> dict[str, Any]:
    """For where nothing better is known. In doubt, a memory is private."""
    return (
        dict.fromkeys(COLUMNS)
        | dict.fromkeys(("timestamp", "created_at", "updated_at"), to_micros(now))
        | dict.fromkeys(("system", "size", "access_count", "update_count"), 0)
        | {"event_type": "note", "importance": DEFAULT_IMPORTANCE, "private": 1, "owner": user}
        | {"origin": "deliberate", "tier": "warm", "checksum": ""}
    )


def repaired_columns(*candidates: dict[str, Any]) -> dict[str, Any]:
    """Each column from the first that has it sound, or else from the last."""
    *better, last = candidates

    return {
        name: next((c[name] for c in better if _is_valid(c, name)), last[name]) for name in COLUMNS
    }


def _is_valid(columns: dict[str, Any], name: str) -> bool:
    """Stricter than the search for damage, as the memory has to pass the loader."""
    value = columns.get(name, ...)
    return _fits(value, COLUMNS[name]) and (not isinstance(value, str) or _fits(value, Name))


def _fits(value: object, kind: Any) -> bool:
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError:
        return False

    return True
