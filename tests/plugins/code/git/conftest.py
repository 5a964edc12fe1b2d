import pytest

from tests.helpers.code import CART
from tests.helpers.repositories import commit_files, make_repository


@pytest.fixture
def shop(store):
    """The store's project, as a repository with a cart in it."""
    make_repository(store.project, commits=0)
    commit_files(store.project, {"src/cart.py": CART, "README.md": "# Shop\n"}, "Add the cart")
    return store.project
