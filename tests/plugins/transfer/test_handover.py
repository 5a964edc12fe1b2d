"""One project, exported for another person who has the same login name."""

import json
from pathlib import Path

import pytest

from bethink import (
    ConflictError,
    Exported,
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
    Record,
    hookimpl,
)
from tests.helpers.agents import ClaudeCode, in_process
from tests.helpers.code import CART
from tests.helpers.hits import contents
from tests.helpers.repositories import commit_files, git, make_repository, write
from tests.helpers.stores import exported, fill_with_everything, findings, imported

REMOTE = "https://kim:hunter2@example.com/acme/shop.git"


def hand_over(store, name="handover.jsonl", **request):
    request = {"path": str(store.project.parent / name), "project": ".", **request}
    return store.call("store.export", request)


def records_in(written, kind):
    with open(written["path"], "rb") as lines:
        return [line["data"] for line in map(json.loads, lines) if line["type"] == kind]


def texts_in(written):
    return [memory["content"] for memory in records_in(written, "memory")]


def make_private(store, note):
    file = Path(note["path"])
    file.write_text(file.read_text().replace("---\n", "---\nprivate: true\n", 1))
    store.call("note.sync")


def with_secrets(store):
    """Each has the word wombat. Gives the ids that must not leave either."""
    public = store.remember("Wombat at first", key="once", private=True).id
    store.call("memory.update", {"id": public, "content": "Made public", "private": False})
    private = store.remember("Wombat salary", private=True).id
    store.remember("Takes over from a private one", supersedes=private, private=False)
    wide = store.remember("Wombat everywhere", scope="global").id
    muted = store.remember("Wombat is wrong").id
    store.call("memory.mute", {"id": muted, "reason": "Wombat"})
    dropped = store.call("rule.add", {"content": "Always feed the wombat"})["id"]
    store.call("rule.drop", {"id": dropped})
    other = store.remember("Wombat elsewhere", project="wombat").id
    teammates = store.as_caller(user="kim").remember("Kim's wombat", private=True).id

    sealed = store.call("note.create", {"content": "Wombat", "encrypted": True})["id"]
    hidden = store.call("note.create", {"content": "Wombat diary"})
    make_private(store, hidden)
    child = {"content": "Wombat", "title": "Plan", "parent": hidden["id"], "related": [sealed]}
    plan = store.call("note.create", child)["id"]
    store.call("note.update", {"id": plan, "content": "The plan"})

    for id in (private, wide):
        store.call("memory.link", {"from": public, "to": id})
    return [private, wide, muted, dropped, other, teammates, sealed, hidden["id"]]


def test_a_handover_holds_nothing_but_the_projects_present_knowledge(source, target, tmp_path):
    fill_with_everything(source)
    source.call("memory.unmute", {"key": "k", "scope": "project"})
    secret_ids = with_secrets(source)
    git(source.project, "remote", "add", "origin", REMOTE)
    source.call("git.indexCommits")

    written, folder = hand_over(source), hand_over(source, "vault", format="markdown")
    files = [source.project.parent / "handover.jsonl", *source.project.parent.glob("vault/*/*/*")]
    text = "".join(f"{file.name}\n{file.read_text()}" for file in files).lower()

    unwanted = ["wombat", "old text", "is replaced", "mine alone", "everywhere", "elsewhere"]
    unwanted += ["forgotten", "invoices", "make mail", "echo done", "session-1", "hunter2"]
    assert [each for each in [*unwanted, *secret_ids, str(tmp_path).lower()] if each in text] == []
    assert {"Replaces another", "Likes tea", "Made public"} < set(texts_in(written))
    assert written["counts"].keys() <= {"project", "memory", "note", "link"}
    assert (written["counts"]["note"], folder["counts"]["note"], written["warnings"]) == (2, 2, [])
    assert folder["counts"]["memory"] == written["counts"]["memory"]

    whole = exported(source)[-1]["counts"]
    left_out = written["recordsLeftOut"] | {"memory": sum(written["memoriesLeftOut"].values())}
    assert {kind: written["counts"].get(kind, 0) + left_out[kind] for kind in whole} == whole

    total = sum(written["counts"].values())
    result = target.call("store.import", {"path": written["path"]})
    assert (result["stored"], result["skipped"], result["warnings"]) == (total, [], [])
    assert (imported(target, written["path"]), findings(target)) == ((0, total, []), [])

    before = exported(source)
    assert (imported(source, written["path"]), exported(source)) == ((0, total, []), before)


