"""Finds the turns that fixed an error."""

from collections.abc import Callable

from bethink import Caller, Filters, Memories, Memory, Search
from bethink_support.agents.error_causes import cause_of, error_signatures
from bethink_support.agents.turns import TURN_TYPE, fixed_errors

_MOST_COMPARED = 20


def earlier_fixes(
    error: str,
    listed: Callable[..., list[Memory]],
    memories: Memories,
    caller: Caller,
    project: str | None,
) -> list[Memory]:
    """`listed` gives the memories that may be injected, of those that pass some filters.

    Earlier versions signed whole lines, headings included. So a turn is also looked for by its
    words, and the error that it quotes decides.
    """
    if not (signatures := error_signatures(error)):
        return []

    def quotes_it(turn: Memory) -> bool:
        quoted = (s for each in fixed_errors(turn.content) for s in error_signatures(each))
        return any(signature in signatures for signature in quoted)

    signed = listed(metadata={"fixedErrors": {"$in": signatures}})
    fixes = [turn for turn in signed if quotes_it(turn) or not fixed_errors(turn.content)]

    filters = Filters(event_type=TURN_TYPE, metadata={"fixedErrors": {"$gte": ""}})
    search = Search(project=project, query=cause_of(error), filters=filters, limit=_MOST_COMPARED)
    search.keywords_only = True
    others = {hit.id for hit in memories.search(search, caller).items} - {m.id for m in signed}

    return fixes + (list(filter(quotes_it, listed(ids=sorted(others)))) if others else [])
