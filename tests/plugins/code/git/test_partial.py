import random

import pytest

from bethink_plugins.code.git.syntax.partial import Versions
from bethink_plugins.code.git.syntax.source import Source
from bethink_plugins.code.git.targets import anchors_for

AWKWARD = '''#!/usr/bin/env python
"""A shop.

def total(): in prose
"""
import os  # type: ignore
from shop import (
cart,
    till,
)
RATE = 2; PAIR = grid[1,]
LONG = 1 + \\
2

@overload
def total(cents: int) -> int: ...
def between():
    return """it's
class Cart:
    def add(self): (
"""
@cached(
size=1)
# About the cache.
@other
async def total(cents):  # type: (int) -> int
    return cents  # it's "all" (
    # After the code.

if os.name == "nt":
    import os  # type: ignore
    def between(): pass
else:
    RATE += 1

@final
class Cart(Base,
        Other):  # a cart
    """Holds items.

    def add(self): in prose
    """
    limit = 3

    @property
    def size(self):
        def inner():
            return grid[2,]
        return 1
    # Between members.

    def add(self, item):
        return f"{item!r} '{self}'"

    class Line:
        def price(self): return 1

    @size.setter
    def size(self, value):
        pass

Cart.limit = 4
class Till: pass
class Drawer(metaclass=Meta, name="a:"):
\tdef open(self): pass
\tdef close(self): pass
import os  # type: ignore
print(RATE)'''


@pytest.mark.parametrize(
    "text", [AWKWARD, AWKWARD.replace("\n", "\r\n") + "\r\n", "def only():\n    pass\n", ""]
)
def test_parsing_a_part_gives_the_anchors_of_the_whole(text):
    versions, whole, chance = Versions(), Source("a.py", text.encode()), random.Random(0)
    numbers = range(1, len(whole.lines) + 1)
    edits = [[], *([n] for n in numbers), *(sorted(chance.choices(numbers, k=3)) for _ in numbers)]

    for touched in [*edits, list(numbers)]:
        part = versions.open("a.py", text.encode(), touched)
        assert type(part) is not Source, touched
        assert list(anchors_for(part, touched)) == list(anchors_for(whole, touched)), touched


def test_what_is_remembered_of_one_version_holds_on_other_lines():
    versions = Versions()

    for text in (AWKWARD, f"import re\n\n\n{AWKWARD}", AWKWARD.replace("limit = 3", "a = 1\n")):
        part, whole = versions.open("a.py", text.encode(), []), Source("a.py", text.encode())
        assert part.packed_tokens() == whole.packed_tokens()
        assert part.directives(None) == whole.directives(None)


def test_the_other_definitions_are_not_parsed():
    line = AWKWARD.split("\n").index("    def add(self, item):") + 1

    symbols = Versions().open("a.py", AWKWARD.encode(), [line]).symbols

    assert "Cart.add" in symbols
    assert not {"total", "Cart.size", "Till"} & set(symbols)


@pytest.mark.parametrize("touched", [[], [1], [4]])
def test_a_file_with_a_syntax_error(touched):
    data = b"def good():\n    pass\ndef bad(:\n    pass\n"
    part, whole = Versions().open("a.py", data, touched), Source("a.py", data)

    assert list(anchors_for(part, touched)) == list(anchors_for(whole, touched))