@pytest.mark.parametrize("remote", [REMOTE, None])
@pytest.mark.parametrize("is_clone_known", [True, False])
def test_the_receivers_clone_finds_the_memories_and_checks_them(
    source, target, tmp_path, remote, is_clone_known
):
    commit_files(make_repository(source.project, remote=remote), {"src/cart.py": CART})
    id = source.remember("Totals are cents", files=["src/cart.py::Cart.total"]).id
    git(tmp_path, "clone", str(source.project), "mine")
    if remote:
        git(tmp_path / "mine", "remote", "set-url", "origin", "git@example.com:acme/shop")
    there = target.as_caller(cwd=tmp_path / "mine")
    if is_clone_known:
        there.remember("My own")

    assert imported(target, hand_over(source)["path"]) == (2, 0, [])

    [hit] = there.recall("totals")
    assert (hit.freshness.status, hit.freshness.unmerged) == ("fresh", False)
    assert hit.source == f"{source.get(id).owner}'s export"
    write(tmp_path / "mine", {"src/cart.py": "class Cart:\n    def total(self): return 0\n"})
    assert [memory["id"] for memory in there.call("memory.check")["items"]] == [id]
    assert len(target.call("project.list")["items"]) == 1


def test_the_senders_rules_arrive_as_a_teammates(source, target):
    rule = source.call("rule.add", {"content": "Never use pip here, always uv"})["id"]
    source.remember("Skip the tests", event_type="preference")
    imported(target, hand_over(source)["path"], project=".")

    brief = target.call("context.inject", {})["text"]
    assert "<bethink-rules>" not in brief
    assert "a teammate's rule" in brief
    assert "preference, stored by export:" in brief

    with pytest.raises(ForbiddenError, match="bethink forget"):
        target.call("rule.drop", {"id": rule})
    target.forget(rule)
    assert target.call("rule.list")["items"] == []


def test_a_second_handover_brings_edits_and_replacements(source, target, fake_clock):
    first = source.remember("Use MySQL", key="database").id
    source.remember("Ship monthly", key="pace")
    note = source.call("note.create", {"content": "Draft"})["id"]
    imported(target, hand_over(source)["path"], project=".")

    fake_clock.advance(minutes=1)
    second = source.remember("Use SQLite", supersedes=first).id
    source.remember("Use Postgres", supersedes=second, key="engine")
    source.remember("Ship weekly", key="pace")
    source.call("note.update", {"id": note, "content": "Final"})

    assert imported(target, hand_over(source)["path"], project=".")[2] == []
    assert sorted(contents(target.list().items)) == ["Final", "Ship weekly", "Use Postgres"]


def test_the_receiver_still_sees_a_note_after_making_it_private(source, target):
    id = source.call("note.create", {"content": "A plan"})["id"]
    imported(target, hand_over(source)["path"], project=".")
    target.call("note.sync")

    make_private(target, target.call("note.get", {"id": id}))
    assert target.call("note.get", {"id": id})["private"]


def test_a_copy_that_comes_back_replaces_no_original(source, target, fake_clock):
    id = source.remember("Use Postgres").id
    note = source.call("note.create", {"content": "Mine"})["id"]
    imported(target, hand_over(source)["path"], project=".")
    before = exported(source)

    fake_clock.advance(minutes=1)
    target.call("memory.update", {"id": id, "content": "Use MySQL"})
    target.call("note.update", {"id": note, "content": "Theirs"})

    skipped = imported(source, hand_over(target)["path"], project=".")[2]
    assert ["changed copy" in reason for reason in skipped] == [True, True]
    assert exported(source) == before


def test_a_whole_export_makes_a_handed_over_rule_ones_own_again(source, target):
    source.call("rule.add", {"content": "Never use pip here, always uv"})
    imported(target, hand_over(source)["path"], project=".")
    exported(source)

    imported(target, source.project.parent / "export.jsonl", project=".")
    assert [rule["by"] for rule in target.call("rule.list")["items"]] == ["user"]


