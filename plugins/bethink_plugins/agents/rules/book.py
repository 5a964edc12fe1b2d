"""Adds, lists and drops rules. Each is a memory, and a dropped one is a private memory."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from msgspec import structs

from bethink import (
    Caller,
    Capture,
    Captured,
    ConflictError,
    Filters,
    ForbiddenError,
    Get,
    InProject,
    Listing,
    Memories,
    Memory,
    NewLink,
    NotFoundError,
    Page,
    Projects,
    Result,
    Update,
)
from bethink.contracts.distilling import Distiller, Relation
from bethink.contracts.memory import DERIVED_FROM, Target
from bethink.contracts.rules import RULE_TYPE, AddedRule, AddRule, Rule, RuleListing
from bethink.operations import Name
from bethink_support.attribution import is_shared
from bethink_support.handover import sender_of
from bethink_support.ids import full_id
from bethink_support.paging import next_offset

_PAGE = 1000
# Two rules on one matter that are added at once must see each other.
_ADDING = threading.Lock()


class DropRule(InProject, kw_only=True):
    id: Name


class DroppedRule(Result, kw_only=True):
    rule: Rule
    # What it had replaced. They do not come back.
    replaced: list[Rule]


@dataclass(eq=False)
class RuleBook:
    memories: Memories
    projects: Projects
    # Lazy, as listing the rules needs none.
    distiller: Callable[[], Distiller | None]

    def listing(self, request: RuleListing, caller: Caller) -> Page[Rule]:
        start, history = int(request.cursor or 0), request.include_history
        rules = [_as_rule(each, caller) for each in self._all(request.project, caller, history)]
        rules = [rule for rule in rules if history or rule.status == "active"][start:]

        following = next_offset(start, request.limit, len(rules))
        return Page(items=rules[: request.limit], next=following)

    def drop(self, request: DropRule, caller: Caller) -> DroppedRule:
        rules = self._all(request.project, caller, with_history=True)
        id = full_id(request.id, (rule.id for rule in rules))
        if not (rule := next((each for each in rules if each.id == id), None)):
            self._refuse_if_shared(request, caller)
            raise NotFoundError(f"No rule has the id {request.id}; see `bethink rule list`")
        if sender_of(rule.owner):
            raise ForbiddenError(f"{rule.id} was handed over to you; use `bethink forget` on it")
        if rule.owner != caller.user:
            raise ForbiddenError(f"{rule.id} is {rule.owner}'s rule, which only they can drop")

        if not rule.private:
            change = Update(project=request.project, id=rule.id, private=True)
            rule = self.memories.update(change, caller)

        replaced = [_as_rule(each, caller) for each in rules if each.superseded_by == rule.id]
        return DroppedRule(rule=_as_rule(rule, caller), replaced=replaced, warnings=rule.warnings)

    def add(self, request: AddRule, caller: Caller) -> AddedRule:
        new = Capture(
            project=request.project,
            event_type=RULE_TYPE,
            content=" ".join(request.content.split()),
            scope=request.scope,
            origin="user",
            private=False,
        )
        if request.turn:
            turn = self.memories.get(Get(project=new.project, id=request.turn, peek=True), caller)
            new.key = f"rule:{turn.id}:{_digest(new.content)}"
            new.timestamp, new.session_id, new.source = turn.timestamp, turn.session_id, turn.source

        with _ADDING:
            added = self._add(new, caller)

        if request.turn and added.status == "created":
            link = NewLink(project=new.project, source=added.id, target=turn.id)
            self.memories.link(structs.replace(link, type=DERIVED_FROM), caller)

        return added

    def capture_of_an_agent(
        self, request: Capture, caller: Caller, run: Callable[[Capture], Captured]
    ) -> Captured:
        """An agent's rule replaces only those of agents."""
        is_agents = (request.event_type, request.origin) == (RULE_TYPE, "deliberate")
        if not is_agents or request.supersedes or request.private:
            return run(request)

        earlier = [
            rule
            for rule in self._own(request, caller)
            if rule.origin == "deliberate" and _is_active(rule)
            if not request.key or rule.key != request.key
        ]
        replaced = [rule.id for rule, _ in self._related(request.content, earlier)]
        return run(structs.replace(request, supersedes=replaced))

    def _refuse_if_shared(self, request: DropRule, caller: Caller) -> None:
        with suppress(NotFoundError):
            memory = self.memories.get(
                Get(project=request.project, id=request.id, peek=True), caller
            )
            if is_shared(memory):
                advice = "`bethink mute` or `bethink unshare`"
                raise ConflictError(f"{request.id} is the team's, in {memory.source}; use {advice}")

    def _add(self, new: Capture, caller: Caller) -> AddedRule:
        """Old transcripts come in any order, so a rule may be older than those that are known."""
        known, at = self._own(new, caller), new.timestamp
        if same := next((rule for rule in known if new.key and rule.key == new.key), None):
            return AddedRule(id=same.id, status="created")

        before = [rule for rule in known if at is None or rule.timestamp <= at]
        related = self._related(new.content, before) + self._globals_withdrawn_by(new, caller)

        for rule, relation in related:
            if relation == "restates" and rule.origin == "user" and _holds_at(rule, at):
                self._restate(rule, new, caller)
                return AddedRule(id=rule.id, status="known")

        # Rules that were stated together hold together.
        replaced = [rule for rule, _ in related if _is_active(rule) and rule.timestamp != at]
        successor, relation = self._successor(new, known)
        if successor and relation == "restates":
            return AddedRule(id=successor.id, status="known")

        # Once it has done its work, "forget the rule about tabs" is history too.
        new.private = any(relation == "withdraws" for _, relation in related)
        new.supersedes = [rule.id for rule in replaced]
        captured = self.memories.capture(new, caller)
        if captured.status == "skipped":
            return AddedRule(id=captured.id, status="known")

        if successor:
            change = Update(project=new.project, id=successor.id, supersedes=captured.id)
            change.private = successor.private or relation == "withdraws"
            self.memories.update(change, caller)

        shown = (structs.replace(rule, superseded_by=captured.id) for rule in replaced)
        rules = [_as_rule(rule, caller) for rule in shown]
        return AddedRule(
            id=captured.id, status="created", replaced=rules, warnings=captured.warnings
        )

    def _globals_withdrawn_by(self, new: Capture, caller: Caller) -> list[tuple[Memory, Relation]]:
        """A project's rule only overrides a global one, but "forget the rule" means the rule."""
        wider = (
            self._own(structs.replace(new, scope="global"), caller) if new.scope != "global" else []
        )
        before = [rule for rule in wider if not new.timestamp or rule.timestamp <= new.timestamp]
        return [pair for pair in self._related(new.content, before) if pair[1] == "withdraws"]

    def _restate(self, rule: Memory, new: Capture, caller: Caller) -> None:
        # Not for an old transcript, which was written before the user muted the rule.
        if rule.muted and (new.timestamp is None or new.timestamp > rule.muted.at):
            self.memories.unmute(Target(project=new.project, id=rule.id), caller)

        if new.timestamp and _is_active(rule):
            change = Update(project=new.project, id=rule.id, timestamp=new.timestamp)
            self.memories.update(change, caller)

    def _successor(self, new: Capture, known: list[Memory]) -> tuple[Memory | None, Relation]:
        """The user's last word on the matter, if it came after the new rule."""
        by_id = {rule.id: rule for rule in known}

        for rule in reversed(known):
            if new.timestamp and rule.timestamp > new.timestamp and rule.origin == "user":
                [relation] = self._compare(rule.content, [new.content])
                if relation != "unrelated":
                    while rule.superseded_by in by_id:
                        rule = by_id.pop(rule.superseded_by)
                    return (None if rule.superseded_by else rule), relation

        return None, "unrelated"

    def _related(self, text: str, rules: list[Memory]) -> list[tuple[Memory, Relation]]:
        relations = self._compare(text, [rule.content for rule in rules])
        return [pair for pair in zip(rules, relations, strict=True) if pair[1] != "unrelated"]

    def _compare(self, text: str, earlier: list[str]) -> Sequence[Relation]:
        if earlier and (distiller := self.distiller()):
            return distiller.compare(text, earlier)

        return ["restates" if each == text else "unrelated" for each in earlier]

    def _own(self, new: Capture, caller: Caller) -> list[Memory]:
        """A rule leaves those of other people, and those that hold more widely, alone."""
        rules = self._all(new.project, caller, with_history=True)
        project = self.projects.find(caller, new.project) if new.scope == "project" else None
        own = (rule for rule in rules if rule.owner == caller.user and rule.scope == new.scope)
        return [rule for rule in own if rule.project == project]

    def _all(self, project: str | None, caller: Caller, with_history: bool) -> list[Memory]:
        request = Listing(
            project=project,
            filters=Filters(event_type=RULE_TYPE),
            limit=_PAGE,
            include_superseded=with_history,
            include_trail=False,
            include_tree=False,
        )
        rules: list[Memory] = []

        while True:
            page = self.memories.list(request, caller)
            # A file may call itself a rule, and is none.
            rules += [each for each in page.items if each.origin in ("user", "deliberate")]
            if not page.next:
                return rules
            request.cursor = page.next


def _is_active(rule: Memory) -> bool:
    return not (rule.private or rule.superseded_by)


def _holds_at(rule: Memory, at: datetime | None) -> bool:
    """A rule that was dropped stays so, unless it is stated again afterwards."""
    was_dropped_later = rule.private and at is not None and at < rule.updated_at
    return _is_active(rule) or was_dropped_later


def _as_rule(memory: Memory, caller: Caller) -> Rule:
    is_typed = memory.origin == "user"
    return Rule(
        id=memory.id,
        content=memory.content,
        scope=memory.scope,
        by=("user" if memory.owner == caller.user else "teammate") if is_typed else "agent",
        owner=memory.owner,
        status="replaced" if memory.superseded_by else "dropped" if memory.private else "active",
        stated_at=memory.timestamp,
        created_at=memory.created_at,
        source=memory.source,
        session_id=memory.session_id,
        replaced_by=memory.superseded_by,
        muted=memory.muted,
    )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:4]
