"""What the memory operations do differently where memories are shared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from bethink import Caller, Capture, Get, Hit, Memory, NotFoundError, Page, Search
from bethink.contracts.memory import Target
from bethink.contracts.rules import RULE_TYPE
from bethink_plugins.code.sharing.lookup import Lookup
from bethink_plugins.code.sharing.shares import Shares, checksum_of
from bethink_support.attribution import is_shared

# A rule with this share of a hit's score is on the same matter.
_SAME_MATTER = 0.5
_JUST_BELOW = 0.0001


@dataclass(eq=False)
class SharingWrappers:
    lookup: Lookup
    shares: Shares

    def by_file(self, request: Get, caller: Caller, run: Callable[[Any], Memory]) -> Memory:
        """A check in CI names a file, and a teammate names the id in it."""
        try:
            return run(request)
        except NotFoundError:
            root = self.lookup.own_root(caller, request.project) if request.id else None
            if not (root and (path := self.lookup.path_named(root, request.id or "", caller))):
                raise

        return run(replace(request, id=self.lookup.mirror.id_of(root, path)))

    def changed(self, request: Target | Capture, caller: Caller, run: Callable[[Any], Any]) -> Any:
        """Nothing writes to a repository unasked, so the user must learn that the file stays."""
        result = run(request)
        share = self.shares.get(result.id)
        if not share or (isinstance(request, Capture) and _repeats(request, share.checksum)):
            return result

        root = self.lookup.own_root(caller, request.project)
        if not (path := self.lookup.paths(root).get(share.id) if root else share.path):
            return result

        is_kept = isinstance(result, Memory) and not result.private
        is_same = is_kept and result.checksum == share.checksum
        if is_same and result.origin == "user":  # a rule is given in place of its file
            return result

        if is_same:
            advice = "is given in its place, so make the change there"
        elif is_kept or getattr(result, "status", None) == "updated":
            advice = f"has the earlier text; update it with `bethink share {share.id}`"
        else:
            advice = f"is still in the repository; take it out with `bethink unshare {path}`"
        result.warnings.append(f"The shared file {path} {advice}")
        return result


def _repeats(request: Capture, checksum: str) -> bool:
    return checksum_of(request.content) == checksum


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
