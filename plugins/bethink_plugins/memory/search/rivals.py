"""Counts the memories that might have matched a query by chance as well as a given one."""

from bethink import Storage
from bethink_plugins.memory.search.query import Query
from bethink_support.agents.turns import HISTORY_TYPES

# Counting takes time, and this many are no longer a select few.
_MOST_COUNTED = 1000

# Ranges, so that the index on the type is read only where they are.
_OF_A_SPACE = "SELECT 1 FROM memories WHERE space IN ? AND"
_COUNT = f"""
    SELECT count(*) FROM (
        {_OF_A_SPACE} event_type < ?
        UNION ALL {_OF_A_SPACE} event_type > ? AND event_type < ?
        UNION ALL {_OF_A_SPACE} event_type > ?
        LIMIT {_MOST_COUNTED}
    ) AS chosen
"""


def count_chosen(storage: Storage, query: Query) -> int:
    """Commits and turns pile up unasked, and must not drown what someone chose to store."""
    spaces, (first, last) = list(query.totals), HISTORY_TYPES
    [(count,)] = storage.query(_COUNT, [spaces, first, spaces, first, last, spaces, last])
    return query.documents if count == _MOST_COUNTED else min(int(count), query.documents)
