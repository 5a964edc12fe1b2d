from tests.helpers.repositories import write

CART = '''\
import math

LIMIT = 100


class Cart:
    """Holds items."""

    def add(self, item):
        self.items.append(item)

    @property
    def total(self):
        """In cents."""
        return sum(item.cents for item in self.items)


def round_up(cents):
    return math.ceil(cents / 5) * 5
'''


def edit(folder, path, old, new):
    text = (folder / path).read_text()
    assert old in text
    write(folder, {path: text.replace(old, new)})


def status(client, id):
    freshness = client.get(id).freshness
    return freshness and freshness.status


def is_unmerged(client, id):
    freshness = client.get(id).freshness
    return bool(freshness and freshness.unmerged)
