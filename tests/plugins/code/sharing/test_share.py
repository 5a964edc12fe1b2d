"""What goes into a file, and what is refused."""

import os

import pytest
import yaml

from bethink import InvalidInputError, NotFoundError
from tests.helpers.agents import ClaudeCode, in_process
from tests.helpers.code import edit
from tests.helpers.repositories import write
from tests.helpers.sharing import CENTS, FOLDER, TOTAL

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def test_the_file_has_a_readable_name_and_only_what_a_teammate_needs(ada, fake_clock):
    id, path = ada.share(
        f"{CENTS}. See {ada.root}/src/cart.py and {os.path.expanduser('~')}/notes.",
        event_type="decision",
        files=[TOTAL],
        tags=["no"],
        session_id="session-7",
        metadata={"cwd": str(ada.root)},
    )
    _, front_matter, body = ada.read(path).split("---\n")
    fields = yaml.load(front_matter, yaml.BaseLoader)
    [anchor] = fields.pop("anchors")

    assert path == f"{FOLDER}/prices-are-integer-cents-never-floats-{id[-6:]}.md"
    assert body == f"\n{CENTS}. See src/cart.py and ~/notes.\n"
    assert fields == {
        "format": "1",
        "id": id,
        "type": "decision",
        "author": "First Author",
        "date": f"{fake_clock.now().astimezone():%Y-%m-%d}",
        "tags": ["no"],
    }
    assert list(anchor) == ["target", "lines", "fingerprint", "directives", "blob", "twins"]
    assert (ada.root / path).stat().st_mode == (ada.root / "src/cart.py").stat().st_mode


def test_sharing_twice_changes_nothing(ada):
    rule = ada.store.call("rule.add", {"content": "Never use pip here, always uv"})["id"]
    ids = [ada.store.remember(CENTS, files=[TOTAL]).id, rule]
    pages = [ada.store.call("sharing.share", {"ids": ids}) for _ in range(2)]

    assert [[item["status"] for item in page["items"]] for page in pages] == [
        ["created"] * 2,
        ["unchanged"] * 2,
    ]
    assert len(os.listdir(ada.root / FOLDER)) == 2


def test_nothing_else_writes_to_the_repository(ada):
    id = ada.store.remember(CENTS, files=[TOTAL], event_type="decision").id
    for operation in ("sharing.suggest", "memory.check", "system.status", "context.inject"):
        ada.store.call(operation)
    ada.store.call("memory.confirm", {"id": id})

    assert ada.git("status", "--porcelain", "--ignored") == ""


def test_one_refusal_leaves_nothing_written(ada):
    fine, old = ada.store.remember(CENTS).id, ada.store.remember("Old").id
    ada.store.remember("New", supersedes=old)
    refused = {
        "is private": ada.store.remember("My salary", private=True).id,
        "is superseded": old,
        "captured commit": ada.store.remember("Add the cart", event_type="commit").id,
        "only repeats": ada.store.call("note.create", {"content": "My plan"})["id"],
        "conflict marker": ada.store.remember("Git writes\n<<<<<<< HEAD").id,
    }

    for reason, id in refused.items():
        with pytest.raises(InvalidInputError, match=reason):
            ada.store.call("sharing.share", {"ids": [fine, id]})
    with pytest.raises(NotFoundError):
        ada.store.call("sharing.share", {"ids": [fine, "mem_0_0000000000"]})
    with pytest.raises(InvalidInputError, match="in their folder"):
        ada.instance.as_caller(cwd=None).call("sharing.share", {"ids": [fine]})

    assert not (ada.root / ".bethink").exists()


def test_a_turn_is_shared_only_in_the_users_own_wording(ada):
    agent = ClaudeCode(in_process(ada.instance), ada.root)
    agent.prompt("My boss says the cart total is off by a cent. Why?")
    agent.edit("src/cart.py", "item.cents for", "int(item.cents) for")
    agent.answer("It summed floats, and now sums integer cents.")
    [turn] = ada.store.list(filters={"eventType": "turn"}).items

    with pytest.raises(InvalidInputError, match="--as"):
        ada.share_id(turn.id)
    [item] = ada.store.call("sharing.share", {"ids": [turn.id], "text": CENTS})["items"]

    text = ada.read(item["path"])
    assert all(part in text for part in ("type: decision", f"target: {TOTAL}", CENTS))
    assert "boss" not in text


def test_no_secret_gets_out_even_with_redaction_off(start, ada):
    write(ada.root, {".gitignore": "local.cfg\n", "local.cfg": "pin = 1234\n"})
    unredacted = start('disable = ["redaction"]')
    id = unredacted.remember(f"Deploy with {TOKEN}", tags=[TOKEN], files=["local.cfg", TOTAL]).id

    page = unredacted.call("sharing.share", {"ids": [id]})

    [path] = [item["path"] for item in page["items"]]
    assert TOKEN.lower()[4:12] not in (path + ada.read(path)).lower()
    assert "local.cfg" not in ada.read(path)
    assert len(page["warnings"]) == 2


def test_the_user_is_told_if_git_would_ignore_the_file(ada):
    write(ada.root, {".gitignore": ".*\n"})
    page = ada.store.call("sharing.share", {"ids": [ada.store.remember(CENTS).id]})

    assert page["warnings"] == [f"Git ignores files in {FOLDER}, so no commit would take them"]


@pytest.mark.parametrize("link", [".bethink", FOLDER])
def test_nothing_is_written_through_a_link(ada, tmp_path, link):
    (outside := tmp_path / "outside").mkdir()
    (ada.root / link).parent.mkdir(exist_ok=True)
    (ada.root / link).symlink_to(outside)

    with pytest.raises(InvalidInputError, match="symbolic link"):
        ada.share()
    assert os.listdir(outside) == []


def test_an_imported_record_cannot_point_a_share_out_of_the_folder(ada, bob, tmp_path):
    id, path = ada.share()
    ada.store.call("store.export", {"path": str(file := tmp_path / "all.jsonl")})
    file.write_text(file.read_text().replace(path, f"{FOLDER}/../../src/cart.py"))
    bob.store.call("store.import", {"path": str(file)})
    bob.write("other.md", "Deploys are on Mondays")
    bob.commit()

    with pytest.raises(InvalidInputError, match=f"not in {FOLDER}"):
        bob.unshare(id)
    assert bob.git("status", "--porcelain") == ""


def test_suggestions_leave_out_what_is_personal_stale_or_shared(ada):
    remember = ada.store.remember
    wanted = [
        ada.store.call("rule.add", {"content": "Never use pip here, always uv"})["id"],
        remember("We chose SQLite", event_type="decision").id,
        remember("The total is a property", files=[TOTAL]).id,
    ]
    ada.store.call("rule.add", {"content": "Answer in French", "scope": "global"})
    remember("I like tabs", event_type="preference", files=[TOTAL])
    remember("My salary", event_type="decision", private=True)
    remember("Lunch is at noon")
    remember("It rounds to fives", event_type="decision", files=["src/cart.py::round_up"])
    edit(ada.root, "src/cart.py", "/ 5", "/ 10")
    changed, _ = ada.share(event_type="decision")

    def suggested():
        return [each["memory"]["id"] for each in ada.store.call("sharing.suggest")["items"]]

    assert suggested() == wanted
    ada.store.update(changed, content="Prices are in euros")
    assert suggested() == [changed, *wanted]
