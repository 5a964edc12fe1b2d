"""What must hold for any text. The chunker's and the redactor's are beside their other tests."""

import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bethink_plugins.agents.capture.transcripts import READERS
from bethink_plugins.documents.notes.files.formats import NoteFile
from bethink_plugins.documents.notes.text_analysis import one_line
from bethink_plugins.transfer.formats.markdown_files import Document
from bethink_support.files import text_files
from bethink_support.terms import count_terms
from tests.helpers.agents import fix_the_cart

SETTINGS = settings(deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))

syntax = st.sampled_from(
    [*"\"'*^-:()[]{}#|&!\\ \n", "AND", "NEAR", "---\n", "a: ", "修复", "é", "\0"]
)
tricky = st.lists(syntax | st.text(max_size=4), max_size=12).map("".join)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | tricky,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(tricky, inner, max_size=3),
    max_leaves=5,
)


@given(tricky, tricky)
@SETTINGS
def test_a_texts_terms_are_those_of_its_words_and_fit_an_index(first, second):
    terms = count_terms(f"{first} {second}")

    assert terms == count_terms(first) + count_terms(second)
    assert all(term and not set(term) & set(" \t\n\0") for term in terms)


def test_any_text_is_a_query_that_finds_itself(start):
    store = start('embedder = "none"')

    @given(tricky)
    @SETTINGS
    def finds(text):
        id = store.remember(f"wombat {text}", key="only").id
        assert [hit.id for hit in store.recall(f"{text} wombat")] == [id]

    finds()


@given(st.text(), st.lists(st.text()), tricky)
@SETTINGS
def test_front_matter_gives_back_what_was_written(title, tags, content):
    title, tags = one_line(title), list(dict.fromkeys(filter(None, map(one_line, tags))))
    content = text_files.with_line_feeds(content).strip("\n")

    written = NoteFile().rewritten({"title": title, "tags": tags}, content)
    file = NoteFile.parse(*text_files.decode(written))

    assert (file.fault, file.title, file.tags, file.content) == (None, title, tags, content)


@given(front=tricky, body=tricky)
@SETTINGS
def test_any_front_matter_is_read_or_named_and_costs_no_text(front, body, tmp_path):
    text = f"---\n{front}\n---\n{body}\nThe end".replace("\0", "")
    (path := tmp_path / "any.md").write_text(text)

    file = NoteFile.read(path)
    assert file.content.endswith("The end")
    assert not file.fault or file.front_matter.encode() in file.rewritten({"title": "New"}, None)
    assert Document.read(path).sections[-1][-1] == "The end"


def places_in(value, place=()):
    yield place
    inner = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for key, each in inner:
        yield from places_in(each, (*place, key))


def test_a_transcript_with_any_value_anywhere_is_read_to_its_end(agent_kind, tmp_path):
    agent = agent_kind(lambda *sent: "", tmp_path / "project")
    fix_the_cart(agent)
    damageable = len(agent.transcript.read_text().splitlines())
    agent.turn("Which port is it?", "It is 7411.")
    lines = agent.transcript.read_text().splitlines()

    @given(st.data(), json_values)
    @SETTINGS
    def reads(data, value):
        rows = list(map(json.loads, lines))
        *path, last = data.draw(st.sampled_from(list(places_in(rows[:damageable]))[1:]))
        holder = rows
        for key in path:
            holder = holder[key]
        holder[last] = value

        (damaged := tmp_path / "damaged.jsonl").write_text(
            "".join(f"{json.dumps(row)}\n" for row in rows)
        )
        *_, turn = READERS[agent.name](damaged).turns()
        assert (turn.prompt, turn.answer) == ("Which port is it?", "It is 7411.")

    reads()
