import json

import pytest

from bethink import ConflictError, InvalidInputError, NotFoundError
from tests.helpers.hits import ids


def test_a_note_and_what_is_told_from_it(notes, store):
    created = notes.create(
        content="Ship the cart. Then rest.\r\nSoon", tags=["a", "a"], sessionId="s"
    )

    assert created == notes.get(created["id"])
    assert (
        created.items()
        >= {
            "title": "Ship the cart",
            "content": "Ship the cart. Then rest.\nSoon",
            "tags": ["a"],
            "sessionId": "s",
            "project": store.call("project.get")["id"],
            "wordCount": 6,
            "characterCount": 30,
            "version": 1,
            "format": "markdown",
        }.items()
    )


@pytest.mark.parametrize(
    ("content", "title"),
    [
        ("\n\n# The plan\nText", "The plan"),
        ("Use cart.py, v1.2 or later", "Use cart.py, v1.2 or later"),
        ("Why so slow? Nobody knows", "Why so slow?"),
        ("word " * 30, "word word word word word word word word word wo..."),
        ("```python\nimport os\n```", "import os"),
        ("***", "Untitled"),
    ],
)
def test_a_missing_title(notes, content, title):
    assert notes.create(content=content)["title"] == title


@pytest.mark.parametrize(
    ("content", "category"),
    [
        ("Rounding\n```python\ndef f(): pass\n```", "code"),
        ("Meeting with sales\nAttendees: all\n- [ ] Send the minutes", "meeting"),
        ("What if carts were shared?", "idea"),
        ("How to deploy\nRun make.", "documentation"),
        ("Friday\n- [ ] Call the bank", "task"),
        ("The ideal class size is important", "general"),
    ],
)
def test_the_category_is_inferred_unless_given(notes, content, category):
    assert notes.create(content=content)["category"] == category
    assert notes.create(content=content, category="idea")["category"] == "idea"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"content": " "}, "content must not be blank"),
        ({"content": "a\0b"}, "NUL"),
        ({"content": "{", "format": "json"}, "content is not JSON"),
        ({"content": "x", "format": "pdf"}, "format"),
        ({"content": "x" * (8 * 2**20 + 1)}, "8 MiB"),
    ],
)
def test_bad_input_stores_nothing(notes, fields, message):
    with pytest.raises(InvalidInputError, match=message):
        notes.create(**fields)

    assert notes.titles() == []


def test_versions_diff_and_restore(notes, store):
    id = notes.create(content="One\n")["id"]
    notes.update(id, content="One\n" + "a b c d e f g\n" * 2 + "h i j k l m\n", author="agent")
    notes.update(id, title="Only the title", pinned=True)
    notes.update(id, content="Two\n")

    assert notes.diff(id, fromVersion=1)["diff"].endswith("@@ -1 +1 @@\n-One\n+Two")
    assert notes.restore(id, version=1)["content"] == "One\n"

    first = notes.versions(id, limit=3)
    versions = first["items"] + notes.versions(id, cursor=first["next"])["items"]
    assert [(v["version"], v["summary"], v["changeSize"]) for v in versions] == [
        (4, "Restored version 1", 6),
        (3, "Added 1 word; removed 3 lines, 21 words", 40),
        (2, "Added 3 lines, 20 words", 40),
        (1, "Created", 4),
    ]
    assert [v["author"] for v in versions[-2:]] == ["agent", store.host.caller().user]

    with pytest.raises(NotFoundError, match="last version is 4"):
        notes.restore(id, version=5)
    with pytest.raises(ConflictError, match="now at version 4"):
        notes.update(id, content="Three", baseVersion=3)


def test_listing_pinning_and_archiving(notes, fake_clock):
    made = {}
    for title, tags in [("Old", ["x"]), ("Middle", ["x", "y"]), ("New idea", [])]:
        fake_clock.advance(days=2)
        made[title] = notes.create(content=title, tags=tags)["id"]

    assert notes.titles() == ["New idea", "Middle", "Old"]
    assert notes.titles(tags=["x", "y"]) == ["Middle"]
    assert notes.titles(category="idea") == notes.titles(maxAgeDays=1) == ["New idea"]
    assert notes.titles(cursor=notes.list(limit=2)["next"]) == ["Old"]

    notes.pin(made["Old"])
    fake_clock.advance(days=1)
    notes.update(made["New idea"], content="Newer")
    notes.archive(made["Middle"])
    assert (notes.titles(), notes.titles(archived=True)) == (["Old", "New idea"], ["Middle"])
    assert notes.found("middle") == []

    notes.update(made["Middle"], archived=False)
    assert notes.found("middle") == [made["Middle"]]


