"""Counts the memories that might have matched a query by chance as well as a given one."""

from dataclasses import dataclass
from functools import cached_property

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


@dataclass(eq=False)
class Rivals:
    storage: Storage
    query: Query

    def of(self, event_type: str) -> int:
        """Commits and turns pile up unasked, and must not drown what someone chose to store."""
        return self.query.documents if event_type in HISTORY_TYPES else self.chosen

    @cached_property
    def chosen(self) -> int:
        spaces, (first, last) = list(self.query.totals), HISTORY_TYPES
        [(count,)] = self.storage.query(_COUNT, [spaces, first, spaces, first, last, spaces, last])
        return self.query.documents if count == _MOST_COUNTED else min(count, self.query.documents)
