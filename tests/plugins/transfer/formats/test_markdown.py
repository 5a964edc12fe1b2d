import json
import shutil

import pytest

from tests.helpers.hits import contents
from tests.helpers.importing import SECRET, links
from tests.helpers.repositories import write
from tests.helpers.stores import exported, imported

COFFEE = f"""\
---
permalink: drinks/coffee
---
---
title: Coffee
type: guide
tags: drinks, "hot"
rating: 5
---
Brew it fresh. See [[Tea|the other]] and `[[no link]]` at {SECRET}

- [method] Pour over is clearer #brewing (in our tests)
- [x] Buy beans
- [a link](https://example.com)
- pairs_with [[Cake]]

```
- [code] not a fact
```
"""


def test_basic_memory_and_obsidian(store, folder, take_in, tmp_path):
    write(folder, {"Coffee.md": COFFEE, "sub/Tea.md": "Steep it.\n- unlike [[drinks/coffee]]"})
    write(folder, {"Broken.md": "---\na: [\n---\nKept", "Empty.md": "", ".trash/Old.md": "Old"})

    assert take_in(folder, 7) == ["It is empty", "The link's target Cake does not exist"]

    memories = {(m.event_type, m.summary): m for m in store.list().items}
    coffee, fact = memories["guide", "Coffee"], memories["method", "Coffee"]
    assert coffee.metadata == {"permalink": "drinks/coffee", "rating": 5}
    assert all(text in coffee.content for text in ("[x] Buy beans", "[a link]", "[code] not"))
    assert (fact.content, fact.tags) == (
        "Pour over is clearer #brewing (in our tests)",
        ["brewing"],
    )
    assert (links(store, id=fact.id), links(store, id=coffee.id)) == (
        [("part_of", 1, "Coffee")],
        [("related", 1, "Tea")],
    )
    assert memories["note", "Broken"].content == "---\na: [\n---\nKept"

    moved = shutil.copytree(folder, tmp_path / "moved", copy_function=shutil.copyfile)
    assert imported(store, moved)[0] == 0


def test_a_fact_may_be_wrapped_and_needs_a_word_for_its_category(store, folder, take_in):
    others = "  - a detail\n- [?] Ask\n- [00:01:02] Hello\n- [2025-03-04] Shipped\n- [1] A book"
    write(folder, {"Beans.md": f"- [tip] Grind late,\n  or it goes stale #fresh\n{others}"})

    take_in(folder, 3)

    memories = {memory.event_type: memory for memory in store.list().items}
    assert memories["note"].content == others.strip()
    assert memories["tip"].content == "Grind late, or it goes stale #fresh"
    assert memories["tip"].tags == ["fresh"]


def test_the_ways_to_write_a_relation(store, folder, take_in):
    lines = [
        '- "goes with" [[memory://main/drinks/green]]',
        "- unlike [[drinks/green]]",
        "- read all about it in [[Thé]]",
        "And again [[Thé]]",
    ]
    tea = "---\npermalink: main/drinks/green\n---\nSteep it"
    write(folder, {"Cake.md": "\n".join(lines), "The\u0301.md": tea})

    assert take_in(folder, 5) == []

    kinds = [record["data"]["type"] for record in exported(store) if record["type"] == "link"]
    assert sorted(kinds) == ["goes with", "related", "unlike"]


@pytest.mark.parametrize("private", ["yes", '"true"'])
def test_front_matter_as_people_type_it(store, folder, take_in, private):
    fields = f"title: Pay\nsummary: What we earn\ncreated: 04/03/2024\nprivate: {private}"
    write(folder, {"Pay.md": f"---\n{fields}\n---\nEnough"})

    take_in(folder, 1)

    [pay] = store.list().items
    assert (pay.private, pay.summary) == (True, "Pay")
    assert pay.metadata == {"summary": "What we earn", "created": "04/03/2024"}


def test_agents_own_memory(store, folder, take_in, tmp_path):
    (shop := tmp_path / "my_shop").mkdir()
    slug = "".join(letter if letter.isalnum() else "-" for letter in str(shop))
    files = {
        f"projects/{slug}/memory/MEMORY.md": "# Memory\n## Tools\nUse uv\n## Style\nUse tabs",
        f"projects/{slug}/1.jsonl": json.dumps({"cwd": str(shop)}),
        "other/2025-03-04.md": "Shipped the cart",
    }
    write(folder, files)

    take_in(folder, 3)

    [daily] = store.list().items
    assert (daily.content, str(daily.timestamp.date())) == ("Shipped the cart", "2025-03-04")
    assert sorted(contents(store.list(project="my_shop").items)) == [
        "# Memory\n## Tools\nUse uv",
        "## Style\nUse tabs",
    ]


def test_a_changed_file_leaves_its_memory_private(store, folder):
    write(folder, {"Diary.md": "First"})
    imported(store, folder)
    store.update(store.list().items[0].id, private=True)

    write(folder, {"Diary.md": "Second"})
    imported(store, folder)

    assert [(memory.content, memory.private) for memory in store.list().items] == [("Second", True)]


def test_files_that_start_alike_part_ways_when_they_change(store, folder):
    write(folder, {"x/status.md": "To do", "y/status.md": "To do"})
    assert imported(store, folder) == (1, 1, [])

    write(folder, {"x/status.md": "Shipped", "y/status.md": "Blocked"})
    assert [imported(store, folder) for _ in range(2)] == [(2, 0, []), (0, 2, [])]

    assert sorted(contents(store.list().items)) == ["Blocked", "Shipped"]


def test_brackets_that_are_no_category_keep_their_text(store, folder, take_in):
    others = ["9:15 PM", "9am", "Mar 4", "JIRA-12", "v2", "^a", "b", "@kim", "it was not so"]
    categories = ["design decision", "follow-up", "i18n", "Risk", "निर्णय", "决定"]
    lines = [f"- [{name}] deploy finished" for name in others + categories]
    write(folder, {"Log.md": "\n".join(lines)})

    take_in(folder, 1 + 2 * len(categories))

    memories = {memory.event_type: memory.content for memory in store.list().items}
    assert memories.pop("note") == "\n".join(lines[: len(others)])
    assert memories == dict.fromkeys(categories, "deploy finished")
    assert [hit.event_type for hit in store.search("risk").items] == ["Risk"]


def test_each_markdown_file_of_a_folder_is_imported_or_named(store, folder, tmp_path):
    taken = ["A.MD", "b.markdown", "c.mdx", "d.mdc"]
    hidden = [".draft.md", ".trash/deep/e.md", "node_modules/f.md", ".obsidian/app.css", "._A.MD"]
    write(folder, {name: name for name in taken + hidden})
    write(tmp_path, {"outside/g.md": "g"})
    (folder / "linked").symlink_to(tmp_path / "outside")
    (folder / "loop").symlink_to(folder)
    (folder / "gone.md").symlink_to(tmp_path / "nothing")

    result = store.call("store.import", {"path": str(folder)})

    assert sorted(contents(store.list().items)) == taken
    assert [skipped["place"] for skipped in result["skipped"]] == [str(folder / "gone.md")]
    assert result["warnings"][0].endswith("name it: .draft.md, .trash, linked, node_modules")
    assert [imported(store, folder / name)[0] for name in (".draft.md", ".trash", "linked")] == [
        1
    ] * 3
