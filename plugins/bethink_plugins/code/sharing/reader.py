"""The `SharedMemories` contract. It needs no index, so that a check in CI stores nothing."""

from dataclasses import dataclass
from pathlib import Path

from bethink import Caller, Clock, ConflictError, Memory
from bethink.contracts.code import Anchored
from bethink_plugins.code.sharing import folder, history
from bethink_plugins.code.sharing.file_format import line_of, parse, with_anchors
from bethink_plugins.code.sharing.lookup import Lookup
from bethink_plugins.code.sharing.shares import checksum_of
from bethink_support.anchors import path_of
from bethink_support.files.text_files import UnreadableError
from bethink_support.tree_mirror.source import read_inside


@dataclass(eq=False)
class SharedReader:
    lookup: Lookup
    clock: Clock

    def anchors(self, root: Path) -> tuple[dict[str, Anchored], dict[str, str]]:
        listing, found = folder.list_files(root), {}

        for path in listing.paths:
            try:
                file = parse(read_inside(root, path)[0])
            except UnreadableError as error:
                listing.problems[path] = str(error)
            else:
                found[path] = Anchored(file.files, file.code)

        return found, listing.problems

    def set_anchors(self, root: Path, path: str, anchored: Anchored) -> list[str]:
        ignored = history.ignored(root, list(map(path_of, anchored.files)))
        files = [file for file in anchored.files if path_of(file) not in ignored]
        anchors = anchored.code.anchors if anchored.code else []

        try:
            text, form = read_inside(root, path)
            if files or parse(text).files:
                parse(rewritten := with_anchors(text, files, anchors))
                folder.write(root, path, rewritten, form)
        except UnreadableError as error:
            raise ConflictError(f"Cannot rewrite {path}: {error}") from error

        return [
            f"Git ignores {each}, so no teammate has it; that anchor is dropped" for each in ignored
        ]

    def memory(self, root: Path, path: str, caller: Caller) -> Memory:
        try:
            file = self.lookup.source.read(text := read_inside(root, path)[0])
        except UnreadableError as error:
            raise ConflictError(f"Cannot read {path}: {error}") from error

        now = self.clock.now()
        lines = {target: line_of(text, target) for target in file.files}

        return Memory(
            id=self.lookup.mirror.id_of(root, path),
            project=self.lookup.projects.find(caller),
            scope="project",
            event_type=file.type,
            content=file.content,
            key=None,
            summary=file.summary,
            value=None,
            tags=file.tags,
            metadata={"path": path, "line": 1, "anchorLines": lines},
            files=file.files,
            code=file.code,
            source=path,
            author=file.author,
            session_id=None,
            git_branch=None,
            timestamp=file.timestamp or now,
            importance=50,
            private=False,
            system=False,
            owner=caller.user,
            origin="mirror",
            tier="warm",
            checksum=checksum_of(file.content),
            size=len(file.content.encode()),
            created_at=now,
            updated_at=now,
            accessed_at=None,
            access_count=0,
            update_count=0,
            superseded_by=None,
        )
