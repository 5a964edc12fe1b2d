"""Turns a request's filters into SQL over the memories table."""

from typing import Any

from bethink import Caller, InvalidInputError, Projects, Storage
from bethink.clock import to_micros
from bethink.contracts.memory import Filters
from bethink.errors import suggest
from bethink_plugins.memory.records import facets
from bethink_support.anchors import relative_anchors

_RANGES = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
_OPERATORS = ("$eq", "$in", *_RANGES)
_MAX_TAGS = 32

# A facet that so few rows have leads the query; a commoner one is checked row by row.
_RARE_FACET = 2000
_SHORT_LIST = "m.seq IN ?"


class Condition:
    """Clauses that must all hold, for `memories AS m`. False when there are none."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._clauses: list[str] = []
        self.params: list[Any] = []
        # Whether it may leave only a few memories.
        self.is_selective = False

    def __bool__(self) -> bool:
        return bool(self._clauses)

    @property
    def sql(self) -> str:
        return " AND ".join(self._clauses) or "1 = 1"

    def copy(self) -> "Condition":
        copy = Condition(self._storage)
        copy._clauses, copy.params = [*self._clauses], [*self.params]
        copy.is_selective = self.is_selective
        return copy

    def in_space(self, space: int) -> tuple[str, list[Any]]:
        # "+ 0" keeps the planner off the space's indexes when a short list of rows is at hand.
        column = "m.space + 0" if _SHORT_LIST in self._clauses else "m.space"
        return f"{column} = ? AND {self.sql}", [space, *self.params]

    def add(self, clause: str, *params: Any) -> None:
        self.add_exception(clause, *params)
        self.is_selective = True

    def add_exception(self, clause: str, *params: Any) -> None:
        """For a clause that most memories pass."""
        self._clauses.append(clause)
        self.params += params

    def one_of(self, column: str, values: list[Any]) -> None:
        # Only an equality lets the index give the order too.
        if len(values) == 1:
            self.add(f"{column} = ?", values[0])
        else:
            self.add(f"{column} IN ?", values)

    def facet(self, name: str, test: str, *params: Any) -> None:
        rows = self._storage.query(
            f"SELECT seq FROM memory_facets AS f WHERE f.name = ? AND {test} LIMIT ?",
            [name, *params, _RARE_FACET],
        )

        if len(rows) < _RARE_FACET:
            self.add(_SHORT_LIST, [seq for (seq,) in rows])
        else:
            # "|| ''" keeps the planner from reading a whole range of values for each memory.
            own = "FROM memory_facets AS f WHERE f.seq = m.seq AND f.name || '' = ?"
            self.add(f"EXISTS (SELECT 1 {own} AND {test})", name, *params)


class FilterCompiler:
    def __init__(self, storage: Storage, projects: Projects) -> None:
        self._storage = storage
        self._projects = projects

    def compile(self, filters: Filters | None, caller: Caller) -> Condition:
        condition = Condition(self._storage)
        if filters is None:
            return condition

        _add_columns(condition, filters)

        if filters.ids is not None:
            rows = self._storage.query("SELECT seq FROM memories WHERE id IN ?", [filters.ids])
            condition.add(_SHORT_LIST, [seq for (seq,) in rows])

        if len(filters.tags or ()) > _MAX_TAGS:
            raise InvalidInputError(f"filters.tags is too long: the limit is {_MAX_TAGS}")
        for tag in filters.tags or ():
            condition.facet(facets.TAG, "f.text = ?", facets.indexable(tag))

        if filters.files:
            checkout = self._projects.checkout(caller)
            files = relative_anchors(filters.files, caller.cwd, checkout.root if checkout else None)
            condition.facet(facets.FILE, "f.text IN ?", list(map(facets.indexable, files)))

        if filters.anchored:
            condition.facet(facets.FILE, "f.text IS NOT NULL")
        elif filters.anchored is not None:
            files_of = "FROM memory_facets AS f WHERE f.seq = m.seq AND f.name = ?"
            condition.add(f"NOT EXISTS (SELECT 1 {files_of})", facets.FILE)

        if filters.muted is not None:
            mutes = "SELECT id FROM memory_mutes WHERE owner = ?"
            condition.add(f"m.id {'IN' if filters.muted else 'NOT IN'} ({mutes})", caller.user)

        for key, test in (filters.metadata or {}).items():
            _add_metadata(condition, key, test)

        return condition


def _add_columns(condition: Condition, filters: Filters) -> None:
    types = [filters.event_type] if isinstance(filters.event_type, str) else filters.event_type
    for column, values in (("m.event_type", types), ("m.tier", filters.tiers)):
        if values:
            condition.one_of(column, list(values))

    # Literals, as only they let a partial index be used.
    if filters.system is not None:
        condition.add(f"m.system = {filters.system:d}")
    if filters.origin == "mirror":
        condition.add("m.origin = 'mirror'")
    elif filters.origin is not None:
        condition.add("m.origin = ?", filters.origin)

    for clause, value in (
        ("m.session_id = ?", filters.session_id),
        ("m.space IN (SELECT id FROM memory_spaces WHERE workspace = ?)", filters.workspace),
        ("m.git_branch = ?", filters.git_branch),
        ("m.author = ?", filters.author),
        ("m.timestamp >= ?", filters.since and to_micros(filters.since)),
        ("m.timestamp <= ?", filters.until and to_micros(filters.until)),
        ("m.importance >= ?", filters.min_importance),
        ("m.importance <= ?", filters.max_importance),
    ):
        if value is not None:
            condition.add(clause, value)


def _add_metadata(condition: Condition, key: str, test: Any) -> None:
    field = f"filters.metadata.{key}"
    name = facets.metadata_name(key)

    if not isinstance(test, dict):
        test = {"$eq": test}
    elif not test:
        raise InvalidInputError(f"{field} is an empty test")
    elif not any(operator.startswith("$") for operator in test):
        for inner_key, inner in test.items():
            _add_metadata(condition, f"{key}.{inner_key}", inner)
        return

    for operator in test:
        if operator not in _OPERATORS:
            raise InvalidInputError(
                f"{field} has no operator {operator}{suggest(operator, _OPERATORS)}"
            )

    if "$eq" in test:
        _add_choices(condition, name, [test["$eq"]], field)
    if "$in" in test:
        _add_choices(condition, name, test["$in"], field)
    if bounds := {_RANGES[operator]: test[operator] for operator in _RANGES if operator in test}:
        _add_range(condition, name, bounds, field)


def _add_choices(condition: Condition, name: str, choices: Any, field: str) -> None:
    if not isinstance(choices, list | tuple):
        raise InvalidInputError(f"{field}.$in must be a list")
    if any(isinstance(choice, dict | list | tuple) for choice in choices):
        raise InvalidInputError(f"{field} compares single values; use $in for one of several")

    encoded = [facets.encode(choice) for choice in choices]
    texts = [text for text, _ in encoded if text is not None]
    numbers = [number for text, number in encoded if text is None]

    if texts and numbers:
        condition.facet(name, "(f.text IN ? OR f.number IN ?)", texts, numbers)
    elif numbers:
        condition.facet(name, "f.number IN ?", numbers)
    else:
        condition.facet(name, "f.text IN ?", texts)


def _add_range(condition: Condition, name: str, bounds: dict[str, Any], field: str) -> None:
    if all(isinstance(bound, str) for bound in bounds.values()):
        tests = [f"f.text {sign} ?" for sign in bounds] + ["f.text >= 's'"]
        values: list[Any] = [facets.encode(bound)[0] for bound in bounds.values()]
    elif all(type(bound) in (int, float) for bound in bounds.values()):
        tests = [f"f.number {sign} ?" for sign in bounds]
        values = [facets.encode(bound)[1] for bound in bounds.values()]
    else:
        raise InvalidInputError(f"{field} needs bounds that are all numbers or all strings")

    condition.facet(name, " AND ".join(tests), *values)
