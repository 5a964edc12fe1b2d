"""Selects the memories for a session's start, a query, some files or an error."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from msgspec.structs import replace

from bethink import Caller, Filters, Hit, InvalidInputError, Listing, Memories, Memory, Page, Search
from bethink.contracts.code import STALE_SHARE
from bethink.contracts.memory import ALWAYS_HOT_TYPES, PREFERENCE_TYPES
from bethink.contracts.rules import RULE_TYPE
from bethink.contracts.session import TRAIL_TYPES
from bethink_plugins.agents.context.block import Entry
from bethink_plugins.agents.context.fixes import earlier_fixes
from bethink_plugins.agents.context.judgement import Judgement, judge, lead_of, scaled
from bethink_plugins.agents.context.sections import CANDIDATES, SectionJudge, answers
from bethink_plugins.agents.context.substance import has_substance
from bethink_plugins.agents.context.warm_up import WarmUp
from bethink_support.agents.error_causes import cause_of, names_another
from bethink_support.agents.turns import TURN_TYPE
from bethink_support.attribution import is_a_section, is_shared

_SEARCH_LIMIT = 10
_LIST_LIMIT = 30
_IMPORT_LIMIT = 5
_OWN_TURNS = 3
# A whole turn has more words than a prompt, and so more chances to match by accident.
_ODDS_FOR_A_FOLLOW_UP = 3

_Sort = Literal["time", "importance"]


@dataclass(eq=False)
class MemorySelector:
    """For one request."""

    memories: Memories
    caller: Caller
    project: str | None
    session: str | None
    section_judge: SectionJudge
    warm_up: WarmUp
    warnings: list[str] = field(default_factory=list)
    # By memory id, for each candidate that a search has found.
    judged: dict[str, Judgement] = field(default_factory=dict)

    def for_search(
        self, query: str, min_score: float, limit: int, filters: Filters | None
    ) -> list[Entry]:
        """The caller asked, so it needs no more than a score. Being stale hides no memory."""
        hits = self._hits_of(self._search(Search(query=query, limit=limit, filters=filters)))
        return [
            Entry(h) for h in hits if h.score >= min_score * (STALE_SHARE if _is_stale(h) else 1)
        ]

    def for_prompt(self, prompt: str, threshold: float) -> list[Entry]:
        """Sections of documents come after what was stored, but ahead of commits."""
        hits = self._candidates(prompt, threshold, CANDIDATES)
        found = self._relevant([hit for hit in hits if not is_a_section(hit)], threshold)

        sections = list(filter(is_a_section, hits))
        self.judged |= (judged := self.section_judge.judge(sections, prompt, threshold))
        given = [_entry_of(hit) for hit in sections if not judged[hit.id].objection]

        if answers(sections, prompt, threshold):
            found = self._without_bare_commits(found)

        place = max((n for n, entry in enumerate(found, 1) if not _is_a_commit(entry)), default=0)
        return found[:place] + given + found[place:]

    def for_follow_up(self, last_turn: str, threshold: float) -> list[Entry]:
        threshold = scaled(threshold, _ODDS_FOR_A_FOLLOW_UP)
        hits = [h for h in self._candidates(last_turn, threshold) if h.session_id != self.session]
        return self._relevant(hits, threshold, "for the last turn")

    def for_files(self, files: list[str]) -> list[Entry]:
        memories = []

        for file in files:
            try:
                # Listed separately, or a long history of commits would crowd out what was learned.
                for origin in ("deliberate", "mirror", "hook"):
                    memories += self._list(files=[file], origin=origin)
                imported = self._list(files=[file], origin="import", limit=_IMPORT_LIMIT)
                memories += _with_one_commit(imported)
            except InvalidInputError as error:  # agents also read outside the project
                self.warnings.append(str(error))

        # What someone chose to store says more about a file than a turn that touched it.
        memories.sort(
            key=lambda m: (m.origin == "deliberate", is_shared(m), not _is_stale(m), m.timestamp),
            reverse=True,
        )
        return [Entry(memory, "about this file") for memory in memories]

    def for_error(self, error: str, threshold: float) -> list[Entry]:
        if not (cause := cause_of(error)):
            return []

        fixes = earlier_fixes(error, self._list, self.memories, self.caller, self.project)
        # A turn is similar to an error for many reasons; it counts only if it fixed this one.
        similar = [h for h in self._candidates(cause, threshold) if h.event_type != TURN_TYPE]
        same = [hit for hit in similar if not names_another(hit.content, cause)]
        matches = self._relevant(same, threshold)

        return [*(Entry(memory, "fixed this error") for memory in fixes), *matches]

    def for_start(self, others_rules: list[str]) -> list[Entry]:
        """What was shared or imported has not the standing that its type claims."""
        imported: list[Memory] = []

        def by_importance(reason: str, sort: _Sort = "time", **filters: Any) -> list[Entry]:
            memories = [m for m in self._list_fairly(sort, **filters) if m.tier != "cold"]
            memories.sort(key=lambda m: -m.importance)
            imported.extend(m for m in memories if m.origin == "import")
            return [self._entry(m, reason) for m in memories if m.origin != "import"]

        # A rule holds on every branch, and however long it has gone unused.
        rules = self._page(_LIST_LIMIT, "time", {"ids": others_rules}).items if others_rules else []

        shared = self._list(origin="mirror", event_type=RULE_TYPE)
        shared += self._list(origin="mirror", event_type=list(ALWAYS_HOT_TYPES))

        lasting = [
            *by_importance("critical", event_type="system_critical"),
            *by_importance("preference", event_type=list(PREFERENCE_TYPES)),
            *(self._entry(m, "") for m in rules),
            *map(Entry, filter(is_shared, shared)),
            *by_importance("system", system=True),
            *by_importance("hot", "importance", tiers=["hot"]),
        ]
        return [*lasting, *map(Entry, imported)]

    def latest_turns(self, session: str | None = None) -> list[Memory]:
        """On any branch. However much was imported, it crowds none of the hooks' turns out."""
        filters = {"event_type": TURN_TYPE, "session_id": session}
        page = self._page(_LIST_LIMIT, "time", filters)
        turns = {m.id: m for m in page.items}

        if page.next and any(m.origin == "import" for m in page.items):
            hooks = self._page(_LIST_LIMIT, "time", filters | {"origin": "hook"})
            turns |= {m.id: m for m in hooks.items}

        return [turn for turn in turns.values() if not turn.private]

    def own_turns(self) -> list[Memory]:
        """The last few of the session."""
        filters = {"event_type": TURN_TYPE, "session_id": self.session}
        return self._page(_OWN_TURNS, "time", filters).items if self.session else []

    def _candidates(self, query: str, threshold: float, sections: int = 0) -> list[Hit]:
        request = Search(query=query, limit=_SEARCH_LIMIT, whole_query=True, explain=True)
        request = replace(request, sections=sections)
        lead = partial(lead_of, threshold=threshold, session=self.session)
        return self._hits_of(self.warm_up.search(self._search, request, self.caller, lead))

    def _relevant(self, hits: list[Hit], threshold: float, *evidence: str) -> list[Entry]:
        judged = judge(hits, threshold, self.session)
        for hit in hits:
            each, is_own = judged[hit.id], self.session and hit.session_id == self.session
            if not (is_own and each.objection):  # it would not have been given anyway
                self.judged[hit.id] = each._replace(evidence=(*evidence, *each.evidence))

        passed = (hit for hit in hits if not judged[hit.id].objection)
        return list(map(_entry_of, passed))

    def _without_bare_commits(self, entries: list[Entry]) -> list[Entry]:
        """A subject line such as "Tag the release" adds nothing to the page on releases."""
        commits = (entry.memory for entry in entries if entry.memory and _is_a_commit(entry))
        bare = {commit.id for commit in commits if "\n" not in commit.content.strip()}

        for id in bare:
            self.judged[id] = self.judged[id]._replace(objection="the project's docs answer it")
        return [entry for entry in entries if bare.isdisjoint(entry.ids)]

    def _search(self, request: Search) -> Page[Hit]:
        """Muted hits stay, to be judged, but the turns of a muted thread crowd nothing out."""
        request = replace(request, project=self.project, include_trail=False)
        page = self.memories.search(request, self.caller)
        muted = [hit for hit in page.items if hit.muted]

        if len(page.items) >= request.limit and len(muted) > request.limit // 2:
            unmuted = replace(request.filters or Filters(), muted=False)
            page = self.memories.search(replace(request, filters=unmuted), self.caller)
            page.items += muted

        return page

    def _hits_of(self, page: Page[Hit]) -> list[Hit]:
        self.warnings += page.warnings
        return page.items

    def _entry(self, memory: Memory, reason: str) -> Entry:
        whose = "" if memory.owner == self.caller.user else f"stored by {memory.owner[:40]}"
        return Entry(memory, ", ".join(filter(None, [reason, whose])))

    def _list_fairly(self, sort: _Sort, **filters: Any) -> list[Memory]:
        """However much was imported, it crowds nothing else out of the list."""
        page = self._page(_LIST_LIMIT, sort, filters, include_tree=False)
        memories = {m.id: m for m in self._injectable(page)}

        if page.next and any(m.origin == "import" for m in page.items):
            for origin in ("deliberate", "hook"):
                memories |= {m.id: m for m in self._list(sort=sort, origin=origin, **filters)}

        return list(memories.values())

    def _list(self, limit: int = _LIST_LIMIT, sort: _Sort = "time", **filters: Any) -> list[Memory]:
        return self._injectable(self._page(limit, sort, filters))

    def _page(
        self, limit: int, sort: _Sort, filters: dict[str, Any], *, include_tree: bool = True
    ) -> Page[Memory]:
        unmuted = Filters(**filters, muted=False)
        request = Listing(project=self.project, filters=unmuted, limit=limit, sort=sort)
        return self.memories.list(replace(request, include_tree=include_tree), self.caller)

    def _injectable(self, page: Page[Memory]) -> list[Memory]:
        self.warnings += page.warnings
        unmerged = {m.id for m in page.items if m.freshness and m.freshness.unmerged}
        return [m for m in page.items if not (m.private or _is_trail(m) or m.id in unmerged)]


def _entry_of(hit: Hit) -> Entry:
    return Entry(replace(hit, score=hit.relevance))


def _is_a_commit(entry: Entry) -> bool:
    return bool(entry.memory and entry.memory.event_type == "commit")


def _with_one_commit(memories: list[Memory]) -> list[Memory]:
    """`git log` has the rest. It is the newest that gives a reason, or else the newest."""
    commits = [m for m in memories if m.event_type == "commit" and has_substance(m)]
    best = max(commits, key=lambda commit: "\n" in commit.content.strip(), default=None)
    return [m for m in memories if m.event_type != "commit" or m is best]


def _is_stale(memory: Hit | Memory) -> bool:
    return bool(memory.freshness and memory.freshness.stale)


def _is_trail(memory: Memory) -> bool:
    return memory.event_type in TRAIL_TYPES and memory.origin != "deliberate"
