"""Wraps the operations that write memories, so that each carries the state of its code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from bethink import BethinkError, Caller, Captured, Memory, NotFoundError, Page
from bethink.contracts.host import FilterText
from bethink.contracts.memory import Capture, CaptureBatch, Get, Memories, Target, Update
from bethink_plugins.code.git.anchors import AnchorBuilder
from bethink_plugins.code.git.contexts import TreeContext, TreeContexts
from bethink_support.anchors import AnchorTarget, relative_anchors


@dataclass(eq=False)
class CodeStateRecorder:
    contexts: TreeContexts
    memories: Callable[[], Memories]
    filter_text: FilterText

    def capture(self, request: Capture, caller: Caller, run: Callable[[Any], Captured]) -> Captured:
        request, warnings = self._stamped(request, request.project, caller)
        captured = run(request)
        captured.warnings += warnings
        return captured

    def capture_batch(
        self, request: CaptureBatch, caller: Caller, run: Callable[[Any], Page[Captured]]
    ) -> Page[Captured]:
        stamped: list[tuple[Capture, list[str]]] = []

        try:
            for item in request.items:
                stamped.append(self._stamped(item, item.project or request.project, caller))
        except BethinkError as error:
            raise type(error)(f"items[{len(stamped)}]: {error}") from error

        page = run(replace(request, items=[item for item, _ in stamped]))
        for captured, (_, warnings) in zip(page.items, stamped, strict=True):
            captured.warnings += warnings

        return page

    def update(self, request: Update, caller: Caller, run: Callable[[Any], Memory]) -> Memory:
        """New text or files say what holds now, so the code is read again."""
        is_restated = request.content is not UNSET or request.files is not UNSET
        context = self.contexts.around(caller, request.project)
        if not (context and is_restated) or request.code is not UNSET:
            return run(request)

        memory = self.memories().get(peek_at(request), caller)
        if memory.scope == "global" or memory.project in self.contexts.above(caller):
            return run(request)

        files = given_files(memory) if request.files is UNSET else request.files
        builder = self._anchored(context, caller, files, request.content or memory.content)

        updated = run(replace(request, code=builder.stamp(), files=builder.files))
        updated.warnings += builder.warnings
        return updated

    def _stamped(
        self, request: Capture, project: str | None, caller: Caller
    ) -> tuple[Capture, list[str]]:
        # A hook or an import tells of an earlier time, and brings its own state if it has one.
        if request.code or request.origin != "deliberate" or request.scope == "global":
            return request, []
        if (context := self.contexts.around(caller, project)) is None:
            return request, []

        if (files := request.files) is None:
            files = self._kept_files(request, project, caller)
        builder = self._anchored(context, caller, files, request.content)
        return replace(request, code=builder.stamp(), files=builder.files), builder.warnings

    def _kept_files(self, request: Capture, project: str | None, caller: Caller) -> list[str]:
        """Those of the memory that a capture under its key will update."""
        if request.key is None or request.supersedes:
            return []

        try:
            get = Get(key=request.key, project=project, scope="project", peek=True)
            memory = self.memories().get(get, caller)
        except NotFoundError:
            return []

        return given_files(memory) if request.private in (None, memory.private) else []

    def _anchored(
        self, context: TreeContext, caller: Caller, files: list[str], text: str
    ) -> AnchorBuilder:
        builder = AnchorBuilder(context, self.filter_text)
        for target in relative_anchors(files, caller.cwd, context.tree.root):
            builder.add(target)

        builder.add_named(text)
        return builder


def peek_at(target: Target) -> Get:
    return Get(id=target.id, key=target.key, scope=target.scope, project=target.project, peek=True)


def given_files(memory: Memory) -> list[str]:
    """Without those that its text named, and where they are now."""
    named = {anchor.target for anchor in memory.code.anchors if anchor.named} if memory.code else ()
    return [_current_target(file, memory) for file in memory.files if file not in named]


def _current_target(file: str, memory: Memory) -> str:
    written = AnchorTarget.parse(file)
    if (location := memory.locations.get(file)) is None:
        return file

    now = AnchorTarget.parse(location)
    lines = written.lines and (now.lines or written.lines)
    renamed = memory.freshness.renamed if memory.freshness else {}
    return str(AnchorTarget(now.path, renamed.get(file, written.symbol), lines))