def test_a_link_in_code_relates_no_notes(notes):
    ids = [notes.create(content=title)["id"] for title in ("Cart", "Tax")]
    code = "``[[Cart]]``\n\n    [[Cart]]\n\n````\n```\n[[Cart]]\n````"

    assert notes.create(content=f"{code}\n| [[Tax\\|rates]] |")["related"] == ids[1:]


def test_parents_related_notes_and_links(notes):
    cart = notes.create(
        content="See [[tax rules#VAT|tax]], [[Nothing]] and `[[Other]]`", title="Cart"
    )["id"]
    other = notes.create(content="Other")["id"]
    tax = notes.create(content="Tax rules", parent=cart, related=[other])["id"]
    by_file = notes.create(content="[[project/2026-01-15-cart]]")

    assert (notes.get(cart)["related"], by_file["related"]) == ([tax], [cart])
    assert (notes.get(tax)["backlinks"], notes.get(other)["backlinks"]) == ([cart], [tax])
    assert notes.titles(parent=cart) == ["Tax rules"]

    with pytest.raises(InvalidInputError, match="under itself"):
        notes.update(cart, parent=tax)
    with pytest.raises(NotFoundError, match=r"\(in related\)"):
        notes.create(content="x", related=["note_1"])

    notes.delete(cart)
    assert notes.get(tax)["parent"] is None


def test_search_marks_its_snippets_and_filters(notes, store, fake_clock):
    filler = "Nothing of note happens in this sentence. " * 20
    old = notes.create(
        content=f"Log\n{filler}The <b>coupons</b> expire on Fridays. {filler}", tags=["x"]
    )["id"]
    fake_clock.advance(days=10)
    new = notes.create(content="A discount voucher lowers the price")["id"]
    notes.create(content="Coupons elsewhere", project="other")
    store.remember("Coupons are a memory, and no note")
    store.settle()

    snippet = {n["id"]: n["snippet"] for n in notes.search(query="the expired coupon")["items"]}[
        old
    ]
    assert "The &lt;b&gt;<mark>coupons</mark>&lt;/b&gt; <mark>expire</mark> on" in snippet
    assert (snippet[0], snippet[-1], len(snippet) < 320) == ("\u2026", "\u2026", True)

    assert notes.found("coupon", tags=["x"]) == [old]
    assert notes.found("cheaper with a promo code", maxAgeDays=3) == [new]
    assert notes.found("volcano") == []
    assert len(notes.found("coupons", project="other")) == 1


def test_a_note_comes_up_among_memories_and_is_changed_only_as_a_note(notes, store):
    id = notes.create(content="Coupons expire on Fridays")["id"]
    assert ids(store.recall("coupons")) == [id]

    for change in (
        store.forget,
        lambda id: store.update(id, content="x"),
        lambda id: store.remember("x", supersedes=id),
    ):
        with pytest.raises(ConflictError, match="only repeats a note"):
            change(id)

    notes.update(id, content="Vouchers never expire", title="Vouchers")
    assert (store.get(id).content, store.get(id).history) == ("Vouchers never expire", [])

    notes.delete(id)
    assert (store.recall("vouchers"), store.stats().total_memories) == ([], 0)


def test_projects_and_users_are_apart(notes, notes_of, store):
    own = notes.create(content="Of the project")["id"]
    everywhere = notes.create(content="Mine everywhere", scope="global")["id"]

    assert notes.titles(project="other") == ["Mine everywhere"]
    assert notes_of(store.as_caller(user="someone")).titles() == ["Of the project"]
    for client, id, more in [
        (store, own, {"project": "other"}),
        (store.as_caller(user="someone"), everywhere, {}),
    ]:
        with pytest.raises(NotFoundError):
            notes_of(client).get(id, **more)


def test_a_merge_of_projects_brings_the_notes(notes, store):
    id = notes.create(content="Coupons", project="other")["id"]
    notes.create(content="Carts")

    store.call("project.merge", {"project": "other", "into": "project"})

    assert (len(notes.titles()), notes.found("coupons")[0]) == (2, id)


def test_a_secret_is_redacted(notes):
    note = notes.create(content="Use postgres://shop:hunter2@db/shop")

    assert "hunter2" not in str(note)
    assert "Redacted" in note["warnings"][0]


def test_an_export_has_every_version_and_no_mirror(notes, store, tmp_path):
    id = notes.update(notes.create(content="One")["id"], content="Two")["id"]
    notes.delete(notes.create(content="Gone")["id"])

    written = store.call("store.export", {"path": str(tmp_path / "out.jsonl")})
    lines = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    [note] = [line["data"] for line in lines if line["type"] == "note"]

    assert written["counts"] == {"project": 1, "note": 1, "noteTombstone": 1}
    assert (note["id"], [v["content"] for v in note["versions"]]) == (id, ["One", "Two"])
