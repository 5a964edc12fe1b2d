"""What the memory operations do differently where memories are shared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from bethink import (
    Caller,
    Capture,
    Captured,
    ConflictError,
    Get,
    Hit,
    Memory,
    NotFoundError,
    Page,
    Request,
    Search,
    Target,
    Update,
)
from bethink.contracts.rules import RULE_TYPE
from bethink_plugins.code.sharing.lookup import Lookup
from bethink_plugins.code.sharing.shares import Share, checksum_of
from bethink_support.attribution import is_shared

# A rule with this share of a hit's score is on the same matter.
_SAME_MATTER = 0.5
_JUST_BELOW = 0.0001


@dataclass(eq=False)
class SharingWrappers:
    """Nothing writes to a repository unasked, so after a change the user is told of the file."""

    lookup: Lookup

    def get(self, request: Get, caller: Caller, run: Callable[[Any], Memory]) -> Memory:
        """A check in CI names a file, and a teammate names the id in it."""
        try:
            return run(request)
        except NotFoundError:
            root = self.lookup.own_root(caller, request.project) if request.id else None
            if not (root and (path := self.lookup.path_named(root, request.id or "", caller))):
                raise

        mirror = self.lookup.mirror
        if problem := mirror.tables.problems(mirror.key(root)).get(path):
            raise ConflictError(f"Cannot read {path}: {problem}")
        return run(replace(request, id=mirror.id_of(root, path)))

    def capture(self, request: Capture, caller: Caller, run: Callable[[Any], Captured]) -> Captured:
        result = run(request)
        if result.status == "updated":
            for share in self._shares([result.id], request, caller):
                if share.checksum != checksum_of(request.content):
                    result.warnings.append(_is_outdated(share, result.id))

        if request.supersedes and self.lookup.shares.any():
            get = Get(id=result.id, project=request.project, peek=True)
            result.warnings += self._of_predecessors(
                self.lookup.memories().get(get, caller), request, caller
            )
        return result

    def update(self, request: Update, caller: Caller, run: Callable[[Any], Memory]) -> Memory:
        result = run(request)

        for share in self._shares([result.id], request, caller):
            if result.private:
                result.warnings.append(_stays(share))
            elif result.checksum != share.checksum:
                result.warnings.append(_is_outdated(share, result.id))
            elif result.origin != "user":  # a rule is given in place of its file
                result.warnings.append(f"{share.path} is given in its place, so change that file")

        if request.supersedes:
            result.warnings += self._of_predecessors(result, request, caller)
        return result

    def remove(self, request: Target, caller: Caller, run: Callable[[Any], Any]) -> Any:
        """A purge also erases the record of the share, so those are read first."""
        shares = self._shares(list(self.lookup.shares.all()), request, caller)
        result = run(request)
        result.warnings += [_stays(share) for share in shares if share.id == result.id]
        return result

    def export(self, request: Request, caller: Caller, run: Callable[[Any], Any]) -> Any:
        """A handover must know what the team has edited or deleted."""
        if caller.cwd and self.lookup.shares.any():
            self.lookup.root(caller, None)

        return run(request)

    def import_(self, request: Request, caller: Caller, run: Callable[[Any], Any]) -> Any:
        """It may bring the memories that the files were written from."""
        try:
            return run(request)
        finally:
            self.lookup.mirror.recheck()

    def _of_predecessors(
        self, memory: Memory, request: Update | Capture, caller: Caller
    ) -> list[str]:
        shares = self._shares(memory.supersedes, request, caller)
        return [_stays(s) if memory.private else _is_outdated(s, memory.id) for s in shares]

    def _shares(self, ids: list[str], request: Target | Capture, caller: Caller) -> list[Share]:
        """Of those that have a file, as far as the caller's tree can tell."""
        shares = self.lookup.shares.among(ids) if ids else []
        if not (shares and self.lookup.own_root(caller, request.project)):
            return [share for share in shares if share.state != "withdrawn"]

        paths = self.lookup.paths(self.lookup.root(caller, request.project))
        return [replace(share, path=paths[share.id]) for share in shares if share.id in paths]


def below_own_rules(request: Search, caller: Caller, run: Callable[[Any], Page[Hit]]) -> Page[Hit]:
    page = run(request)
    rules = [h.score for h in page.items if (h.origin, h.event_type) == ("user", RULE_TYPE)]

    for hit in filter(is_shared, page.items if rules else ()):
        if _SAME_MATTER * hit.score <= max(rules) <= hit.score:
            was, hit.score = hit.score, round(max(max(rules) - _JUST_BELOW, 0), 4)
            if request.explain:
                hit.signals["shared"] = round(hit.score - was, 4)

    if rules and any(map(is_shared, page.items)):
        page.items.sort(key=lambda hit: -hit.score)
    return page


def _is_outdated(share: Share, id: str) -> str:
    return f"The shared file {share.path} has the earlier text; update it with `bethink share {id}`"


def _stays(share: Share) -> str:
    advice = f"take it out with `bethink unshare {share.path}`"
    return f"The shared file {share.path} is still in the repository; {advice}"
