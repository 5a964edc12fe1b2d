"""Wraps the operations that write memories, so that each carries the state of its code."""

from collections.abc import Callable
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from bethink import BethinkError, Caller, Captured, Host, Memory, NotFoundError, Page
from bethink.contracts.memory import Capture, CaptureBatch, Target, Update
from bethink_plugins.code.git.anchoring import Anchorer
from bethink_plugins.code.git.sites import Site, Sites
from bethink_support.anchors import Place, relative_anchors


class Stamper:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._sites = host.use(Sites)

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
        site = self._sites.around(caller, request.project)
        if not (site and is_restated) or request.code is not UNSET:
            return run(request)

        memory = peek(self._host, request, caller)
        if memory.scope == "global":
            return run(request)

        files = given_files(memory) if request.files is UNSET else request.files
        anchorer = self._anchored(site, caller, files, request.content or memory.content)

        updated = run(replace(request, code=anchorer.stamp(), files=anchorer.files))
        updated.warnings += anchorer.warnings
        return updated

    def _stamped(
        self, request: Capture, project: str | None, caller: Caller
    ) -> tuple[Capture, list[str]]:
        # A hook or an import tells of an earlier time, and brings its own state if it has one.
        if request.code or request.origin != "deliberate" or request.scope == "global":
            return request, []
        if (site := self._sites.around(caller, project)) is None:
            return request, []

        files = (
            self._kept_files(request, project, caller) if request.files is None else request.files
        )
        anchorer = self._anchored(site, caller, files, request.content)
        return replace(request, code=anchorer.stamp(), files=anchorer.files), anchorer.warnings

    def _kept_files(self, request: Capture, project: str | None, caller: Caller) -> list[str]:
        """Those of the memory that a capture under its key will update."""
        if request.key is None or request.supersedes:
            return []

        try:
            target = Target(key=request.key, project=project, scope="project")
            memory = peek(self._host, target, caller)
        except NotFoundError:
            return []

        return given_files(memory) if memory.private == request.private else []

    def _anchored(self, site: Site, caller: Caller, files: list[str], text: str) -> Anchorer:
        anchorer = Anchorer(self._host, site)
        for target in relative_anchors(files, caller.cwd, site.tree.root):
            anchorer.add(target)

        anchorer.add_named(text)
        return anchorer


def peek(host: Host, target: Target, caller: Caller) -> Memory:
    fields = {name: getattr(target, name) for name in Target.__struct_fields__}
    memory: Memory = host.call("memory.get", {**fields, "peek": True}, caller)
    return memory


def given_files(memory: Memory) -> list[str]:
    """Without those that its text named, and where they are now."""
    named = {anchor.target for anchor in memory.code.anchors if anchor.named} if memory.code else ()
    return [followed(file, memory) for file in memory.files if file not in named]


def followed(file: str, memory: Memory) -> str:
    written = Place.parse(file)
    if (location := memory.locations.get(file)) is None:
        return file

    now = Place.parse(location)
    return str(
        written._replace(path=now.path, lines=written.lines and (now.lines or written.lines))
    )
