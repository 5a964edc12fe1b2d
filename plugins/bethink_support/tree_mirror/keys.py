"""How a working tree is named in the store."""

from pathlib import Path

from bethink_support.git import storable


def tree_key(home_id: str, root: Path) -> str:
    """With the home, as machines may share a database."""
    return f"{home_id}:{storable(str(root))}"
