"""Tells by their paths which files hold a repository's guidance, and which matter most."""

import re
from collections.abc import Iterable, Set
from enum import IntEnum

from bethink_support.files.markdown_syntax import SUFFIXES

RST_SUFFIXES = (".rst", ".rest")


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


def _folder(words: str) -> re.Pattern[str]:
    return re.compile(f"/{_any_of(words)}(?=/)")


# All of these are matched with a path in lower case that starts with a slash.
_INSTRUCTIONS = re.compile(
    r"/(?:(?:agents?|claude|gemini|qwen)(?:\.local|\.override)?|copilot-instructions)\.md$"
)
_RULE_FILES = (".clinerules", ".cursorrules", ".windsurfrules")
_RULES = _folder(
    r"\.(?:agents|claude|cline|cursor|qwen|roo|windsurf)/rules \.clinerules \.github/instructions"
    r" \.kiro/steering"
)
_DECISIONS = _folder(
    r"\.?adrs? (?:architecture[-_])?decisions? [a-z_-]{0,20}decision[-_]records? rfcs?"
)
_DOCS = _folder(
    r"\.?docs? (?:dev|developer|internal)[-_]?docs? documentation architecture contributing design"
    " guides? handbook how-?tos? manual proposals runbooks? wiki"
)
_NEVER = _folder(
    r"\.bethink \.git \.?venv \.claude/worktrees _build _?vendor(?:ed)? 3rd[-_]?party"
    " bower_components node_modules pods site-packages third[-_]?party versioned_docs"
    r" \.changeset _posts announce(?:ments)? blog changelogs?(?:\.d)? changes"
    r" news(?:\.d|fragments)? release[-_]?notes whats[-_]?new licen[cs]es"
    " (?:issue|pull_request)_template _static _templates _themes?"
)
# Within a manual, these are only subjects.
_NOT_THE_PROJECTS = _folder(
    "_?_?fixtures?_?_? _?_?snapshots_?_? _?generated build deps dist extern(?:al)? golden target"
    " test[-_]?(?:cases|data|files)"
)
_TESTS = _folder("_?_?tests?_?_? testing")
_NO_GUIDANCE = re.compile(
    _any_of(
        "authors backers change[-_]?log changes code[-_]of[-_]conduct contributors copying credits"
        " (?:issue|pull_request)_template (?:un)?licen[cs]es? news notices? release[-_ ]?notes"
        " sponsors? third[-_]?party whats[-_]?new"
    )
    # As in LICENSE-MIT or CHANGELOG.old, but not `changelog-guidelines`.
    + r"(?:\..*|[-_](?:apache|archive|bsd|licen[cs]es|mit|notices|old|v?\d).*)?"
    r"|(?:release[-_]?|v)?\d+(?:\.\d+|\.x)+(?:[-.]?(?:a|alpha|b|beta|rc)[.\d]*)?"
)
_GUIDE = re.compile(
    _any_of("architecture contributing conventions design develop(?:ing|ment) hacking readme")
    + r"(?:[._-].*)?"
)
_LANGUAGE = re.compile(
    r"(?<=[/._-])(?:ar|bn|cn|de|es|fa|fr|he|hi|hu|id|it|ja|ko|nl|pl|pt|ru|tr|uk|vi|zh)"
    r"(?:[-_][a-z]{2,4})?(?=[/.])"
)


class Kind(IntEnum):
    """In the order in which they are read."""

    INSTRUCTIONS = 0
    MAIN_GUIDE = 1
    DECISION = 2
    DOCUMENT = 3


def chosen(paths: Iterable[str]) -> list[str]:
    """The most important first, and translations last."""
    kinds = {path: kind for path in paths if (kind := kind_of(path)) is not None}
    lowered = {f"/{path.lower()}" for path in kinds}

    def priority(path: str) -> tuple[bool, Kind, int, str]:
        return _is_translated(f"/{path.lower()}", lowered), kinds[path], path.count("/"), path

    return sorted(kinds, key=priority)


def kind_of(path: str) -> Kind | None:
    lowered, name = f"/{path.lower()}", path.rpartition("/")[2]
    stem, _, _ = name.rpartition(".") if "." in name else (name, "", "")
    is_marked_up = lowered.endswith((*SUFFIXES, *RST_SUFFIXES))
    if not is_text(name):
        return None

    folder = lowered[: lowered.rindex("/") + 1]
    decisions = _DECISIONS.search(folder)
    docs = _DOCS.search(folder) or decisions
    outside_docs = folder[: docs.start() + 1] if docs else folder
    if not may_hold_guidance(folder) or _NO_GUIDANCE.fullmatch(stem.lower()):
        return None

    # A suite's own README says how to run it. What lies deeper is its data.
    if tests := _TESTS.search(outside_docs):
        is_too_deep = docs or folder.count("/", tests.end()) > 2
        if is_too_deep and not _INSTRUCTIONS.search(lowered):
            return None

    # In a manual, `agents.md` is a page about agents.
    is_for_agents = _INSTRUCTIONS.search(lowered) and (stem[:5].isupper() or not docs)
    if is_for_agents or name in _RULE_FILES or (is_marked_up and _RULES.search(folder)):
        return Kind.INSTRUCTIONS

    is_a_guide = _GUIDE.fullmatch(stem.lower()) and (is_marked_up or stem.isupper())
    if folder in ("/", "/.github/", "/.gitlab/"):
        return Kind.MAIN_GUIDE if is_marked_up or is_a_guide else None
    if docs and (is_marked_up or lowered.endswith(".txt")):  # Sphinx can be told to read those
        return Kind.DECISION if decisions else Kind.MAIN_GUIDE if is_a_guide else Kind.DOCUMENT

    is_hidden = "/." in folder
    return (
        Kind.DOCUMENT
        if not is_hidden and (is_a_guide or (is_marked_up and stem.isupper()))
        else None
    )


def is_text(name: str) -> bool:
    is_bare = name.isupper() and "." not in name  # such as README
    return (
        is_bare or name in _RULE_FILES or name.lower().endswith((*SUFFIXES, *RST_SUFFIXES, ".txt"))
    )


def may_hold_guidance(folder: str) -> bool:
    """For a path in lower case, with a slash at each end."""
    docs = _DOCS.search(folder) or _DECISIONS.search(folder)
    outside_docs = folder[: docs.start() + 1] if docs else folder
    return not (_NEVER.search(folder) or _NOT_THE_PROJECTS.search(outside_docs))


def _is_translated(path: str, paths: Set[str]) -> bool:
    if not (language := _LANGUAGE.search(path)):
        return False

    before, after = path[: language.start()], path[language.end() :]
    return f"{before}en{after}" in paths or before[:-1] + after in paths
