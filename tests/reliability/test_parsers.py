"""No text makes a parser fail. How long each takes is measured by contrib/benchmarks/growth."""

import random

import pytest

from bethink_plugins.agents.grammar.instructions import rules_in
from bethink_plugins.documents.notes.files.formats import NoteFile
from bethink_plugins.transfer.formats.markdown_properties import Properties
from bethink_support.files.text_files import TextFormat
from bethink_support.terms import count_terms
from tests.helpers.awkward import PARSERS, SHAPES

# Deeper than Python recurses, and longer than the longest integer that it reads.
EXTREMES = [
    "[" * 1100 + "]" * 1100,
    "a = " + "{a=" * 1100,
    "9" * 4400,
    "1. a\n2. b\noption \u00b2 \u0663 days ago 9999-99-99 a.py:" + "9" * 20,
    "[z-a]",
    "",
]
ODD = [
    "\0",
    "\ufeff",
    "\r",
    "\x85",
    "\u2028",
    "\x1b[0m",
    "\u0130",
    "\u00df",
    "\u00b2",
    "\U0010ffff",
]
# These read what an agent or a file gave, before anything has repaired it.
TAKE_SURROGATES = ("secrets", "prompts", "messages", "shell commands", "patches", "transcripts")


def mixed(chance, pieces):
    """Cuttings of the awkward shapes, with odd and arbitrary characters between them."""
    text = ""
    for _ in range(chance.randrange(1, 8)):
        shape = chance.choice(list(SHAPES.values()))(chance.randrange(1, 60))
        text += shape[chance.choice([0, 0, 5]) :]
        text += chance.choice(["", "\n", chr(chance.randrange(0xD800)), chance.choice(pieces)])

    return text


@pytest.mark.filterwarnings("ignore:Possible nested set")  # pathspec passes `[[` on to `re`
@pytest.mark.parametrize("name", PARSERS)
def test_a_parser_takes_any_text(name):
    chance = random.Random(name)
    pieces = ODD + ["\ud83d", "\udcff"] * 5 if name in TAKE_SURROGATES else ODD

    for text in [*EXTREMES, *(mixed(chance, pieces) for _ in range(20))]:
        PARSERS[name](text)


@pytest.mark.parametrize(("depth", "is_read"), [(30, True), (65, False)])
def test_front_matter_that_nests_too_deeply_is_named_and_kept(depth, is_read):
    text = f"---\na: {'[ ' * depth}{']' * depth}\n---\nThe end"
    properties = Properties()

    assert properties.take_from(text) == ("The end" if is_read else text)
    assert properties.is_broken != is_read
    assert (NoteFile.parse(text, TextFormat()).fault is None) == is_read


def test_a_prompt_gives_its_first_hundred_rules():
    said = [f"Never round cart {number} down." for number in range(120)]

    assert rules_in(" ".join(said)) == said[:100]


def test_endless_marks_on_a_letter_leave_its_word_and_those_after_it():
    assert count_terms("cafe" + "\u0301\u0316" * 500 + " cart") == count_terms("cafe cart")
