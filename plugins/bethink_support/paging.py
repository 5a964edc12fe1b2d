"""Pages whose place is one number."""


def next_offset(start: int, limit: int, found: int) -> str | None:
    """For a query that asked for one row more than the limit."""
    return str(start + limit) if found > limit else None
