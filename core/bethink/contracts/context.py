"""Context: memories, formatted for a model's prompt."""

from typing import Annotated, Protocol

from msgspec import Meta

from bethink.contracts.memory import InProject, Names
from bethink.operations import Caller, Name, Record, Result, Time

HEADING = "## Relevant Context"
BLOCK_TAG = "bethink-memories"
RULES_HEADING = "## The User's Rules"
RULES_TAG = "bethink-rules"

# In UTF-8 bytes.
Size = Annotated[int, Meta(ge=0, le=1_000_000)]


class OpenPrompt(Record, kw_only=True):
    """A prompt whose turn has not ended, and so is not stored yet."""

    text: str
    at: Time


class InjectionRequest(InProject, kw_only=True):
    """What an agent is doing. With none of `query`, `files` and `error`, it is starting."""

    query: str | None = None
    files: Names | None = None
    error: str | None = None
    # It is given nothing that it produced, nothing twice, and no file that its agent loads.
    session_id: Name | None = None
    agent: Name | None = None
    # One that has a context of its own, and is given memories on its own account.
    subagent: Name | None = None
    # The session's context was compacted, and has lost what it was given.
    compacted: bool = False
    # The prompt that the session is working on, whose turn is not stored yet.
    task: str | None = None
    # Those of the project's other sessions, whose agents are still at work or were killed.
    open_prompts: list[OpenPrompt] = []
    # The caller shows `notices` to the user.
    wants_notices: bool = False
    max_size: Size | None = None
    # The event of the session's timeline that asks, if a hook has reported one.
    event_id: Name | None = None


class Context(Result, kw_only=True):
    # Empty when nothing is relevant.
    text: str = ""
    ids: list[str] = []
    # Lines for the user, and not for the agent. Each is given once.
    notices: list[str] = []


class Injector(Protocol):
    def inject(self, request: InjectionRequest, caller: Caller) -> Context: ...
