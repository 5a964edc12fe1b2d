"""Stores complete records from an export or the quarantine."""

from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from bethink import (
    ConflictError,
    Event,
    InvalidInputError,
    Item,
    Memory,
    NotFoundError,
    Purges,
    Storage,
)
from bethink.clock import to_micros
from bethink.contracts.host import Announce
from bethink.contracts.memory import Importance, Link, Version
from bethink.contracts.session import TRAIL_TYPES
from bethink.operations import Name
from bethink.validation import convert
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.records.bodies import check_and_fingerprint, fingerprint
from bethink_plugins.memory.records.editor import change_event
from bethink_plugins.memory.records.links import link_item
from bethink_plugins.memory.records.merge import disambiguated_key
from bethink_plugins.memory.records.repository import MemoryRepository, StoredMemory
from bethink_plugins.memory.records.spaces import Spaces
from bethink_plugins.memory.records.succession import reinstate_predecessors
from bethink_plugins.memory.records.tombstones import Tombstone, Tombstones
from bethink_support.handover import keep_original, sender_of
from bethink_support.purging import refuse_if_purged

_NAME_FIELDS = "id event_type owner key source author session_id git_branch superseded_by".split()


@dataclass
class MemoryLoader:
    """Each method runs in a transaction, and returns whether it changed anything."""

    storage: Storage
    spaces: Spaces
    records: MemoryRepository
    tombstones: Tombstones
    indexer: Indexer
    purges: Purges
    announce: Announce

    def imported(self, memory: Memory) -> bool:
        refuse_if_purged(self.purges.actions(Item("memory", memory.id)))
        if sender_of(memory.owner):
            self._retire_predecessors(memory)

        return self.memory(memory)

    def _retire_predecessors(self, memory: Memory) -> None:
        """A handover has no superseded memories, but an earlier one may have brought them."""
        for old in self.records.select("WHERE id IN ?", [memory.supersedes]):
            if sender_of(old.memory.owner) and not old.memory.superseded_by:
                key = None if old.memory.key == memory.key else old.memory.key
                self.indexer.save_record(old, replace(old.memory, superseded_by=memory.id, key=key))

    def memory(self, memory: Memory) -> bool:
        """Of two states of one memory the later wins, and the other's text joins its history."""
        claimed = memory.checksum
        check_and_fingerprint(memory)

        if memory.checksum != claimed:
            raise InvalidInputError("Checksum mismatch: the text is not the one that was exported")
        _check_names(memory)
        if memory.origin == "mirror":
            raise InvalidInputError("It only repeats a note or a file")
        if self.tombstones.has(memory.id):
            raise ConflictError("It has been forgotten here")

        if memory.superseded_by and self.tombstones.has(memory.superseded_by):
            memory.superseded_by = None
        if self.purges.actions(Item("privateMemory", memory.id)):
            memory.private = True

        for old in self.records.select("WHERE id = ?", [memory.id]):
            return self._merge(old, memory)

        is_trail = memory.origin != "deliberate" and memory.event_type in TRAIL_TYPES
        space = self.spaces.of(memory.owner, memory.project, memory.workspace, trail=is_trail)
        self._resolve_conflicts(memory)
        self.storage.execute("DELETE FROM memory_quarantine WHERE id = ?", [memory.id])

        stored = self.indexer.insert_record(space, memory)
        self.records.replace_history(stored.seq, memory.history)
        return True

    def link(self, link: Link) -> bool:
        select = "SELECT id, seq FROM memories WHERE id IN ?"
        seqs = dict[str, int](self.storage.query(select, [[link.source, link.target]]))

        for id in (link.source, link.target):
            if id not in seqs:
                raise NotFoundError(f"Its end {id} is not in the store")

        if self.purges.actions(link_item(link.source, link.target, link.type)):
            raise ConflictError("It has been unlinked here")

        row = [seqs[link.source], seqs[link.target], link.type, link.weight]
        insert = (
            "INSERT INTO memory_links VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1"
        )
        return bool(self.storage.execute(insert, [*row, to_micros(link.created_at)]))

    def tombstone(self, tombstone: Tombstone) -> bool:
        for raw in self.records.raw("WHERE id = ? AND origin != 'mirror'", [tombstone.id]):
            if raw.columns["updated_at"] > to_micros(tombstone.forgotten_at):
                raise ConflictError("It was changed here after it was forgotten there, so it stays")

            reinstate_predecessors(self.records, self.indexer.save_record, raw.seq)
            self.indexer.delete_record(raw.seq)
            data = {"id": tombstone.id, "project": raw.project}
            self.announce(Event("memory.forgotten", data, tombstone.owner))

        self.storage.execute("DELETE FROM memory_quarantine WHERE id = ?", [tombstone.id])
        return self.tombstones.put(tombstone, self.spaces.of(tombstone.owner, tombstone.project))

    def _merge(self, old: StoredMemory, new: Memory) -> bool:
        loser, winner = sorted([new, old.memory], key=_precedence)
        if sender_of(new.owner) and not sender_of(old.memory.owner):
            return keep_original(winner is new and new.checksum != old.memory.checksum)

        ours = self.records.with_history(old).history
        # Being superseded does not count as an update.
        successor = winner.superseded_by or loser.superseded_by

        history = _merged_history(winner, loser)
        if winner is old.memory and (successor, len(history)) == (winner.superseded_by, len(ours)):
            return False

        merged = replace(
            winner, project=old.memory.project, superseded_by=successor, history=history
        )
        if successor != winner.superseded_by:  # its successor may have taken the key over
            merged.key = loser.key

        self._resolve_conflicts(merged)
        self.indexer.save_record(old, merged)
        self.records.replace_history(old.seq, history)

        if merged.private and not old.memory.private:
            self.purges.record(Item("privateMemory", merged.id), "withdrawn")
        if "withdrawn" in (event := change_event("memory.updated", old.memory, merged)).data:
            self.announce(event)

        return True

    def _resolve_conflicts(self, memory: Memory) -> None:
        """Make sure that its next version number and its key are not in use."""
        memory.update_count = max(memory.update_count, len(memory.history))

        if memory.key:
            spaces = self.spaces.all_of(memory.owner, memory.project)
            holder = memory.owner if memory.private else None
            twin = self.records.by_key(spaces, memory.key, holder)
            if twin and twin.memory.id != memory.id:
                memory.key = disambiguated_key(memory.key, memory.id)


def _precedence(memory: Memory) -> tuple[datetime, int, bool]:
    """The later state, and of two equal ones the original before its handed-over copy."""
    return memory.updated_at, memory.update_count, not sender_of(memory.owner)


def _merged_history(winner: Memory, loser: Memory) -> list[Version]:
    last = Version(
        content=loser.content,
        summary=loser.summary,
        value=loser.value,
        replaced_at=winner.updated_at,
    )
    known = {_text_of(winner), *map(_text_of, winner.history)}
    others = {text: v for v in [last, *loser.history] if (text := _text_of(v)) not in known}

    return sorted([*winner.history, *others.values()], key=lambda version: version.replaced_at)


def _text_of(state: Memory | Version) -> tuple[str, str | None]:
    return fingerprint(state.content, state.value)[0], state.summary


def _check_names(memory: Memory) -> None:
    """An export may have been edited, and the columns take only what a capture could give them."""
    for field in _NAME_FIELDS:
        if (name := getattr(memory, field)) is not None:
            convert(name, Name, prefix=field)

    convert(memory.importance, Importance, prefix="importance")
    if not all(0 <= count < 2**62 for count in (memory.access_count, memory.update_count)):
        raise InvalidInputError("accessCount and updateCount must be counts")
