"""What agents see: the tools, and the wording of their replies."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from bethink import Captured, Context, Hit, Memory, Operation, Page, Result
from bethink.contracts.execution import Output
from bethink.contracts.memory import Similar
from bethink.errors import ConfigError, suggest
from bethink_adapters.formatting import muting
from bethink_adapters.mcp.paging import Reply, as_json, json_size
from bethink_adapters.mcp.reply_size import MAX_REPLY_BYTES, start_of

# For stdout and stderr together, which leaves room for the rest of the reply.
_OUTPUT_BYTES = MAX_REPLY_BYTES - 3000
_LONGEST_OUTPUT = 20_000
# The tags and the files that are shown of a hit that has very many.
_FEW = 10


@dataclass(frozen=True)
class Tool:
    name: str
    operation: str
    description: str
    reply: Callable[[Any], Reply] = Reply
    notes: Mapping[str, str] = field(default_factory=dict)
    hidden: tuple[str, ...] = ()
    # Hints for clients. It may replace or delete something of which no copy is kept.
    destructive: bool = False
    # A second call changes nothing more. A read never does.
    idempotent: bool = False
    # It can reach beyond Bethink's own data, as code that it runs does.
    open_world: bool = False
    # Arguments to add for each page but the first.
    when_continued: Mapping[str, Any] = field(default_factory=dict)
    # The schemas of arguments that the operation lacks.
    more_arguments: Mapping[str, Any] = field(default_factory=dict)
    # The rest of the description for a client without hooks, as some show no instructions.
    without_hooks: str = ""


def _text(text: str, remarks: list[str]) -> Reply:
    return Reply(text, remarks, is_text=True)


def _captured(result: Captured) -> Reply:
    remarks = list(result.warnings)

    if result.status == "skipped":
        return _text(f"Not stored: it repeats the forgotten memory {result.id}", remarks)
    if result.status == "updated":
        remarks.append("The key was in use, so that memory was updated; its earlier text is kept.")
    if result.similar:
        remarks.append(
            "Similar memories. If this replaces one, set `supersedes` with update-memory:"
        )
        remarks += [_similar(close) for close in result.similar]

    return _text(f"Memory captured: {result.id}", remarks)


def _similar(close: Similar) -> str:
    source = f" (from {as_json(close.source)})" if close.source else ""
    return f"- {close.id}{source}: {as_json(close.preview)}"


def _retrieved(result: Page[Hit]) -> Reply:
    muted = ", ".join(hit.id for hit in result.items if hit.muted)
    remarks = [f"Muted as wrong or unhelpful, so do not rely on: {muted}"] if muted else []
    return Reply([_brief(hit) for hit in result.items], result.warnings + remarks)


def _brief(hit: Hit) -> Hit:
    """Search shortens a hit's text but not its lists, which could fill pages before the next."""
    if max(len(hit.tags), len(hit.files)) <= _FEW or json_size(hit) < MAX_REPLY_BYTES // 4:
        return hit

    tags, files = hit.tags[:_FEW], hit.files[:_FEW]
    places = {file: place for file, place in hit.locations.items() if file in files}
    return msgspec.structs.replace(hit, tags=tags, files=files, locations=places, truncated=True)


def _muting(result: Any, *, muted: bool) -> Reply:
    return _text(muting.outcome(result.id, result.changed, muted=muted), result.warnings)


def _context(result: Context) -> Reply:
    return _text(result.text or "Nothing relevant is stored.", result.warnings)


def _memory(result: Memory) -> Reply:
    fields = msgspec.to_builtins(result)
    del fields["code"]  # fingerprints tell an agent nothing

    # Last, so that the first page of a long memory says what it is and whose.
    for name in ("content", "summary", "value", "tags", "metadata", "files", "history"):
        fields[name] = fields.pop(name)

    return Reply(fields)


