import json
import random

import pytest

from bethink_support.files.json_values import Damage, Value, pieces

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


def test_it_reads_back_what_json_writes():
    chance = random.Random(1)
    for _ in range(500):
        value = [anything(chance), anything(chance)]
        indented = json.dumps(value, indent=1, ensure_ascii=False)
        for text in (json.dumps(value), indented):
            assert list(pieces(text)) == [Value(1, value)], text


@pytest.mark.parametrize("indent", [None, 2])
def test_wherever_a_list_is_cut_its_whole_items_are_kept(indent):
    items = [{"id": n, "memory": 'a "{b}" \\', "on": True} for n in range(3)]
    text = json.dumps(items, indent=indent)

    for end in range(1, len(text)):
        *values, damage = pieces(text[:end])
        kept = [each.value for each in values]

        assert kept == items[: text[:end].count("}") - text[:end].count("b}")]
        assert type(damage) is Damage


def test_a_key_that_is_given_twice_loses_nothing():
    [found] = pieces('{"a": "first", "a": "last"}')
    assert (found.value["a"], "first" in found.value.values()) == ("last", True)


def test_half_a_character_is_replaced_and_a_whole_one_kept():
    [found] = pieces(r'["\ud83d", "\ud83d\ude42", "\\ud83d"]')
    assert found.value == ["\ufffd", "\U0001f642", r"\ud83d"]


def test_it_gives_up_after_many_errors_and_says_so():
    *earlier, last = pieces("{oops}\n" * 300)
    assert (len(earlier), last.is_final) == (199, True)
