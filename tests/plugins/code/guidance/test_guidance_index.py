"""Guidance in the store: how it starts, follows the files, and is searched."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bethink import ConflictError, Projects, Storage
from bethink_plugins.code.guidance.service import Guidance
from bethink_plugins.code.guidance.source import GuidanceSource
from tests.helpers.forms import each_form
from tests.helpers.repositories import commit_files, git, make_repository, write

RELEASES = "Run `make release`, which pushes a signed tag."
CLAUDE = f"# Caf\u00e9\n\n## Releases\n\n{RELEASES}\n\n## Style\n\nPrices are in cents.\n"


def sections(client):
    found = client.list(limit=1000, filters={"eventType": "doc"}).items
    return {memory.source: memory.content for memory in found}


def indexed(store, files):
    commit_files(make_repository(store.project), files)
    return store.call("guidance.index")


@each_form
def test_nothing_is_read_until_it_is_asked_for_even_without_git(store, save):
    write(store.project, {"CLAUDE.md": save(CLAUDE)})
    store.remember("A first memory")
    assert sections(store) == {}

    assert store.call("guidance.index") == {"files": 1, "sections": 2, "warnings": []}
    hit = store.recall("make release")[0]
    assert (hit.source, hit.summary, hit.content) == (
        "CLAUDE.md:5",
        "Caf\u00e9 > Releases",
        RELEASES,
    )


def test_the_command_reports_it_and_the_answer_comes_before_old_commits(cli):
    folder = make_repository(cli.project)
    commit_files(folder, {"tag.sh": "git tag"}, "Tag release 0.1 and fix the release tag script")
    commit_files(folder, {"CLAUDE.md": CLAUDE})

    assert "2 sections of guidance in 1 file\n" in cli.run("index").stdout
    assert cli.json("index")["guidance"] == {"files": 1, "sections": 2}

    first, text, second, *_ = cli.run("recall", "how do we tag a release").stdout.splitlines()
    assert first.endswith("CLAUDE.md:5  Caf\u00e9 > Releases")
    assert (text.strip(), "imported from commit" in second) == (RELEASES, True)


def test_edits_new_files_deletions_and_checkouts_follow(store):
    indexed(store, {"CLAUDE.md": CLAUDE, "README.md": "A shop.", "api/main.py": ""})
    before, id = sections(store), store.recall("prices cents")[0].id

    git(store.project, "switch", "-c", "other")
    changes = {"README.md": None, "api/README.md": "The API.", "docs/adr/1.rst": "Use a queue."}
    commit_files(store.project, changes | {"CLAUDE.md": "\n" + CLAUDE.replace("make", "just")})
    assert sections(store) == {
        "CLAUDE.md:6": RELEASES.replace("make", "just"),
        "CLAUDE.md:10": "Prices are in cents.",
        "api/README.md:1": "The API.",
        "docs/adr/1.rst:1": "Use a queue.",
    }
    assert store.recall("prices cents")[0].id == id

    git(store.project, "switch", "main")
    assert sections(store) == before


def test_a_worktree_has_its_own_with_no_command_and_embeds_only_what_differs(store, tmp_path):
    indexed(store, {"CLAUDE.md": CLAUDE})
    store.settle()
    git(store.project, "worktree", "add", tmp_path / "other")
    write(tmp_path / "other", {"CLAUDE.md": CLAUDE.replace("cents", "euros")})
    other = store.as_caller(cwd=tmp_path / "other")

    assert sections(other) == {"CLAUDE.md:5": RELEASES, "CLAUDE.md:9": "Prices are in euros."}
    assert sections(store)["CLAUDE.md:9"] == "Prices are in cents."
    assert store.host.use(Storage).query("SELECT count(*) FROM index_jobs") == [(1,)]

    hit = other.search("publish a new version", explain=True).items[0]
    assert (hit.content, hit.similarity > 0.2) == (RELEASES, True)


def test_what_is_ignored_excluded_or_private_is_not_read(start, tmp_path):
    store = start(
        '[plugins.guidance]\nignore = ["docs/old/"]\n[plugins.capture]\nexclude_paths = ["hr.md"]'
    )
    write(tmp_path, {"mine": "NOTES.md\n"})
    git(make_repository(store.project), "config", "core.excludesFile", tmp_path / "mine")
    names = ["README.md", "NOTES.md", "docs/old/a.md", "docs/hr.md", "docs/tmp/a.md", "docs/b.md"]
    write(store.project, dict.fromkeys(names, "Some text") | {".gitignore": "tmp/\n"})
    write(make_repository(store.project / "library"), {"README.md": "Another repository"})
    store.call("guidance.index")
    assert sections(store).keys() == {"README.md:1", "docs/b.md:1"}

    write(store.project, {"docs/b.md": "---\nprivate: true\n---\nText", ".gitignore": "*.md"})
    assert sections(store) == {}


def test_no_link_leads_out_and_one_inside_stands_for_its_file(store, tmp_path):
    write(tmp_path, {"outside/diary.md": "My diary"})
    write(store.project, {"ai/rules.md": "Use tabs.", "README.rst": ".. include:: ../diary.md"})
    for name in ("CLAUDE.md", "AGENTS.md"):
        (store.project / name).symlink_to("ai/rules.md")
    (store.project / "docs").symlink_to(tmp_path / "outside")
    (store.project / "CONTRIBUTING.md").symlink_to(tmp_path / "outside/diary.md")

    [warning] = store.call("guidance.index")["warnings"]

    assert warning.startswith("Cannot read CONTRIBUTING.md: it is reached through a symbolic link")
    assert sections(store) == {"ai/rules.md:1": "Use tabs."}


def test_secrets_are_redacted_and_later_lines_keep_their_numbers(store):
    key = (
        "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n\n# bKcwggSjAgEAAoIBAQC7\n"
    )
    indexed(store, {"README.md": f"# Keys\n\n{key}-----END PRIVATE KEY-----\n\n# Next\n\nText"})

    found = sections(store)
    assert found["README.md:11"] == "Text"
    assert "MIIE" not in str(found) + str(store.recall("keys"))


def test_an_unreadable_file_is_named_and_stops_no_other(cli):
    write(cli.project, {"README.md": "Caf\u00e9".encode("cp1252"), "docs/a.md": "Fine"})
    os.mkfifo(cli.project / "docs/pipe.md")

    result = cli.run("index")

    assert "1 section of guidance in 1 file" in result.stdout
    for output in (result.stderr, "".join(cli.run("status"))):
        assert "Cannot read README.md: it is not Unicode text" in output
        assert "Cannot read docs/pipe.md: it is no regular file" in output


@pytest.mark.parametrize("limit", ["max_files = 2", "max_bytes = 25"])
def test_at_the_limit_the_most_important_are_kept_and_it_says_so(start, limit):
    store = start(f"[plugins.guidance]\n{limit}")
    names = ["docs/a.md", "docs/b.md", "docs/adr/1.md", "docs/c.md", "AGENTS.md"]

    [warning] = indexed(store, dict.fromkeys(names, "Some text."))["warnings"]

    assert sections(store).keys() == {"AGENTS.md:1", "docs/adr/1.md:1"}
    assert warning.startswith("Cannot read docs/a.md and 2 more: the limit of ")


def test_sections_leave_room_for_memories_in_a_search_and_are_listed_only_on_request(store):
    indexed(store, {f"docs/{n}.md": f"# Cart total {n}\n\nThe cart total." for n in range(12)})
    id = store.remember("Someone once said that a total was wrong in an old cart of ours").id

    hits = store.search("cart total", limit=4).items

    assert [hit.event_type for hit in hits].count("doc") == 3
    assert id in [hit.id for hit in hits]
    assert [memory.id for memory in store.list().items] == [id]


def test_a_commit_that_is_asked_for_stays_ahead_of_a_looser_section(store):
    message = "Fix the rounding of coupon discounts in the cart total"
    text = "# Cart\n\nThe cart shows a total. Coupon discounts come before rounding. See the fixes."
    indexed(store, {"README.md": text})
    commit_files(store.project, {"cart.py": "total = 1"}, message)
    store.call("git.indexCommits")

    assert store.recall(message)[0].content == message
    assert store.recall("how do coupon discounts work")[0].source == "README.md:3"


def test_a_section_is_changed_only_in_its_file(store):
    indexed(store, {"CLAUDE.md": CLAUDE})

    with pytest.raises(ConflictError, match=r"only repeats CLAUDE\.md:5"):
        store.call("memory.forget", {"id": store.recall("make release")[0].id})


def test_it_is_still_followed_after_a_merge_and_a_split(store, tmp_path):
    indexed(store, {"CLAUDE.md": CLAUDE})
    write(make_repository(tmp_path / "other"), {"README.md": "The other."})
    other = store.as_caller(cwd=tmp_path / "other")
    other.remember("A first memory")

    store.call("project.merge", {"into": str(tmp_path / "other")})
    assert (len(sections(store)), sections(other)) == (2, {"README.md:1": "The other."})

    store.call("project.split", {"workspace": str(store.project)})
    write(store.project, {"README.md": "The first."})
    assert len(sections(store)) == 3


def test_a_hook_leaves_a_long_read_to_the_request_that_is_at_it(store, monkeypatch):
    monkeypatch.setattr("bethink_support.tree_mirror.mirror._STEP_SECONDS", -1)
    parse, parsed = GuidanceSource.parse, []

    def parse_during_a_hook(source, root, path, text):
        parsed.append(path)
        if len(parsed) == 1:
            project = store.host.use(Projects).find(store.host.caller(root))
            with ThreadPoolExecutor() as pool:
                refresh = store.host.use(Guidance).refresh
                pool.submit(refresh, root, project, time.monotonic() + 60).result()

        return parse(source, root, path, text)

    monkeypatch.setattr(GuidanceSource, "parse", parse_during_a_hook)

    assert indexed(store, {"CLAUDE.md": CLAUDE})["sections"] == 2
    assert parsed == ["CLAUDE.md"]
