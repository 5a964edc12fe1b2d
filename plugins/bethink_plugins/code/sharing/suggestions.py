"""`sharing.suggest`: the user's memories that teammates would gain from."""

from dataclasses import dataclass

from bethink import Caller, Filters, InProject, Listing, Memory, Page, Record
from bethink.contracts.memory import PREFERENCE_TYPES, Origin
from bethink.contracts.rules import RULE_TYPE
from bethink.operations import Limit
from bethink_plugins.code.sharing.file_format import CAPTURED_TYPES
from bethink_plugins.code.sharing.lookup import Lookup

_LOOKED_AT = 500
_LASTING_TYPES = "architecture convention decision design gotcha lesson pattern system_critical"
_OFTEN = 3
# Each reason, the strongest first.
_CHANGED, _RULE, _LASTING, _USED, _ANCHORED = _REASONS = (
    "it has changed since you shared it",
    "it is your rule for this project",
    "it is a decision or a lesson",
    "it is often looked up",
    "it is tied to code, so CI can check it",
)


class Suggest(InProject, kw_only=True):
    limit: Limit = 20


class Suggestion(Record):
    memory: Memory
    reason: str


@dataclass(eq=False)
class Suggester:
    lookup: Lookup

    def suggest(self, request: Suggest, caller: Caller) -> Page[Suggestion]:
        root = self.lookup.root(caller, request.project)
        here, shares = self.lookup.paths(root), self.lookup.shares.all()
        project, found = self.lookup.projects.find(caller), []

        for memory in self._latest("user", caller) + self._latest("deliberate", caller):
            if memory.private or not memory.project or memory.project != project:
                continue

            if (share := shares.get(memory.id)) or memory.id in here:
                has_changed = share and share.checksum != memory.checksum and memory.id in here
                found += [Suggestion(memory, _CHANGED)] if has_changed else []
            elif reason := _reason(memory):
                found.append(Suggestion(memory, reason))

        found.sort(key=lambda each: _REASONS.index(each.reason))
        return Page(items=found[: request.limit])

    def _latest(self, origin: Origin, caller: Caller) -> list[Memory]:
        listing = Listing(filters=Filters(origin=origin, muted=False), limit=_LOOKED_AT)
        listing.include_trail = listing.include_tree = False
        return self.lookup.memories().list(listing, caller).items


def _reason(memory: Memory) -> str | None:
    """A preference is personal, and what is stale or of another branch would mislead."""
    freshness = memory.freshness
    if memory.event_type in (*PREFERENCE_TYPES, *CAPTURED_TYPES) or (
        freshness and freshness.labels
    ):
        return None

    if memory.event_type == RULE_TYPE and memory.origin == "user":
        return _RULE
    if memory.event_type in _LASTING_TYPES.split():
        return _LASTING
    if memory.access_count >= _OFTEN:
        return _USED

    return _ANCHORED if freshness and freshness.status == "fresh" else None
