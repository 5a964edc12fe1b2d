"""Names in SQL."""


def quoted(name: str) -> str:
    """A table's or column's name, for SQL."""
    return '"' + name.replace('"', '""') + '"'
