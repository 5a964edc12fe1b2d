"""The memories that each user has muted, which that user's agents are no longer given.

They are kept by id beside the memories, so that nothing that rewrites a memory can unmute it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bethink import (
    Caller,
    Clock,
    ConflictError,
    Event,
    Hit,
    Item,
    Memory,
    Purges,
    Record,
    Storage,
)
from bethink.clock import from_micros, to_micros
from bethink.contracts.host import Announce
from bethink.contracts.memory import Mute, Muted, MuteResult, Reason, Target
from bethink.operations import Name, Time
from bethink_plugins.memory.records.links import Links, derived_from
from bethink_plugins.memory.records.replaced import find_as_shown
from bethink_plugins.memory.records.repository import MemoryRepository, StoredMemory
from bethink_plugins.memory.records.spaces import Spaces, Visibility
from bethink_plugins.memory.records.tombstones import Tombstones
from bethink_plugins.memory.schema import bump_revision
from bethink_support.agents.thread_links import LINK_TYPES
from bethink_support.agents.turns import TURN_TYPE
from bethink_support.purging import compound_id, refuse_if_purged

_INSERT = "INSERT INTO memory_mutes VALUES (?, ?, ?, ?) ON CONFLICT (id, owner)"
_IN_OTHER_TREES = """
    FROM memories AS m JOIN memory_spaces AS s ON s.id = m.space
    WHERE origin = 'mirror' AND checksum = ? AND project = ? AND tree IS NOT NULL AND m.id <> ?
"""


class ExportedMute(Record, kw_only=True):
    id: Name
    owner: Name
    reason: Reason | None
    muted_at: Time


def label_muted(storage: Storage, memories: Sequence[Hit | Memory], user: str) -> None:
    select = "SELECT id, reason, muted_at FROM memory_mutes WHERE owner = ? AND id IN ?"
    rows = storage.query(select, [user, [each.id for each in memories]]) if memories else []
    muted = {id: Muted(reason=reason, at=from_micros(at)) for id, reason, at in rows}

    for memory in memories:
        memory.muted = muted.get(memory.id)


def inherit_mutes(storage: Storage, mirror: Memory) -> None:
    """For a new mirror in a working tree."""
    storage.execute(
        "INSERT INTO memory_mutes SELECT ?, owner, reason, muted_at FROM memory_mutes"
        f" WHERE id IN (SELECT m.id {_IN_OTHER_TREES}) ON CONFLICT DO NOTHING",
        [mirror.id, mirror.checksum, mirror.project or "", mirror.id],
    )


@dataclass
class Mutes:
    storage: Storage
    spaces: Spaces
    records: MemoryRepository
    tombstones: Tombstones
    links: Links
    purges: Purges
    clock: Clock
    announce: Announce

    def mute(self, request: Mute, caller: Caller) -> MuteResult:
        visible, user = self.spaces.for_reading(caller, request.project), caller.user
        reason, now = " ".join((request.reason or "").split()) or None, to_micros(self.clock.now())

        with self.storage.transaction():
            stored = find_as_shown(self.storage, self.records, visible, request)
            thread = self._with_its_thread(stored, visible)
            already = self._muted_among(list(thread), user)
            ids = [*thread, *self._copies(stored, visible)]

            self.storage.execute_many(
                f"{_INSERT} DO UPDATE SET reason = coalesce(excluded.reason, memory_mutes.reason)",
                [(id, user, reason, now) for id in ids],
            )
            for id in ids:
                self.purges.revoke(_item(id, user))

            changed = [id for id in thread if id not in already]
            self._tell("memory.muted", changed, stored.memory, user)
            warnings = self._rules_still_given(list(thread.values()), user)

        return MuteResult(id=stored.memory.id, changed=changed, warnings=warnings)

    def unmute(self, request: Target, caller: Caller) -> MuteResult:
        visible, user = self.spaces.for_reading(caller, request.project), caller.user

        with self.storage.transaction():
            stored = find_as_shown(self.storage, self.records, visible, request)
            changed = self._muted_among(list(self._with_its_thread(stored, visible)), user)
            ids = changed + self._muted_among(self._copies(stored, visible), user)

            self.storage.execute(
                "DELETE FROM memory_mutes WHERE owner = ? AND id IN ?", [user, ids]
            )
            for id in ids:  # so that no older export or backup mutes it again
                self.purges.record(_item(id, user), "withdrawn")

            self._tell("memory.unmuted", changed, stored.memory, user)

        return MuteResult(id=stored.memory.id, changed=changed)

    def all(self) -> Iterator[ExportedMute]:
        select = "SELECT id, owner, reason, muted_at FROM memory_mutes ORDER BY id, owner"

        for page in self.storage.scan(select):
            for id, owner, reason, at in page:
                yield ExportedMute(id=id, owner=owner, reason=reason, muted_at=from_micros(at))

    def load(self, mute: ExportedMute) -> bool:
        """Its memory need not be here yet, as a note's is made when the note arrives."""
        refuse_if_purged(self.purges.actions(Item("memory", mute.id)))
        if self.tombstones.has(mute.id):
            raise ConflictError("Its memory has been forgotten here")
        if self.purges.actions(_item(mute.id, mute.owner)):
            raise ConflictError("It has been unmuted here")

        row = [mute.id, mute.owner, mute.reason, to_micros(mute.muted_at)]
        if is_new := bool(self.storage.execute(f"{_INSERT} DO NOTHING RETURNING 1", row)):
            bump_revision(self.storage)

        return is_new

    def _with_its_thread(self, stored: StoredMemory, visible: Visibility) -> dict[str, int]:
        """Each id with its seq. An agent is shown a whole thread under the id of one turn."""
        is_turn = stored.memory.event_type == TURN_TYPE
        others = self.links.connected(stored.seq, LINK_TYPES, visible) if is_turn else []
        rows = self.storage.query(
            "SELECT id, seq FROM memories WHERE seq IN ? AND event_type = ? ORDER BY seq",
            [others, TURN_TYPE],
        )
        return {stored.memory.id: stored.seq, **dict(rows)}

    def _copies(self, stored: StoredMemory, visible: Visibility) -> list[str]:
        """A file's text in the project's other checkouts, and the memory behind the file."""
        if stored.space not in visible.tree_spaces:
            return []

        memory = stored.memory
        rows = self.storage.query(
            f"SELECT m.id {_IN_OTHER_TREES} UNION SELECT original FROM memory_replaced"
            " WHERE mirror = ? AND hidden = original AND checksum = ?",
            [memory.checksum, memory.project, memory.id, memory.id, memory.checksum],
        )
        return [id for (id,) in rows]

    def _muted_among(self, ids: list[str], user: str) -> list[str]:
        select = "SELECT id FROM memory_mutes WHERE owner = ? AND id IN ? ORDER BY id"
        return [id for (id,) in self.storage.query(select, [user, ids])]

    def _rules_still_given(self, seqs: list[int], user: str) -> list[str]:
        rules = [raw.columns for seq in seqs for raw in derived_from(self.records, seq)]
        ids = [rule["id"] for rule in rules if not (rule["private"] or rule["superseded_by"])]
        muted = self._muted_among(ids, user) if ids else []

        return [
            f"The rule {id}, which was stated there, still holds" for id in ids if id not in muted
        ]

    def _tell(self, event: str, ids: list[str], memory: Memory, user: str) -> None:
        bump_revision(self.storage)  # a cached search may have filtered by `muted`
        for id in ids:
            self.announce(Event(event, {"id": id, "project": memory.project}, user))


def _item(id: str, user: str) -> Item:
    return Item("mute", compound_id(id, user))
