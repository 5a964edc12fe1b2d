"""`sharing.unshare`. Text that exists nowhere else stays with the user."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bethink import (
    Caller,
    Capture,
    ConflictError,
    InProject,
    InvalidInputError,
    Memory,
    NotFoundError,
    Page,
    Record,
    Update,
)
from bethink_plugins.code.sharing import folder, history
from bethink_plugins.code.sharing.file_format import SharedFile
from bethink_plugins.code.sharing.lookup import Lookup
from bethink_plugins.code.sharing.sharer import Ids
from bethink_plugins.code.sharing.shares import Share, Shares, checksum_of
from bethink_support.attribution import is_shared
from bethink_support.tree_mirror.source import read_inside


class UnshareRequest(InProject, kw_only=True):
    verbatim = frozenset({"ids"})

    ids: Ids


class Unshared(Record):
    # None if the file was gone already.
    path: str | None
    # The memory that the user still has, if any.
    id: str | None


@dataclass(eq=False)
class Unsharer:
    lookup: Lookup
    shares: Shares

    def unshare(self, request: UnshareRequest, caller: Caller) -> Page[Unshared]:
        root = self.lookup.root(caller, request.project)
        ids = {share.path: id for id, share in self.shares.all().items()}
        ids |= {path: id for id, path in self.lookup.paths(root).items()}
        paths = dict.fromkeys(self._path(root, name, ids, caller) for name in request.ids)

        for path in paths:
            is_unreadable = os.path.lexists(root / path) and not self.lookup.file(root, path)
            if is_unreadable and not history.is_committed(root, path):
                raise ConflictError(f"{path} cannot be read, and git lacks it; delete it yourself")

        return Page(items=[self._take_out(root, path, ids.get(path), caller) for path in paths])

    def _path(self, root: Path, name: str, ids: dict[str, str], caller: Caller) -> str:
        if path := self.lookup.path_named(root, name, caller):
            return path

        memory = self.lookup.memory(name, caller)
        own = (path for path, id in reversed(ids.items()) if id == memory.id)
        path = memory.source if is_shared(memory) else next(own, None)
        if not path or self.lookup.is_of_a_folder_above(memory, caller):
            raise InvalidInputError(f"{memory.id} is not shared in this repository")

        return path

    def _take_out(self, root: Path, path: str, id: str | None, caller: Caller) -> Unshared:
        share, file = self.shares.get(id or ""), self.lookup.file(root, path)
        was_there, is_committed = os.path.lexists(root / path), history.is_committed(root, path)
        as_it_was = read_inside(root, path) if file else None

        if was_there:
            folder.remove(root, path)
        try:
            self.shares.remove(id or "")
            self.lookup.mirror.tables.reset(stamps=False)  # the memory is due back in every tree
            kept = self._keep(id, share, file, is_committed, caller)
        except BaseException:
            if as_it_was:
                folder.write(root, path, *as_it_was)
            raise

        return Unshared(path if was_there else None, kept)

    def _keep(
        self,
        id: str | None,
        share: Share | None,
        file: SharedFile | None,
        is_committed: bool,
        caller: Caller,
    ) -> str | None:
        memories, own = self.lookup.memories(), self._own(id, caller)
        if file is None:
            return own.id if own else None

        texts = (own and checksum_of(own.content), share and own and share.written)
        is_edited = checksum_of(file.content) not in texts
        follows_the_file = own and own.origin != "user" and share and share.checksum == own.checksum

        if own and follows_the_file and (is_edited or _fingerprints(file) != _fingerprints(own)):
            change = Update(id=own.id, files=file.files, code=file.code)
            change.content = file.content if is_edited else own.content
            memories.update(change, caller)
        elif is_edited and not is_committed:
            new = Capture(event_type=file.type, content=file.content, summary=file.summary)
            new.tags, new.files, new.code = file.tags, file.files, file.code
            return memories.capture(new, caller).id

        return own.id if own else None

    def _own(self, id: str | None, caller: Caller) -> Memory | None:
        with suppress(NotFoundError):  # a teammate's
            if id and (memory := self.lookup.memory(id, caller)).id == id:
                return memory

        return None


def _fingerprints(of: SharedFile | Memory) -> set[tuple[str, str]]:
    return {(anchor.target, anchor.fingerprint) for anchor in of.code.anchors} if of.code else set()
