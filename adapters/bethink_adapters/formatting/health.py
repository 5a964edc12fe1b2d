"""Reads `system.status` for what a person should know of."""

from collections.abc import Iterator
from typing import Any

from bethink_adapters.formatting.text import counted


def find_problems(status: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each with the plugin or task that it is about."""
    if notice := status.get("recovery"):
        yield "recovery", notice
    if failure := status.get("team", {}).get("failure"):
        yield "team", failure
    if (model := status.get("embedder")) and model["state"] == "unavailable":
        yield status["backends"]["embedder"], model["detail"]
    if failure := status.get("capture", {}).get("failure"):
        yield "capture", f"Capture has been failing. {failure}"
    if failed := status.get("failedEmbeddings"):
        memories = counted(failed, "memory", "memories")
        yield "memory", f"{memories} cannot be embedded; the log says why"

    yield from status.get("failingTasks", {}).items()
    yield from status.get("failingPolicies", {}).items()

    for hook in status.get("hooks", ()):
        if trouble := describe_problem(hook):
            yield f"hook {hook['name']}", trouble

    for plugin in ("notes", "markdown", "sharing", "guidance"):
        yield from ((plugin, problem) for problem in status.get(plugin, {}).get("problems", ()))
    if conflicts := status.get("notes", {}).get("conflicts"):
        yield "notes", f"{counted(conflicts, 'note')} in conflict; the list of notes marks them"


def describe_problem(hook: dict[str, Any]) -> str | None:
    breaker = hook["breaker"] != "closed" and f"Circuit breaker {hook['breaker']}"
    failing = hook["failures"] and f"failures in a row: {hook['failures']}"
    return "; ".join(filter(None, [hook["fault"], breaker, failing])) or None
