"""Selects the user's rules for a brief, a prompt or a file, and those that the user is told of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from pathlib import PurePosixPath

from msgspec.structs import replace

from bethink import Caller, Clock, Sessions
from bethink.contracts.context import InjectionRequest, OpenPrompt
from bethink.contracts.distilling import Distiller, StatedRule
from bethink.contracts.rules import Rule, RuleListing, Rules
from bethink_plugins.agents.context.given import GivenLog, Recipient
from bethink_plugins.agents.context.passages import relevance
from bethink_plugins.agents.context.quotes import language_of
from bethink_plugins.agents.context.rule_text import fitting, notices_of
from bethink_support.agents.conversation import terms_of

# Of a brief, the rest of which is for the handoff.
_SHARE = 0.75
_BEARS = 0.3
_MOST_THAT_BEAR = 8
_NEW_FOR = timedelta(days=7)
_APPLIES = "a rule of yours that had no room in the brief, and applies here"


@dataclass(eq=False)
class RuleSelector:
    """For one request."""

    rules: Rules | None
    distiller: Callable[[], Distiller | None]
    rules_in: Callable[[str], Sequence[StatedRule]]
    sessions: Sessions | None
    given: GivenLog
    clock: Clock
    brief_size: int
    request: InjectionRequest
    caller: Caller
    # By id, why each rule is due.
    reasons: dict[str, str] = field(default_factory=dict)

    @cached_property
    def known(self) -> list[Rule]:
        """Everyone's, with their history."""
        listing = RuleListing(project=self.request.project, limit=1000, include_history=True)
        known: list[Rule] = []

        while self.rules:
            known += (page := self.rules.list(listing, self.caller)).items
            if not page.next:
                break
            listing.cursor = page.next

        # To an agent, a muted rule is one that was dropped.
        return [replace(r, status="dropped") if r.muted and not r.replaced_by else r for r in known]

    @cached_property
    def own(self) -> list[Rule]:
        return [rule for rule in self.known if (rule.by, rule.status) == ("user", "active")]

    def leading(self, room: int) -> list[Rule]:
        """The latest that a brief has room for."""
        unstored = self.of_task()
        holding = [rule for rule in self.own if not self._gives_way(rule, unstored)]
        return fitting(holding, int(_SHARE * room))

    def of_task(self) -> list[Rule]:
        """Those in the prompts that are being worked on, which are not stored until they end."""
        stored = [rule for rule in self.known if rule.by == "user"]
        return [rule for rule in self._unstored if not self._gives_way(rule, stored)]

    @cached_property
    def _unstored(self) -> list[Rule]:
        task, user = self.request.task, self.caller.user
        own = [OpenPrompt(text=task, at=self.clock.now())] if task else []
        prompts = own + self.request.open_prompts
        if not (prompts and self.rules and (distiller := self.distiller()) and distiller.is_fast):
            return []

        return [
            Rule(id="", content=text, scope=scope, owner=user, stated_at=p.at, created_at=p.at)
            for p in prompts
            for text, scope in self.rules_in(p.text)
        ]

    def _gives_way(self, rule: Rule, others: list[Rule]) -> bool:
        """Whether a later one replaces it, or said the same and has since ended."""
        later = [each for each in others if each.stated_at > rule.stated_at]
        if not (later and (distiller := self.distiller())):
            return False

        return any(
            relation != "unrelated" and (relation != "restates" or each.status != "active")
            for each in later
            for relation in distiller.compare(each.content, [rule.content])
        )

    def due(self, text: str, files: Sequence[str]) -> list[Rule]:
        """Those that no brief can have given: any that are newer, or had no room and now apply."""
        request, leading = self.request, self.leading(self.brief_size)
        left_out = [rule for rule in self.own if rule not in leading]
        applying = _bearing_on(left_out, text, files) if left_out else []
        self.reasons |= {rule.id: _APPLIES for rule in applying}

        if request.subagent:  # not every agent tells its hooks when one starts
            self.reasons |= {rule.id: "a rule of yours, for a new subagent" for rule in leading}
            return applying + leading

        session = request.session_id if leading else None
        started = self.sessions.find(self.caller, session) if self.sessions and session else None
        newer = [
            rule
            for rule in leading
            if started and rule.created_at > started.started_at and rule.session_id != session
        ]
        self.reasons |= {rule.id: "a rule of yours, newer than this session" for rule in newer}
        return applying + newer

    def notices(self) -> dict[str, str]:
        """By the id of each rule that was made of a conversation, and not yet announced."""
        since = self.clock.now() - _NEW_FOR
        replacing = {rule.replaced_by for rule in self.known}
        recent = [
            rule
            for rule in self.known
            if rule.by != "teammate" and rule.created_at > since and not rule.muted
            if rule.status == "active" or (rule.status == "dropped" and rule.id in replacing)
            if rule.session_id or rule.by == "agent"
        ]
        told = self.given.among(Recipient.of(self.caller), [rule.id for rule in recent])
        return notices_of([rule for rule in reversed(recent) if rule.id not in told], self.known)


def _bearing_on(rules: Sequence[Rule], text: str, files: Sequence[str]) -> list[Rule]:
    """Those that share a word with a prompt, an error, a path or its language, the best first."""
    names = (f"{file} {PurePosixPath(file).suffix} {language_of([file])}" for file in files)
    fits = relevance([rule.content for rule in rules], terms_of(" ".join([*names, text])))
    ranked = sorted(zip(fits, rules, strict=True), key=lambda pair: -pair[0])

    return [rule for fit, rule in ranked[:_MOST_THAT_BEAR] if fit >= _BEARS]
