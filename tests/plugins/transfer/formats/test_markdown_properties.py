"""Front matter, as Obsidian, Logseq, Claude Code and their templates write it."""

from datetime import datetime

import pytest

from bethink import Storage
from bethink_plugins.memory.text import fields
from tests.helpers.hits import contents
from tests.helpers.repositories import write
from tests.helpers.stores import imported


def note(front_matter, body="Body"):
    return f"---\n{front_matter}\n---\n{body}"


def by_file(store):
    return {memory.source.removesuffix(".md"): memory for memory in store.list(limit=1000).items}


def found(store, query):
    return contents(store.search(query).items)


def test_a_note_with_properties_and_no_body(store, folder, take_in):
    shrine = 'type: ["[[Parks]]", "[[Shrines]]"]\nloc: Kyoto\nrating: 7\npeople: []\nlast: {{date}}'
    write(folder, {"Inari.md": note(shrine, ""), "Blank.md": note("topics: []", "")})

    take_in(folder, 2)

    text = "Inari\ntype: Parks, Shrines\nloc: Kyoto\nrating: 7"
    assert [found(store, word) for word in ("inari", "kyoto", "shrines")] == [[text]] * 3
    assert found(store, "blank") == ["Blank"]


def test_every_property_is_found_and_none_is_injected(store, folder, take_in):
    lines = {
        "title: " + "long " * 200 + "aardvark": "aardvark",
        "description: Fix #12: the badger": "badger",
        "summary: cheetah": "cheetah",
        "type: [dingo: kind]": "dingo",
        "tags: [" + "x" * 600 + " emu]": "emu",
        "author:\n  name: [ferret]": "ferret",
        "author: gecko": "gecko",
        "status: draft # says the heron": "heron",
        "system: ibex": "ibex",
        "created: jackal": "jackal",
        "version: 1.10": "1.10",
    }
    write(folder, {"Koala.md": note("\n".join(lines)), "Other.md": "Something else"})

    take_in(folder, 2)

    for word in [*lines.values(), "koala"]:
        assert found(store, word) == ["Body"], word
    injected = store.call("context.build", {"query": "ferret gecko"})["text"]
    assert ("Body" in injected, "ferret" in injected) == (True, False)


def test_what_an_earlier_version_imported_is_found_by_its_properties(start, folder, monkeypatch):
    store = start('embedder = "none"')
    write(folder, {"Book.md": note("author: Kelly")})
    with monkeypatch.context() as earlier:
        earlier.setattr(fields, "_of_its_source", lambda _: ())
        imported(store, folder)
    assert found(store, "Kelly") == []
    store.host.use(Storage).execute("DELETE FROM migrations WHERE name = 'index_imported_metadata'")
    store.close()

    assert found(start('embedder = "none"'), "Kelly") == ["Body"]


def test_a_type_is_a_plain_name(store, folder, take_in):
    types = {
        '["[[Authors]]"]': "Authors",
        "\n  - [[Kinds/Books#Old|books]]\n  - Gifts": "Books",
        "[[Places]]": "Places",
        "[null, 3, recipe]": "recipe",
        **dict.fromkeys(["[]", "", "7", "true", "{a: b}", "{{type}}", "x" * 600], "note"),
    }
    write(folder, {f"{n}.md": note(f"type: {value}") for n, value in enumerate(types)})

    take_in(folder, len(types))

    memories = by_file(store)
    assert [memories[str(n)].event_type for n in range(len(types))] == list(types.values())


@pytest.mark.parametrize(
    "placeholder", ["{{date}}", '"{{date:YYYY}}"', '<% tp.date.now("YYYY: MM") %>']
)
def test_a_template_keeps_its_other_properties(store, folder, placeholder):
    keys = "".join(f"{key}: {placeholder}\n" for key in ("title", "created", "type"))
    write(folder, {"Meeting.md": note(f"{keys}tags:\n  - {placeholder}\n  - #work")})

    assert store.call("store.import", {"path": str(folder)})["warnings"] == []

    [meeting] = store.list().items
    assert (meeting.summary, meeting.event_type, meeting.tags) == ("Meeting", "note", ["work"])
    assert (meeting.content, meeting.metadata["created"]) == ("Body", placeholder.strip('"'))


def test_broken_front_matter_stays_as_text_and_its_other_keys_apply(store, folder):
    text = note('title: Pay\nsaid: "a" b\nprivate: true # for now\ntags: #a #b')
    write(folder, {"x.md": text})

    [warning] = store.call("store.import", {"path": str(folder)})["warnings"]

    [pay] = store.list().items
    assert (pay.content, pay.summary, pay.private, pay.tags) == (text, "Pay", True, ["a", "b"])
    assert "x.md: its front matter is no valid YAML" in warning


def test_claude_codes_memory_files(store, folder, take_in):
    about = "name: no-mocks\ndescription: Tests: use the real database\n"
    nested = "metadata: \n  type: feedback\n  modified: 2026-09-04T19:30:00.000Z"
    files = {
        "flat.md": note(f"{about}type: feedback\nmodified: 2026-09-04T19:30:00Z"),
        "2026-01-01-nested.md": note(about + nested),
    }
    write(folder, files)

    take_in(folder, 2)

    assert {(m.event_type, m.summary, m.timestamp.isoformat()) for m in store.list().items} == {
        ("feedback", "Tests: use the real database", "2026-09-04T19:30:00+00:00")
    }
    assert found(store, "mocks") == ["Body", "Body"]


def test_an_edit_leaves_the_other_parts_of_a_file_as_they_were(store, folder):
    text = note("description: Old\nmodified: 2026-01-01", "# A\nOne\n# B\nTwo\n- [tip] Three")
    write(folder, {"MEMORY.md": text})
    imported(store, folder)

    edited = text.replace("One", "Uno").replace("01-01", "02-02").replace("Old", "New")
    write(folder, {"MEMORY.md": edited})

    assert imported(store, folder) == (1, 3, [])


def test_dates_without_a_zone_are_local(store, folder, time_zone):
    time_zone("America/New_York")
    dates = {
        "created: 2024-03-04": "2024-03-04T00:00-05:00",
        "date: 2024-03-04 21:15": "2024-03-04T21:15-05:00",
        "Created: 2024-03-04T21:15:00": "2024-03-04T21:15-05:00",
        "created: 2024-03-04T21:15:00Z": "2024-03-04T21:15Z",
        'date: "[[2024-03-04]]"': "2024-03-04T00:00-05:00",
        "date: March 4, 2024": "2024-03-04T00:00-05:00",
        "date created: Monday, March 4th 2024, 9:15 pm": "2024-03-04T21:15-05:00",
        "created: 1709586900000": "2024-03-04T21:15Z",
        "modified: 2024-07-04": "2024-07-04T00:00-04:00",
    }
    write(folder, {f"{n}.md": note(line) for n, line in enumerate(dates)})
    write(folder, {"2024_03_04.md": note("modified: 2025-01-01"), "x.md": note("date: 4/3/24")})

    [warning] = store.call("store.import", {"path": str(folder)})["warnings"]

    times = {name: memory.timestamp for name, memory in by_file(store).items()}
    assert [times[str(n)] for n in range(len(dates))] == [
        *map(datetime.fromisoformat, dates.values())
    ]
    assert times["2024_03_04"] == times["0"]
    assert "x.md: the date is unclear" in warning
