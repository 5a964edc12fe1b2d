import pytest

from bethink_support.sentences import sentences


@pytest.mark.parametrize(
    "parts",
    [
        ["It works. ", "Does it? ", "Yes"],
        ["one line\n", "another\n\n", "a third"],
        ["Use a lock, e.g. a mutex. ", "Edit main.py for 3.11."],
        ["Run `a. b` now. ", 'He said "stop." ', "Fine"],
        ["1. First\n", "2. Second"],
        ["Look:\n", "```\nOne. Two.\n```\n", "Done."],
        ["好。", "不好"],
    ],
)
def test_text_is_split_at_the_ends_of_sentences_and_nothing_is_lost(parts):
    assert sentences("".join(parts)) == parts
