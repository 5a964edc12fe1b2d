"""What a person or an agent does about stale memories: list them, see why, and confirm them."""

import msgspec
from msgspec.structs import replace

from bethink import Caller, Freshness, Host, InvalidInputError, Memory, Page, Record, Result
from bethink.contracts.code import Anchor, CodeState, Status
from bethink.contracts.memory import Filters, InProject, Target
from bethink.operations import Limit, Name
from bethink_plugins.code.git import diffs
from bethink_plugins.code.git.anchoring import Anchorer
from bethink_plugins.code.git.annotating import anchors_of, stamped_anchors, unread_files
from bethink_plugins.code.git.fingerprints import ABSENT, symbol_of
from bethink_plugins.code.git.sites import Site, Sites
from bethink_plugins.code.git.stamping import peek
from bethink_plugins.code.git.verdicts import Verdict, judge, unanchored
from bethink_support.anchors import Place, path_of


class Check(InProject, kw_only=True):
    filters: Filters | None = None
    # How many anchored memories to look at.
    limit: Limit = 200
    cursor: Name | None = None
    # Also what hooks and imports stored, which tells of the past and is expected to age.
    include_automatic: bool = False


class Checked(Page[Memory], kw_only=True):
    checked: int


class Change(Record, kw_only=True):
    anchor: str
    status: Status
    issue: str | None
    # Unified. None if the earlier text is lost.
    diff: str | None


class Changes(Result, kw_only=True):
    id: str
    content: str
    freshness: Freshness | None
    items: list[Change]


class Reviewer:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._sites = host.use(Sites)

    def check(self, request: Check, caller: Caller) -> Checked:
        """An unmerged memory is about other code than this, so it is not stale here."""
        self._site(caller, request.project)
        filters = {**msgspec.to_builtins(request.filters or Filters()), "anchored": True}
        filters["origin"] = filters["origin"] or (
            None if request.include_automatic else "deliberate"
        )

        listing = {"project": request.project, "limit": request.limit, "cursor": request.cursor}
        page = self._host.call("memory.list", {**listing, "filters": filters}, caller)
        stale = [m for m in page.items if m.freshness and m.freshness.labels == ["stale"]]

        return Checked(items=stale, next=page.next, checked=len(page.items), warnings=page.warnings)

    def diff(self, request: Target, caller: Caller) -> Changes:
        site, memory, judged = self._judged(request, caller)
        result = Changes(id=memory.id, content=memory.content, freshness=memory.freshness, items=[])

        for anchor, verdict in judged:
            if verdict.status == "fresh":
                continue

            earlier = self._earlier(site, memory, anchor)
            text = earlier and diffs.diff(
                site.tree, anchor, verdict, earlier, self._host.filter_text
            )
            result.items.append(_change(anchor.target, verdict, text))

            if earlier is None:
                result.warnings.append(f"Git does not have the earlier text of {anchor.target}")
            elif not earlier.is_exact:
                result.warnings.append(f"{anchor.target} is shown since the commit before capture")

        result.items += [_change(f, unanchored(site.tree, f), None) for f in unread_files(memory)]
        return result

    def confirm(self, request: Target, caller: Caller) -> Memory:
        """It still holds: anchor it to the code as it is, and drop the anchors to what is gone."""
        site, memory, judged = self._judged(request, caller)
        anchorer = Anchorer(self._host, site)
        quoted = memory.origin == "deliberate"

        for anchor, verdict in judged:
            if anchor.fingerprint == ABSENT and verdict.status == "fresh":
                anchorer.add_edited(anchor.target, [])
            elif verdict.status != "missing":
                target = _present_target(site, anchor, verdict, self._earlier(site, memory, anchor))
                anchorer.add(target, quoted=quoted and not anchor.named, named=anchor.named)

        unread = [(file, unanchored(site.tree, file)) for file in unread_files(memory)]
        for file in (file for file, verdict in unread if verdict.status != "missing"):
            anchorer.add(file, quoted=quoted)

        state, was = anchorer.stamp(), memory.code
        if state and state.work and was:
            state.before = was.before if was.branch == state.branch else replace(was, before=None)

        fields = {"code": msgspec.to_builtins(state), "files": anchorer.files}
        target_fields = {"id": memory.id, "project": request.project}
        confirmed: Memory = self._host.call("memory.update", {**target_fields, **fields}, caller)

        lost = [verdict for _, verdict in (*judged, *unread) if verdict.status == "missing"]
        confirmed.warnings += [f"{verdict.issue}; that anchor is dropped" for verdict in lost]
        confirmed.warnings += anchorer.warnings
        return confirmed

    def _judged(
        self, target: Target, caller: Caller
    ) -> tuple[Site, Memory, list[tuple[Anchor, Verdict]]]:
        memory = peek(self._host, target, caller)
        if memory.scope == "global":
            raise InvalidInputError(f"{memory.id} is global, so it is not checked against code")

        site = self._site(caller, target.project)
        verdicts = judge(site.tree, site.moves, stamped_anchors(memory))
        return site, memory, list(zip(anchors_of(memory), verdicts, strict=True))

    def _earlier(self, site: Site, memory: Memory, anchor: Anchor) -> diffs.Earlier | None:
        state = memory.code or CodeState()
        return diffs.earlier_code(site.tree, state, anchor, self._host.filter_text)

    def _site(self, caller: Caller, project: str | None) -> Site:
        if site := self._sites.around(caller, project):
            return site

        raise InvalidInputError("This compares with the project's files, so run it in their folder")


def _change(target: str, verdict: Verdict, diff: str | None) -> Change:
    return Change(anchor=target, status=verdict.status, issue=verdict.issue, diff=diff)


def _present_target(
    site: Site, anchor: Anchor, verdict: Verdict, earlier: diffs.Earlier | None
) -> str:
    place = Place.parse(anchor.target)._replace(path=verdict.path or path_of(anchor.target))

    if place.lines:
        lines = diffs.present_lines(site.tree, anchor, verdict, earlier)
        place = place._replace(lines=lines or place.lines)
    elif verdict.symbol and verdict.symbol != symbol_of(anchor):
        place = place._replace(symbol=verdict.symbol)

    return str(place)
