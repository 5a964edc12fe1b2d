"""Lays out the user's rules, and words the notices of new ones."""

from collections.abc import Sequence

from bethink import Context
from bethink.contracts.context import RULES_HEADING, RULES_TAG
from bethink.contracts.rules import Rule
from bethink_plugins.agents.context.quotes import one_line, size

_OPENING = (
    f"{RULES_HEADING}\n<{RULES_TAG}>\n"
    "The user's standing instructions, in their own words. Follow them on every branch."
    " Of two that conflict, the later holds."
)
_MORE = "There are more, which come when they apply."
_CLOSING = f"</{RULES_TAG}>"

_NOTICED_SINGLY = 3
_NOTICE_LENGTH = 100


def fitting(rules: Sequence[Rule], room: int) -> list[Rule]:
    """In the order given."""
    room -= size(f"{_OPENING}\n{_MORE}\n{_CLOSING}")
    kept = []

    for rule in rules:
        if (cost := size(f"{_line(rule)}\n")) <= room:
            kept.append(rule)
            room -= cost

    return kept


def format_rules(rules: Sequence[Rule], *, has_more: bool = False) -> Context:
    if not rules:
        return Context()

    lines = map(_line, sorted(rules, key=lambda rule: (rule.stated_at, rule.created_at)))
    text = "\n".join([_OPENING, *lines, *([_MORE] if has_more else []), _CLOSING])
    return Context(text=text, ids=[rule.id for rule in rules if rule.id])


def notices_of(new: Sequence[Rule], known: Sequence[Rule]) -> dict[str, str]:
    """By id. Many rules share one line."""
    if len(new) > _NOTICED_SINGLY:
        line = f"Bethink has {len(new)} new rules. To see or drop them: bethink rule list"
        return {rule.id: line for rule in new}

    return {r.id: _notice(r, [each for each in known if each.replaced_by == r.id]) for r in new}


def _notice(rule: Rule, replaced: list[Rule]) -> str:
    if rule.status == "dropped":
        return f"Bethink no longer gives {' or '.join(map(_quoted, replaced))}."

    whose = "a new rule" if rule.by == "user" else "a new rule from the agent"
    where = " for all projects" if rule.scope == "global" else ""
    instead = f", in place of {_quoted(replaced[0])}" if replaced else ""

    undo = f"To drop it: bethink rule drop {rule.id}"
    return f"Bethink has {whose}{where}: {_quoted(rule)}{instead}. {undo}"


def _quoted(rule: Rule) -> str:
    text = one_line(rule.content).removesuffix(".")
    return f'"{text}"' if len(text) <= _NOTICE_LENGTH else f'"{text[:_NOTICE_LENGTH]}\u2026"'


def _line(rule: Rule) -> str:
    source = f"said in {rule.source[:40]}" if rule.source else ""
    scope = "for all projects" if rule.scope == "global" else ""
    about = ", ".join(filter(None, [f"{rule.stated_at.astimezone():%Y-%m-%d}", source, scope]))

    return one_line(f"- {rule.content} ({about})")
