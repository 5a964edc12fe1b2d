"""Prints the result of `bethink check`, for a person or for GitHub Actions."""

import shlex
from collections import defaultdict
from typing import Any

from bethink_adapters.cli.output import say, source_label, warn
from bethink_adapters.formatting.github import annotation
from bethink_adapters.formatting.text import indented

_LONGEST_SHOWN = 300


def print_text(result: dict[str, Any]) -> None:
    import msgspec

    from bethink import Memory

    changes = _changes_by_id(result)
    for memory in result["items"]:
        # A shared memory goes by its file, as its id holds in this home only.
        own = changes[memory["id"]]
        name = memory["source"] if own else memory["id"]
        source = "" if own else source_label(msgspec.convert(memory, Memory))
        say(f"{name}  {memory['freshness']['status']}  {source}".rstrip(), fg="cyan")
        # Quoted, as a CI system takes commands from a log, and a shared text may be anyone's.
        say(indented(_quoted(memory) if own else _shortened(memory)))

        issues = ["{}:{}: {}".format(*_place(change), change["issue"]) for change in own]
        for issue in issues or memory["freshness"]["issues"]:
            say(indented(f"! {issue}"), fg="yellow")

    for each in result["unreadable"]:
        say(f"Cannot read {each['file']}: {each['reason']}", fg="red")
    warn(result["warnings"])


def print_annotations(result: dict[str, Any]) -> None:
    changes, title = _changes_by_id(result), "Stale memory"

    for memory in result["items"]:
        for change in changes[memory["id"]]:
            file, line = _place(change)
            message = (
                f"{change['issue']}\n{change['file']}:{change['line']} says:\n{_quoted(memory)}\n"
                f"If that still holds, run: bethink confirm {shlex.quote(change['file'])}"
            )
            say(annotation("error", message, file=file, line=line, title=title))

        if not changes[memory["id"]]:
            issues = "; ".join(memory["freshness"]["issues"])
            say(annotation("error", f"{issues}\n{memory['id']}:\n{_quoted(memory)}", title=title))

    for each in result["unreadable"]:
        message = f"Cannot read {each['file']}: {each['reason']}"
        say(annotation("error", message, file=each["file"], line=1, title="Unreadable memory"))
    for warning in result["warnings"]:
        say(annotation("warning", warning, title="Bethink"))


def advice_on(result: dict[str, Any]) -> str:
    shared, advice = {change["id"] for change in result["changes"]}, ""

    if len(result["items"]) > len(shared):
        advice += " See why with `bethink diff ID`; then confirm, correct or forget."
    if shared:
        advice += (
            "\nCorrect or delete each shared file that is no longer true."
            " Run `bethink confirm FILE` for those that stay, and `git add` them."
        )

    return advice


def _changes_by_id(result: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    changes = defaultdict(list)
    for change in result["changes"]:
        changes[change["id"]].append(change)

    return changes


def _place(change: dict[str, Any]) -> tuple[str, int]:
    """In the code, or in the shared file if the code is gone."""
    if change["codeFile"]:
        return change["codeFile"], change["codeLine"]

    return change["file"], change["line"]


def _shortened(memory: dict[str, Any]) -> str:
    content: str = memory["content"]
    return content[:_LONGEST_SHOWN] + "\u2026" if len(content) > _LONGEST_SHOWN else content


def _quoted(memory: dict[str, Any]) -> str:
    return "\n".join(f"> {line}" for line in _shortened(memory).splitlines())
