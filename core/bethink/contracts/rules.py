"""Rules: standing instructions, which every later agent is given."""

from typing import Annotated, Literal, Protocol

from msgspec import Meta

from bethink.contracts.memory import InProject, Muted, Scope
from bethink.operations import Caller, Cursor, Limit, Name, Page, Record, Result, Time

RULE_TYPE = "rule"
LONGEST_RULE = 1000


class Rule(Record, kw_only=True):
    # A rule is a memory, and this is that memory's id.
    id: str
    content: str
    scope: Scope
    # Only the caller's own rules are "user".
    by: Literal["user", "agent", "teammate"] = "user"
    owner: str
    status: Literal["active", "replaced", "dropped"] = "active"
    # When it was last stated, and when it was stored.
    stated_at: Time
    created_at: Time
    # The agent to which it was said, and the session. None if it was added by hand.
    source: str | None = None
    session_id: str | None = None
    replaced_by: str | None = None
    muted: Muted | None = None


class AddRule(InProject, kw_only=True):
    content: Annotated[str, Meta(pattern=r"\S", max_length=LONGEST_RULE)]
    scope: Scope = "project"
    # The memory of the turn in which the user said it. The rule lasts only as long as that does.
    turn: Name | None = None


class AddedRule(Result, kw_only=True):
    id: str
    # "known" if a rule says so already, or if it was said before and has since been withdrawn.
    status: Literal["created", "known"]
    replaced: list[Rule] = []


class RuleListing(InProject, kw_only=True):
    limit: Limit = 100
    cursor: Cursor | None = None
    # Also those that were replaced or dropped.
    include_history: bool = False


class Rules(Protocol):
    """Each call goes through dispatch, as those of `Memories` do."""

    def add(self, request: AddRule, caller: Caller) -> AddedRule: ...

    def list(self, request: RuleListing, caller: Caller) -> Page[Rule]:
        """The latest first."""