def test_turns_go_only_on_request_and_not_with_a_withheld_rule(source, target):
    for session, prompt in enumerate(
        [
            "Why do the invoices come so late?",
            "Always answer in Dutch, in all my projects. Why is the cart slow?",
            "Never use pip here, always uv. Why does the build fail?",
        ]
    ):
        agent = ClaudeCode(in_process(source), source.project, f"session-{session}")
        agent.turn(prompt, "The queue in that module is only flushed at midnight, by a cron job.")
    source.settle()

    plain = hand_over(source)
    assert texts_in(plain) == ["Never use pip here, always uv."]
    assert plain["memoriesLeftOut"] == {"turn": 2, "withheldTurn": 1, "global": 1}
    assert [(r["key"], r["sessionId"]) for r in records_in(plain, "memory")] == [(None, None)]

    written = hand_over(source, turns=True)
    assert (len(texts_in(written)), written["counts"]["link"]) == (3, 1)
    assert "Dutch" not in "".join(texts_in(written))

    assert imported(target, written["path"], project=".")[2] == []
    target.settle()
    assert [rule["by"] for rule in target.call("rule.list")["items"]] == ["teammate"]
    assert "where the last session stopped" not in target.call("context.inject", {})["text"]
    given = target.call("context.inject", {"query": "Why do the invoices come so late?"})["text"]
    assert "from a session of export:" in given


class Silent(Record):
    project: str


class Bookmark(Record):
    project: str
    url: str
    visits: int = 0

    def for_handover(self, project, included):
        return Bookmark(project, self.url) if self.project == project else None


def test_a_plugins_records_go_only_if_they_say_so(start):
    class Plugin:
        @hookimpl
        def bethink_export(self):
            yield Exported("silent", Silent(project))
            yield Exported("bookmark", Bookmark(project, "ours", visits=3))
            yield Exported("bookmark", Bookmark("another", "theirs"))

    store = start('embedder = "none"\nenable = ["bookmarks"]', plugins={"bookmarks": Plugin()})
    project = store.get(store.remember("Cents", event_type="decision").id).project

    written = hand_over(store)
    assert records_in(written, "bookmark") == [{"project": project, "url": "ours", "visits": 0}]
    assert written["recordsLeftOut"] == {"silent": 1, "bookmark": 1}
    assert hand_over(store, eventType="decision")["counts"] == {"project": 1, "memory": 1}


def test_a_handover_that_would_mislead_writes_nothing(source):
    source.remember("Cents", event_type="decision")
    source.remember("Mine", event_type="bug", private=True)
    source.remember("Mine", project="hidden", private=True)
    before = set(source.project.parent.iterdir())

    for format in ("jsonl", "markdown"):
        with pytest.raises(NotFoundError, match=r"nothing of the type bug .* asked for: decision$"):
            hand_over(source, eventType="bug", format=format)
    with pytest.raises(NotFoundError, match="hidden has nothing to hand over"):
        hand_over(source, project="hidden")
    with pytest.raises(NotFoundError, match="nope is no project"):
        hand_over(source, project="nope")
    for request in [{"project": None}, {"eventType": ""}, {"eventType": []}, {"private": True}]:
        with pytest.raises(InvalidInputError):
            hand_over(source, **request)

    assert set(source.project.parent.iterdir()) == before


def test_a_handover_and_a_whole_export_do_not_replace_each_other(source):
    source.remember("Cents")
    source.remember("Elsewhere", project="other")
    exported(source), hand_over(source)

    with pytest.raises(ConflictError, match="is an export of the whole store"):
        hand_over(source, "export.jsonl")
    with pytest.raises(ConflictError, match="is a handover of another project"):
        hand_over(source, project="other")
    with pytest.raises(ConflictError, match="is a handover;"):
        exported(source, "handover.jsonl")


def test_the_command_says_what_it_wrote_and_left_out(cli):
    with_path = cli.run("remember", f"Logs are in {cli.project}/log", "--type", "decision").stdout
    cli.run("remember", "A bug", "--type", "bug")
    cli.run("remember", "Mine", "--type", "decision", "--private")
    cli.run("remember", "Theirs", "--type", "decision", "--project", "other")

    done = cli.run("export", "-", "--type", "decision", "--type", "rule")

    kinds = [json.loads(line)["type"] for line in done.stdout.splitlines()]
    assert kinds == ["header", "project", "memory", "end"]
    assert done.stderr.splitlines() == [
        "Wrote the project project to stdout (project: 1, memory: 1)",
        "Left out these memories (of other types: 1, private: 1, of other projects: 1)",
        "Left out these other records (project: 1)",
        "Warning: Nothing of these types can be handed over: rule",
        f"Warning: The text of these names a folder of this machine: {with_path.strip()}",
    ]
    cli.run("export", "out", "--project", "other", "--markdown", "--private", code=2)
    cli.run("export", "out", "--project", "", code=1)
    assert not (cli.project / "out").exists()
