"""Finds the id that a prefix stands for. The caller chooses among which ids, and so who sees them.

A prefix is the start of an id, or of its random last part: `mem_17985567` or `dedc96`.
"""

import re
from collections.abc import Iterable

from bethink.contracts.storage import Params, Storage
from bethink.errors import ConflictError, NotFoundError

_SHORTEST = 4
# A mistyped key such as "2024" must not delete whichever memory happens to begin so.
_SHORTEST_FOR_GOOD = 6
_MOST_LISTED = 10

_KIND = re.compile(r"(?:mem|note|exec|md|shr|doc|tok|prj|wsp)_")
_WHOLE = re.compile(r"[a-z]+_[0-9]+_[0-9a-f]{10}")
_RANDOM = re.compile(r"[0-9a-f]+")


def full_id(given: str, ids: Iterable[str], *, for_good: bool = False, field: str = "") -> str:
    """`given` itself if it begins none of them. `for_good` is for what cannot be undone."""
    matches = sorted({id for id in ids if _begins(given, id)})
    if not matches or given in matches or _WHOLE.fullmatch(given):
        return given

    named = f"{given} (in {field})" if field else given
    kind, needed = _KIND.match(given), _SHORTEST_FOR_GOOD if for_good else _SHORTEST
    if len(given) - (kind.end() if kind else 0) < needed:
        raise NotFoundError(
            f"{named} is too short for an id: give at least {needed} characters"
            + (f" after {kind[0]}" if kind else "")
            + (", as this cannot be undone" if for_good else "")
        )

    if len(matches) > 1:
        more = len(matches) - _MOST_LISTED
        raise ConflictError(
            f"{named} is ambiguous. It could be {', '.join(matches[:_MOST_LISTED])}"
            + (f" or one of {more:,} more" if more > 0 else "")
        )

    return matches[0]


def ids_like(
    storage: Storage, given: str, table: str, where: str = "1 = 1", params: Params = ()
) -> list[str]:
    """For `full_id`: the ids in the table that `given` may begin. An exact one comes alone."""
    select = f"SELECT id FROM {table} WHERE ({where}) AND"
    if _WHOLE.fullmatch(given) or storage.query(f"{select} id = ?", [*params, given]):
        return [given]

    # Only hexadecimal digits reach the pattern, so nothing in it needs escaping.
    inside = f"%{given}%" if _RANDOM.fullmatch(given) else ""
    like = f"SELECT id FROM {table} WHERE substr(id, 1, length(CAST(? AS TEXT))) = ? OR id LIKE ?"
    return [
        id for (id,) in storage.query(f"{select} id IN ({like})", [*params, given, given, inside])
    ]


def _begins(given: str, id: str) -> bool:
    is_random = _RANDOM.fullmatch(given) and _KIND.match(id)
    return id.startswith(given) or bool(is_random and id.rpartition("_")[2].startswith(given))
