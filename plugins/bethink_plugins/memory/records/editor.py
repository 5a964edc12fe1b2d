"""Changes to memories that exist: update, retire and forget."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import UNSET

from bethink import Caller, Clock, Event, Item, Memory, Projects, Purges, Storage
from bethink.contracts.host import Announce
from bethink.contracts.memory import Origin, Removed, Target, Update
from bethink.contracts.session import TRAIL_TYPES
from bethink.errors import ConflictError, ForbiddenError, InvalidInputError
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.records.bodies import check_and_fingerprint, check_size
from bethink_plugins.memory.records.links import derived_from
from bethink_plugins.memory.records.mutes import label_muted
from bethink_plugins.memory.records.repository import (
    MemoryRepository,
    MemoryRow,
    StoredMemory,
    is_always_hot,
    private_to,
)
from bethink_plugins.memory.records.spaces import Spaces, Visibility
from bethink_plugins.memory.records.succession import reinstate_predecessors
from bethink_plugins.memory.records.tombstones import Tombstones
from bethink_plugins.memory.records.usage import ReadCounter, after_update
from bethink_support.anchors import relative_anchors
from bethink_support.attribution import only_repeats
from bethink_support.terms import count_terms

_EDITABLE = [name for name in Update.__struct_fields__ if name not in Target.__struct_fields__]
_USERS_WORDS = (
    "{} is in the user's own words, which only the user can change or replace,"
    " by saying so or with `bethink rule`"
)


def change_event(name: str, old: Memory, new: Memory) -> Event:
    """`withdrawn` tells other plugins that their copies of its text must not be shown any more."""
    data = {"id": new.id, "project": new.project}
    if new.private and not old.private:
        data["withdrawn"] = "private"
    elif new.content != old.content:
        data["withdrawn"] = "content"

    return Event(name, data, private_to(new))


def forgotten_event(raw: MemoryRow) -> Event:
    is_own = raw.columns["private"] or raw.project is None
    data = {"id": raw.columns["id"], "project": raw.project}
    return Event("memory.forgotten", data, raw.columns["owner"] if is_own else None)


@dataclass
class Editor:
    storage: Storage
    spaces: Spaces
    records: MemoryRepository
    tombstones: Tombstones
    projects: Projects
    reads: ReadCounter
    indexer: Indexer
    purges: Purges
    clock: Clock
    announce: Announce

    def update(self, request: Update, caller: Caller) -> Memory:
        changes = {name: v for name in _EDITABLE if (v := getattr(request, name)) is not UNSET}
        base = changes.pop("base_checksum", None)
        if not changes:
            raise InvalidInputError("Nothing to update: give at least one field, such as content")

        if "files" in changes:
            checkout = self.projects.checkout(caller)
            root = checkout.root if checkout else None
            changes["files"] = relative_anchors(changes["files"], caller.cwd, root)
            changes.setdefault("code", None)
        if changes.get("code") and not changes["code"].before:
            changes["git_branch"] = changes["code"].branch
        if "tags" in changes:
            changes["tags"] = list(dict.fromkeys(changes["tags"]))

        check_size(len(changes.get("content", "")))
        content_terms = count_terms(changes["content"]) if "content" in changes else None
        visible = self.spaces.visible_to(caller, request.project)
        self.reads.flush()

        with self.storage.transaction():
            stored = self.records.find(visible, request)
            self._reject_inherited(stored.seq, visible)
            self._reject_mirror(stored.seq)
            if base not in (None, stored.memory.checksum):
                raise ConflictError(f"{stored.memory.id} has been changed since it was read")

            visible = visible.own
            if changes.get("private", stored.memory.private) != stored.memory.private:
                self._check_privacy_can_change(stored, visible)

            names = changes.pop("supersedes", None)
            for old in self.find_superseded(names, visible, stored, stored.memory.origin).values():
                if old.seq == stored.seq or stored.memory.superseded_by:
                    raise ConflictError("supersedes: only another, current memory can replace one")
                self.supersede(old, stored.memory.id)

            # A tool event that someone has rewritten is one that they chose to keep.
            was = stored.memory
            if (was.origin, was.owner) != ("user", caller.user):
                changes.pop("origin", None)  # an edit makes nothing the user's
            if "content" in changes and was.origin == "hook" and was.event_type in TRAIL_TYPES:
                changes["origin"] = "deliberate"
            if "imported_from" in changes:
                changes["origin"] = "import"

            memory = self.change(stored, changes | {"updated_by": caller.user}, content_terms)
            label_muted(self.storage, [memory], caller.user)
            return self.records.with_history(stored._replace(memory=memory), caller.user)

    def forget(self, request: Target, caller: Caller) -> Removed:
        visible = self.spaces.visible_to(caller, request.project)

        with self.storage.transaction():
            if caller.resent and self._was_forgotten(request, visible):
                return Removed(id=request.id or "")

            seq, memory_id, project, is_private = self.records.locate(visible, request)
            self._reject_inherited(seq, visible)
            self._reject_mirror(seq)
            self.tombstones.add(seq, self.clock.now())
            current = self._forget_derived(derived_from(self.records, seq))
            current += reinstate_predecessors(self.records, self._reinstate, seq)
            self.indexer.delete_record(seq)

            data, is_own = {"id": memory_id, "project": project}, is_private or project is None
            self.announce(Event("memory.forgotten", data, caller.user if is_own else None))

        told = (m.id for m in current if private_to(m) in (None, caller.user))
        warnings = [f"{id}, which it superseded, is current again" for id in told]
        return Removed(id=memory_id, warnings=warnings)

    def change(
        self,
        stored: StoredMemory,
        changes: dict[str, Any],
        content_terms: Counter[str] | None = None,
    ) -> Memory:
        """Apply an update inside the open transaction."""
        old = stored.memory
        now = self.clock.now()

        by_use = {"importance": after_update(old), "tier": "hot" if old.tier == "hot" else "warm"}
        new = msgspec.structs.replace(
            old,
            **by_use | changes,
            earned_importance=None,
            updated_at=now,
            update_count=old.update_count + 1,
        )
        if is_always_hot(new):
            if changes.get("tier", "hot") != "hot":
                raise ConflictError("tier: system memories and those of this type are always hot")
            new.tier = "hot"

        is_reworded = (new.content, new.event_type) != (old.content, old.event_type)
        if is_reworded and old.origin == "user" != changes.get("origin"):
            raise ForbiddenError(_USERS_WORDS.format(old.id))

        check_and_fingerprint(new)

        if (new.checksum, new.summary) != (old.checksum, old.summary):
            self.records.keep_version(stored, now, new.updated_by)

        if new.private and not old.private:
            self.purges.record(Item("privateMemory", new.id), "withdrawn")
        elif old.private and not new.private:
            self.purges.revoke(Item("privateMemory", new.id))

        self._replace(stored, new, "memory.updated", content_terms)
        if is_reworded or new.private > old.private:
            self._withdraw_derived(stored.seq, new)

        return new

    def find_superseded(
        self,
        names: str | list[str] | None,
        visible: Visibility,
        successor: StoredMemory | None,
        origin: Origin,
    ) -> dict[int, StoredMemory]:
        listed = [names] if isinstance(names, str) else names or []
        found = [self.records.named(visible, name, "supersedes") for name in listed]

        for old in found:
            self._reject_mirror(old.seq)
            is_its_owner = (origin, visible.user) == ("user", old.memory.owner)
            if old.memory.origin == "user" and not is_its_owner:
                raise ForbiddenError(f"supersedes: {_USERS_WORDS.format(old.memory.id)}")
            if old.memory.superseded_by not in (None, successor and successor.memory.id):
                raise ConflictError(
                    f"supersedes: {old.memory.id} is already superseded by"
                    f" {old.memory.superseded_by}; supersede that one"
                )

        return {old.seq: old for old in found}

    def supersede(self, stored: StoredMemory, successor: str, *, release_key: bool = False) -> None:
        key = None if release_key else stored.memory.key
        retired = msgspec.structs.replace(stored.memory, superseded_by=successor, key=key)
        self._replace(stored, retired, "memory.superseded")

    def _withdraw_derived(self, seq: int, source: Memory) -> None:
        """What was taken from a memory turns private with it, and goes when its words go."""
        words = set(count_terms(source.content))

        for raw in derived_from(self.records, seq):
            stored = raw.unpacked()
            if not words.issuperset(count_terms(stored.memory.content)):
                self._forget_derived([raw])
            elif source.private and not stored.memory.private:
                self.change(stored, {"private": True})

    def _forget_derived(self, derived: list[MemoryRow]) -> list[Memory]:
        """Returns those that are current again."""
        current = []

        for raw in derived:
            self.tombstones.add_id(raw.seq, self.clock.now())
            current += reinstate_predecessors(self.records, self._reinstate, raw.seq)
            self.indexer.delete_record(raw.seq)
            self.announce(forgotten_event(raw))

        return current

    def _replace(
        self,
        stored: StoredMemory,
        new: Memory,
        event: str,
        content_terms: Counter[str] | None = None,
    ) -> None:
        self.indexer.save_record(stored, new, content_terms)
        self.announce(change_event(event, stored.memory, new))

    def _reinstate(self, stored: StoredMemory, new: Memory) -> None:
        self._replace(stored, new, "memory.updated")

    def _reject_inherited(self, seq: int, visible: Visibility) -> None:
        select = "SELECT id FROM memories WHERE seq = ? AND space IN ?"

        for (id,) in self.storage.query(select, [seq, visible.inherited_spaces]):
            raise ConflictError(f"{id} is of a folder above; change it there")

    def _reject_mirror(self, seq: int) -> None:
        select = "SELECT id, source FROM memories WHERE seq = ? AND origin = 'mirror'"

        for id, source in self.storage.query(select, [seq]):
            raise only_repeats(id, source)

    def _was_forgotten(self, request: Target, visible: Visibility) -> bool:
        if request.id is not None:
            return self.tombstones.marks(visible.spaces, request.id)

        # Trying again could hit another memory under the same key, such as a global one.
        raise ConflictError(
            "The server stopped during memory.forget, which may or may not have taken effect;"
            " check before repeating it"
        )

    def _check_privacy_can_change(self, stored: StoredMemory, visible: Visibility) -> None:
        memory = stored.memory
        if memory.owner != visible.user:
            raise ForbiddenError(f"private: only its owner can make {memory.id} private")

        holder = None if memory.private else visible.user
        if memory.key and self.records.by_key(visible.of_scope(memory.scope), memory.key, holder):
            raise ConflictError(f"private: another memory already has the key {memory.key} there")
