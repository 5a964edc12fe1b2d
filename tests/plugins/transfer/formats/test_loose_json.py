import json
import random

import pytest

from bethink_plugins.transfer.formats.loose_json import Damage, Value, pieces
from bethink_plugins.transfer.formats.values import as_time

LETTERS = "abx \n\\'\"/#{],:é🙂\x01\u2028"


def anything(chance, depth=0):
    def text():
        return "".join(chance.choices(LETTERS, k=chance.randrange(8)))

    inner = range(chance.randrange(4) if depth < 3 else 0)
    return chance.choice(
        [
            text,
            lambda: chance.choice([None, True, False, -7, 1.5e-9, 10**30]),
            lambda: [anything(chance, depth + 1) for _ in inner],
            lambda: {text(): anything(chance, depth + 1) for _ in inner},
        ]
    )()


def test_it_reads_back_what_json_and_python_write():
    chance = random.Random(1)
    for _ in range(500):
        value = [anything(chance), anything(chance)]
        indented = json.dumps(value, indent=1, ensure_ascii=False)
        for text in (json.dumps(value), indented, repr(value)):
            assert list(pieces(text)) == [Value(1, value)], text


@pytest.mark.parametrize("indent", [None, 2])
def test_wherever_a_list_is_cut_its_whole_items_are_kept(indent):
    items = [{"id": n, "memory": 'a "{b}" \\', "on": True} for n in range(3)]
    text = json.dumps(items, indent=indent)

    for end in range(1, len(text)):
        *values, damage = pieces(text[:end])
        kept = [item for value in values for item in value.value]

        assert kept == items[: text[:end].count("}") - text[:end].count("b}")]
        assert (type(damage), damage.is_cut) == (Damage, True)


def test_a_key_that_is_given_twice_loses_nothing():
    [found] = pieces('{"a": "first", "a": "last"}')
    assert (found.value["a"], "first" in found.value.values()) == ("last", True)


def test_dates_as_programs_write_them():
    dates = [
        *(1_721_464_200 * 10**digits for digits in (0, 3, 6, 9)),
        "2024-07-20 08:30:00 UTC",
        "Sat, 20 Jul 2024 08:30:00 GMT",
        "Sat Jul 20 2024 08:30:00 GMT+0000 (Coordinated Universal Time)",
    ]
    assert set(map(as_time, dates)) == {"2024-07-20T08:30:00+00:00"}
    assert as_time("01/02/2024") is None
