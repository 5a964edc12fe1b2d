import difflib
import random

import pytest

from bethink_support.line_diff import LineMatcher, unified_diff


def versions(seed, length, kinds):
    chance = random.Random(seed)
    old = [f"line {chance.randrange(kinds)}" for _ in range(length)]
    new = list(old)

    for _ in range(chance.randrange(6)):
        at = chance.randrange(length + 1)
        new[at : at + chance.randrange(3)] = chance.sample(
            ["", "new", "line 1"], chance.randrange(3)
        )

    return old, new


def test_short_texts_get_the_diff_of_difflib():
    for seed in range(100):
        old, new = versions(seed, seed % 40, 20)
        expected = "\n".join(difflib.unified_diff(old, new, "a", "b", lineterm=""))

        assert unified_diff(old, new, ("a", "b")) == expected


@pytest.mark.parametrize("kinds", [1, 3, 100, 10**6])
def test_the_changes_of_a_long_text_lead_to_its_new_version(kinds):
    for seed in range(20):
        old, new = versions(seed, 400, kinds)
        rebuilt = []
        for kind, start, end, first, last in LineMatcher(old, new).get_opcodes():
            rebuilt += old[start:end] if kind == "equal" else new[first:last]

        assert rebuilt == new


def test_a_moved_line_and_an_edit_among_equal_lines_are_all_that_is_shown():
    old = ["moved", *(f"line {n}" for n in range(100)), *[""] * 3000]
    new = [*old[1:101], "moved", *[""] * 1500, "edit", *[""] * 1499]
    lines = unified_diff(old, new, ("a", "b"), (11, 21)).split("\n")

    assert lines[2] == "@@ -11,4 +21,3 @@"
    changed = [line for line in lines[2:] if line[0] in "+-"]
    assert sorted(changed) == ["+edit", "+moved", "-", "-moved"]
