"""Chooses what goes into a handover. A record, or a field of one, goes only if it is named here."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import msgspec

from bethink import Exported, Memory, Record
from bethink.contracts.memory import DERIVED_FROM, Link
from bethink.contracts.project import Project
from bethink.contracts.session import TRAIL_TYPES
from bethink_support.agents.thread_links import REJECTS
from bethink_support.agents.turns import TURN_TYPE
from bethink_support.handover import CanBeHandedOver, handed_over_by
from bethink_support.listing import first_few

_KEPT_FIELDS = """
    id project scope event_type content summary value tags metadata files source author git_branch
    timestamp importance earned_importance origin tier checksum size created_at updated_at
    update_count code
""".split()
_MOST_NAMED = 10

# Why a memory stays behind. The first ones hold whichever types are asked for.
_Final = Literal[
    "otherProject", "global", "private", "superseded", "muted", "overtaken", "withheldTurn"
]
_FINAL = get_args(_Final)
Reason = Literal[_Final, "otherType", "turn", "trail", "commit"]


@dataclass(eq=False)
class Handover:
    """It reads the store twice, so that no record can name one that turns out to stay behind."""

    project: Project
    user: str
    # Empty for the usual ones.
    types: Set[str]
    with_turns: bool
    memories_left_out: Counter[Reason] = field(default_factory=Counter)
    records_left_out: Counter[str] = field(default_factory=Counter)
    # Those that the project has to offer.
    types_found: set[str] = field(default_factory=set)
    _included: set[str] = field(default_factory=set)
    # By the id of each memory that stays behind, why.
    _reasons: dict[str, Reason] = field(default_factory=dict)
    _predecessors: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _with_paths: list[str] = field(default_factory=list)

    def survey(self, records: Iterable[Exported]) -> None:
        turns, muted, dependent = set(), [], list[Link]()
        checksums, overtaken = dict[str, str](), dict[str, str]()

        for kind, data in records:
            record: Any = data
            if kind == "memory":
                self._survey_memory(record)
                checksums[record.id] = record.checksum
                if record.event_type == TURN_TYPE:
                    turns.add(record.id)
            elif kind == "mute" and record.owner == self.user:
                muted.append(record.id)
            elif kind == "share" and record.state == "overtaken":
                overtaken[record.id] = record.checksum
            elif kind == "link" and record.type in (DERIVED_FROM, REJECTS):
                dependent.append(record)
            elif kind == "note" and self._from_its_plugin(kind, record):
                self._included.add(record.id)

        for id in muted:
            self._leave_out(id, "muted")
        for id, _ in overtaken.items() & checksums.items():
            self._leave_out(id, "overtaken")
        self._withhold_turns([link for link in dependent if link.target in turns])

    def select(self, records: Iterable[Exported]) -> Iterator[Exported]:
        """After `survey`, of the same snapshot."""
        local_path = self._local_path()

        for kind, record in records:
            if (going := self._reduced(kind, record)) is None:
                if isinstance(record, Memory):
                    self.memories_left_out[self._reasons[record.id]] += 1
                else:
                    self.records_left_out[kind] += 1
                continue

            if local_path.search(msgspec.json.encode(going)):
                self._with_paths.append(getattr(going, "id", kind))
            yield Exported(kind, going)

    def warnings(self) -> list[str]:
        """After `select`."""
        warnings = []
        if absent := sorted(self.types - self.types_found):
            warnings.append(f"Nothing of these types can be handed over: {', '.join(absent)}")
        if self._with_paths:
            named = first_few(self._with_paths, _MOST_NAMED)
            warnings.append(f"The text of these names a folder of this machine: {named}")

        return warnings

    def _survey_memory(self, memory: Memory) -> None:
        self._included.add(memory.id)

        if memory.project != self.project.id:
            self._leave_out(memory.id, "otherProject" if memory.project else "global")
        elif memory.private:
            self._leave_out(memory.id, "private")
        elif memory.superseded_by:
            self._predecessors[memory.superseded_by].append(memory.id)
            self._leave_out(memory.id, "superseded")
        else:
            self.types_found.add(memory.event_type)
            if reason := self._unwanted(memory):
                self._leave_out(memory.id, reason)

    def _unwanted(self, memory: Memory) -> Reason | None:
        kind = memory.event_type
        if kind in self.types or (kind == TURN_TYPE and self.with_turns):
            return None
        if kind == TURN_TYPE:
            return "turn"
        if self.types:
            return "otherType"
        if kind in TRAIL_TYPES and memory.origin != "deliberate":
            return "trail"
        # The receiver's `bethink index` reads them from the repository.
        if (kind, memory.origin) == ("commit", "import"):
            return "commit"

        return None

    def _leave_out(self, id: str, reason: Reason) -> None:
        self._included.discard(id)
        if not self._stays_in_any_case(id):
            self._reasons[id] = reason

    def _stays_in_any_case(self, id: str) -> bool:
        return self._reasons.get(id) in _FINAL

    def _withhold_turns(self, links: list[Link]) -> None:
        """A turn has the words of its rules, and without its objection an answer seems to stand."""
        stays = self._stays_in_any_case
        while ids := [
            link.target for link in links if stays(link.source) and not stays(link.target)
        ]:
            for id in ids:
                self._leave_out(id, "withheldTurn")

    def _reduced(self, kind: str, record: Record) -> Record | None:
        if isinstance(record, Memory):
            return self._memory(record) if record.id in self._included else None
        if isinstance(record, Link):
            return record if {record.source, record.target} <= self._included else None
        if kind == "note" and getattr(record, "id", None) not in self._included:  # if it is muted
            return None

        return self._from_its_plugin(kind, record)

    def _from_its_plugin(self, kind: str, record: Record) -> Record | None:
        if not isinstance(record, CanBeHandedOver):
            return None

        going = record.for_handover(self.project.id, self._included)
        if going is None or kind == "project":
            return going

        self.types_found.add(kind)
        return going if kind in self.types or not self.types else None

    def _memory(self, memory: Memory) -> Memory:
        """It has no history, as an earlier text may have been written while it was private."""
        # The key of a rule that was said in a turn holds that turn's id.
        is_key_generated = memory.origin == "user" and str(memory.key).startswith("rule:mem_")

        return Memory(
            **{name: getattr(memory, name) for name in _KEPT_FIELDS},
            key=None if is_key_generated else memory.key,
            # It keeps a thread together.
            session_id=memory.session_id if memory.event_type == TURN_TYPE else None,
            owner=handed_over_by(memory.owner),
            supersedes=list(self._replaced_by(memory.id)),
            superseded_by=None,
            private=False,
            system=False,
            accessed_at=None,
            access_count=0,
        )

    def _replaced_by(self, id: str) -> Iterator[str]:
        """The whole chain, as an earlier handover may have held any of them."""
        waiting = [id]
        while waiting:
            earlier = self._predecessors.get(waiting.pop(), [])
            waiting += earlier
            yield from earlier

    def _local_path(self) -> re.Pattern[bytes]:
        folders = [os.path.expanduser("~"), *(each.path for each in self.project.workspaces)]
        written = (re.escape(os.fsencode(each)) for each in folders if each.strip("/"))
        return re.compile(rb"(?:%b)(?![\w-])" % (b"|".join(written) or b"(?!)"))
