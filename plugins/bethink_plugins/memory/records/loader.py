"""Takes in whole records, as an export or the quarantine has them."""

from msgspec.structs import replace

from bethink import ConflictError, Event, Host, InvalidInputError, Memory, NotFoundError, Storage
from bethink.clock import to_micros
from bethink.contracts.memory import Importance, Link, Tombstone, Version
from bethink.contracts.session import TRAIL_TYPES
from bethink.operations import Name
from bethink.validation import convert
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.records.bodies import fingerprint, seal
from bethink_plugins.memory.records.merge import key_beside_its_twin
from bethink_plugins.memory.records.repository import Records, Stored
from bethink_plugins.memory.records.spaces import Spaces
from bethink_plugins.memory.records.tombstones import Tombstones


class MemoryLoader:
    """Each runs in a transaction, and returns whether it changed anything."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._storage = host.use(Storage)
        self._spaces = host.use(Spaces)
        self._records = host.use(Records)
        self._tombstones = host.use(Tombstones)
        self._indexer = host.use(Indexer)

    def memory(self, memory: Memory) -> bool:
        """Of two states of one memory the later wins, and the other's text joins its history."""
        claimed = memory.checksum
        seal(memory)

        if memory.checksum != claimed:
            raise InvalidInputError("Checksum mismatch: the text is not the one that was exported")
        _check_names(memory)
        if memory.origin == "mirror":
            raise InvalidInputError("It only repeats a note or a file")
        if self._tombstones.has(memory.id):
            raise ConflictError("It has been forgotten here")

        for old in self._records.select("WHERE id = ?", [memory.id]):
            return self._merge(old, memory)

        is_trail = memory.origin != "deliberate" and memory.event_type in TRAIL_TYPES
        space = self._spaces.of(memory.owner, memory.project, trail=is_trail)
        self._settle(memory)
        self._storage.execute("DELETE FROM memory_quarantine WHERE id = ?", [memory.id])

        stored = self._records.insert(space, memory)
        self._records.replace_history(stored.seq, memory.history)
        self._indexer.add(stored)
        return True

    def link(self, link: Link) -> bool:
        select = "SELECT id, seq FROM memories WHERE id IN ?"
        seqs = dict[str, int](self._storage.query(select, [[link.source, link.target]]))

        for id in (link.source, link.target):
            if id not in seqs:
                raise NotFoundError(f"Its end {id} is not in the store")

        row = [seqs[link.source], seqs[link.target], link.type, link.weight]
        insert = (
            "INSERT INTO memory_links VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1"
        )
        return bool(self._storage.execute(insert, [*row, to_micros(link.created_at)]))

    def tombstone(self, tombstone: Tombstone) -> bool:
        for raw in self._records.raw("WHERE id = ? AND origin != 'mirror'", [tombstone.id]):
            if raw.columns["updated_at"] > to_micros(tombstone.forgotten_at):
                raise ConflictError("It was changed here after it was forgotten there, so it stays")

            self._indexer.remove(raw.seq)
            self._records.delete(raw.seq)
            data = {"id": tombstone.id, "project": raw.project}
            self._host.announce(Event("memory.forgotten", data, tombstone.owner))

        self._storage.execute("DELETE FROM memory_quarantine WHERE id = ?", [tombstone.id])
        return self._tombstones.put(tombstone, self._spaces.of(tombstone.owner, tombstone.project))

    def _merge(self, old: Stored, new: Memory) -> bool:
        ours = self._records.with_history(old).history
        loser, winner = sorted([new, old.memory], key=lambda m: (m.updated_at, m.update_count))
        # Being superseded does not count as an update.
        successor = winner.superseded_by or loser.superseded_by

        history = _joined(winner, loser)
        if winner is old.memory and (successor, len(history)) == (winner.superseded_by, len(ours)):
            return False

        merged = replace(
            winner, project=old.memory.project, superseded_by=successor, history=history
        )
        if successor != winner.superseded_by:  # its successor may have taken the key over
            merged.key = loser.key

        self._settle(merged)
        self._records.save(changed := old._replace(memory=merged))
        self._records.replace_history(old.seq, history)
        self._indexer.update(old, changed)
        return True

    def _settle(self, memory: Memory) -> None:
        """Its versions' numbers and its key must be its own."""
        memory.update_count = max(memory.update_count, len(memory.history))

        if memory.key:
            spaces = self._spaces.all_of(memory.owner, memory.project)
            twin = self._records.by_key(
                spaces, memory.key, memory.owner if memory.private else None
            )
            if twin and twin.memory.id != memory.id:
                memory.key = key_beside_its_twin(memory.key, memory.id)


def _joined(winner: Memory, loser: Memory) -> list[Version]:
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
    for (
        field
    ) in "id event_type owner key source author session_id git_branch superseded_by".split():
        if (name := getattr(memory, field)) is not None:
            convert(name, Name, prefix=field)

    convert(memory.importance, Importance, prefix="importance")
    if not all(0 <= count < 2**62 for count in (memory.access_count, memory.update_count)):
        raise InvalidInputError("accessCount and updateCount must be counts")
