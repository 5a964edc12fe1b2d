"""`sharing.unshare`. Text that exists nowhere else stays with the user."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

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
from bethink_plugins.code.sharing.shares import Share, checksum_of
from bethink_support.attribution import is_shared
from bethink_support.files import text_files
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

    def unshare(self, request: UnshareRequest, caller: Caller) -> Page[Unshared]:
        root, shares = self.lookup.root(caller, request.project), self.lookup.shares.all().values()
        ids = {share.path: share.id for share in shares if share.state != "withdrawn"}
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
        share, file = self.lookup.shares.get(id or ""), self.lookup.file(root, path)
        was_there = os.path.lexists(root / path)
        as_it_was = read_inside(root, path) if file else None

        if was_there:
            folder.remove(root, path)
        try:
            self.lookup.shares.put([replace(share, state="withdrawn")] if share else [])
            self.lookup.mirror.recheck()  # the memory is due back in every tree
            own = self._own(id, caller)
            kept = own.id if own else None

            if file and own and share and self._has_the_users_text(root, path, file, share):
                kept = self._follow_file(own, share, file, path, caller)
            elif file and file.content != self._text_in(root, "HEAD", path):
                kept = self._store(file, path, caller)
        except BaseException:
            if as_it_was:
                folder.write(root, path, *as_it_was)
            raise

        return Unshared(path if was_there else None, kept)

    def _own(self, id: str | None, caller: Caller) -> Memory | None:
        with suppress(NotFoundError):  # a teammate's
            if id and (memory := self.lookup.memory(id, caller)).id == id:
                return memory

        return None

    def _has_the_users_text(self, root: Path, path: str, file: SharedFile, share: Share) -> bool:
        """It is what they shared, or their own edit of that. A teammate's edit is in the index."""
        staged = self._text_in(root, "", path)
        return staged is None or share.written in (checksum_of(staged), checksum_of(file.content))

    def _follow_file(
        self, own: Memory, share: Share, file: SharedFile, path: str, caller: Caller
    ) -> str:
        """The memory takes over the user's edit, and anyone's confirmation."""
        is_edited = checksum_of(file.content) != share.written
        if own.origin == "user" or own.checksum != share.checksum:
            return self._store(file, path, caller) if is_edited else own.id

        mine = {(each.target, each.fingerprint) for each in (own.code.anchors if own.code else ())}
        if is_edited or any((a.target, a.fingerprint) not in mine for a in file.anchors):
            content = file.content if is_edited else own.content
            change = Update(id=own.id, content=content, files=file.files, code=file.code)
            self.lookup.memories().update(change, caller)

        return own.id

    def _text_in(self, root: Path, revision: str, path: str) -> str | None:
        with suppress(text_files.UnreadableError):  # as is a file that git has not got
            text, _ = text_files.decode(history.version_in(root, revision, path))
            return self.lookup.source.read(text).content

        return None

    def _store(self, file: SharedFile, path: str, caller: Caller) -> str:
        """As an import, since anyone may have had a hand in it."""
        new = Capture(
            event_type=file.type, content=file.content, origin="import", imported_from=path
        )
        new.summary, new.tags, new.files, new.code = file.summary, file.tags, file.files, file.code
        return self.lookup.memories().capture(new, caller).id
