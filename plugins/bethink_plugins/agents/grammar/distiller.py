"""The `Distiller` contract."""

from collections.abc import Sequence

from bethink.contracts.distilling import Exchange, Reading, Relation, StatedRule
from bethink_plugins.agents.grammar import matters, replies, topics
from bethink_plugins.agents.grammar.instructions import holds_everywhere, rules_in

# For this many turns, the user may still take an option that was offered.
_OPTIONS_LAST = 4


class GrammarDistiller:
    is_fast = True

    def read(self, turn: Exchange, earlier: Sequence[Exchange]) -> Reading:
        before = earlier[-1].answer if earlier else ""
        rules = [
            StatedRule(text, "global" if holds_everywhere(text) else "project")
            for text in rules_in(turn.prompt, before, turn.answer)
        ]

        for place in range(len(earlier))[: -_OPTIONS_LAST - 1 : -1]:
            is_fresh = place == len(earlier) - 1
            if option := replies.option_taken(
                turn.prompt, earlier[place].answer, is_fresh=is_fresh
            ):
                return Reading(rules, place, option=option)

        follows = topics.followed(turn, earlier)
        rejects = follows is not None and replies.rejects(turn.prompt, earlier[follows])
        return Reading(rules, follows, rejects)

    def compare(self, rule: str, earlier: Sequence[str]) -> list[Relation]:
        return [_relation(rule, each) for each in earlier]


def _relation(new: str, old: str) -> Relation:
    if matters.replaces(new, old):
        return "withdraws" if matters.withdraws(new) else "replaces"

    return "restates" if new == old or matters.restates(new, old) else "unrelated"
