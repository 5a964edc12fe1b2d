"""Words for a rule, which the commands and the dashboard share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bethink.contracts.rules import Rule

NO_RULES = 'No rules yet. Tell a connected agent something like "never use pip here, always uv"'
NOT_BACK = "It had replaced this rule, which does not come back"


def whose(rule: "Rule") -> str:
    return {"user": "you", "agent": "an agent", "teammate": rule.owner}[rule.by]


def source(rule: "Rule") -> str:
    return rule.source or ("recorded" if rule.by == "agent" else "added")