def _output(result: Output) -> Reply:
    remarks = list(result.warnings)
    sizes = {name: json_size(getattr(result, name)) for name in ("stdout", "stderr")}

    for name, other in (("stdout", "stderr"), ("stderr", "stdout")):
        room = max(_OUTPUT_BYTES - sizes[other], _OUTPUT_BYTES // 2)
        shown = start_of((text := getattr(result, name))[:_LONGEST_OUTPUT], room, json_size)
        if shown != text:
            setattr(result, name, shown)
            remarks.append(f"{name} goes on: add {len(shown)} to {name}From")

    return Reply(result, remarks)


def _saying(template: str) -> Callable[[Result], Reply]:
    return lambda result: _text(template.format(result=result), result.warnings)


_NOTE_SAVED = _saying("Note saved: {result.id} (version {result.version})")
_JOB_STATE = _saying("Execution {result.status}: {result.id}")

# What update-memory turns into when it is given `muted`.
MUTE = Tool("update-memory", "memory.mute", "", partial(_muting, muted=True))
UNMUTE = Tool("update-memory", "memory.unmute", "", partial(_muting, muted=False))
MUTING_ARGUMENTS = {
    "muted": {"type": "boolean", "description": "It is wrong or unhelpful: stop injecting it"},
    "reason": {"type": "string", "description": "Why it is muted"},
}

_BUILT_IN = [
    Tool(
        "capture-memory",
        "memory.capture",
        "Store a fact or fix for later sessions. Once a choice is settled, store a decision: what"
        " was chosen, why, and what was turned down. Store a rule for what must always be followed,"
        " unless the user typed it and hooks capture it; it is labelled as yours. Secrets are"
        " redacted.",
        _captured,
        notes={
            "eventType": "Such as note, decision, rule, fix, user_preferences",
            "content": "One fact that makes sense on its own",
            "key": "A stable name; capturing under it again updates the memory",
            "value": "Any JSON",
            "files": "The code it is about: path, path::symbol or path:10-24",
            "supersedes": "Ids of memories that this replaces, such as a reversed decision",
            "private": "Keep out of search. Leave out when correcting a memory",
            "scope": "global shows in every project",
        },
        hidden=("origin", "importedFrom", "code"),
    ),
    Tool(
        "retrieve-memories",
        "memory.search",
        "Search memories by meaning and keyword, best first. For all of a truncated hit, use"
        " get-memory. If its freshness is changed or missing, the code has moved on: check before"
        " relying on it.",
        _retrieved,
        notes={"limit": "Default 10"},
        hidden=(
            "explain",
            "keywordsOnly",
            "includeTrail",
            "includeTree",
            "sections",
            "includeCode",
        ),
    ),
    Tool(
        "build-context",
        "context.build",
        "Memories that bear on a task, as Markdown to read or hand to a subagent. With no query:"
        " the user's rules and where work stopped.",
        _context,
        notes={"maxSize": "In bytes", "project": "Full path or name"},
        hidden=("filters", "minScore"),
        without_hooks=" Start each conversation with that.",
    ),
    Tool(
        "get-memory",
        "memory.get",
        "Read a whole memory and its history, by id or key.",
        _memory,
        hidden=("peek",),
        when_continued={"peek": True},
    ),
    Tool(
        "update-memory",
        "memory.update",
        "Change fields of a memory, by id or key, or mute it. Earlier text is kept. The"
        " user's rules and captured turns cannot be reworded.",
        _saying("Memory updated: {result.id}"),
        notes={"value": "Any JSON"},
        hidden=(
            *"source importedFrom author sessionId timestamp tier system code origin".split(),
            "baseChecksum",
        ),
        destructive=True,
        more_arguments=MUTING_ARGUMENTS,
    ),
    Tool(
        "diff-memory",
        "memory.diff",
        "Show how the code behind a stale memory has changed. Then confirm, update or forget it.",
        hidden=("scope",),
    ),
    Tool(
        "confirm-memory",
        "memory.confirm",
        "Say that a stale memory still holds for the code as it is now.",
        _saying("Memory confirmed: {result.id}"),
        hidden=("scope",),
        idempotent=True,
    ),
    Tool(
        "forget-memory",
        "memory.forget",
        "Delete a memory for good, by id or key.",
        _saying("Memory forgotten"),
        # Not idempotent: a second call with a key would forget the global memory under that key.
        destructive=True,
    ),
    Tool(
        "write-note",
        "note.create",
        "Write a longer Markdown note, such as a plan, that people can edit as a file."
        " retrieve-memories finds it.",
        _NOTE_SAVED,
        hidden=("format", "category", "sessionId", "author", "related", "pinned", "encrypted"),
    ),
    Tool(
        "update-note",
        "note.update",
        "Replace the given fields of a note. Earlier content is kept as a version.",
        _NOTE_SAVED,
        hidden=("format", "category", "author", "parent", "related", "pinned", "baseVersion"),
        destructive=True,
    ),
    Tool(
        "run-code",
        "execution.queue",
        "Queue code to run in the project's folder, under time and memory limits. Files that it"
        " writes to $BETHINK_ARTIFACTS are kept. Then call get-execution-output.",
        _JOB_STATE,
        notes={"language": "python (default), bash, or one that is configured"},
        hidden=("sessionId",),
        destructive=True,
        open_world=True,
    ),
    Tool(
        "get-execution-output",
        "execution.output",
        "A job's status and what it has printed so far.",
        _output,
        notes={"waitSeconds": "First wait this long for it to end"},
    ),
    Tool(
        "cancel-execution",
        "execution.cancel",
        "Stop a job.",
        _JOB_STATE,
        destructive=True,
        idempotent=True,
    ),
]


def tools_for(
    operations: Mapping[str, Operation], added: list[str], config: Path
) -> dict[str, Tool]:
    tools = [tool for tool in _BUILT_IN if tool.operation in operations]

    for name in added:
        if name == "rule.add":
            raise ConfigError(
                f"{config}: plugins.mcp.operations: rule.add would let an agent speak for the user;"
                " it can record a rule of its own with capture-memory"
            )
        if (operation := operations.get(name)) is None:
            raise ConfigError(
                f"{config}: plugins.mcp.operations: there is no operation {name}"
                + suggest(name, operations)
            )

        writes, runs = operation.access != "read", operation.access == "execute"
        tool = Tool(name.replace(".", "-"), name, operation.summary)
        tools.append(replace(tool, destructive=writes, open_world=runs))

    return {tool.name: tool for tool in tools}
