import os
import re
import shutil

import pytest

from bethink import ConfigError, InvalidInputError, NotFoundError
from tests.helpers.repositories import commit_files, git, make_repository, write


def paths(client, **request):
    return sorted(file["path"] for file in client.call("project.files", request)["items"])


def test_what_is_skipped_is_told_by_whole_names(indexed):
    kept = ["environment.py", "env.py", "src/builder/x.py", "vendors/list.txt", "empty"]
    skipped = [
        "env/x.py",
        "a/node_modules/x.js",
        ".hidden/x.py",
        ".env",
        "logo.png",
        "sub/.git/HEAD",
    ]
    more = {"blob": b"a\0b", "py3/pyvenv.cfg": "", "py3/x.py": "", "sub/x.py": ""}

    assert indexed(dict.fromkeys(kept + skipped, "") | more).keys() == set(kept)


def test_it_ignores_what_git_ignores(store, indexed):
    make_repository(store.project)
    names = "a.log keep.log out/x.py src/out/x.py top.py src/top.py src/gen/a.py src/gen/b.py"
    names += " src/b.log docs/a/b/draft.md docs/final.md mine.txt #x cache/keep.log src/cache"
    rules = {
        ".gitignore": "\ufeff*.log\r\n!keep.log\r\nout/\r\n/top.py\r\n"
        "docs/**/draft.md\r\n\\#x\r\ncache/\n!\n\\\n[z-a]\n",
        "src/.gitignore": "!b.log\ngen/*\n!gen/b.py\n",
        ".git/info/exclude": "mine.txt\n",
    }

    files = indexed(dict.fromkeys(names.split(), "") | rules)

    by_git = git(store.project, "ls-files", "--others", "--exclude-standard").split()
    assert sorted(files) == sorted(path for path in by_git if ".gitignore" not in path)
    assert len(files) == 6


def test_a_new_rule_applies_to_files_that_have_not_changed(store, indexed):
    indexed({"a.py": "", "b.py": ""})

    assert list(indexed({".gitignore": "b.py\n"})) == ["a.py"]
    assert store.call("project.health")["healthy"]


def test_configured_patterns(start):
    store = start(
        '[plugins.project-index]\nignore = ["*.csv"]\npriority = ["notes/"]\nskip_folders = []'
    )
    write(store.project, dict.fromkeys(["big.csv", "main.py", "notes/x.txt", "build/x.py"], ""))
    store.call("project.scan")

    files = store.call("project.files")["items"]

    assert [file["path"] for file in files] == ["notes/x.txt", "main.py", "build/x.py"]


@pytest.mark.parametrize("pattern", ["!", "[z-a]"])
@pytest.mark.parametrize(
    ("plugin", "setting"), [("project-index", "ignore"), ("capture", "exclude_paths")]
)
def test_a_broken_pattern_in_the_config_is_named(start, plugin, setting, pattern):
    with pytest.raises(ConfigError, match=f"{plugin}.*'{re.escape(pattern)}'"):
        start(f'[plugins.{plugin}]\n{setting} = ["{pattern}"]')


def test_no_link_leads_out_or_round(store, indexed, tmp_path):
    write(tmp_path, {"outside/secret.py": ""})
    links = {
        "out": "../outside",
        "out.py": "../outside/secret.py",
        "loop": ".",
        "same.py": "a.py",
        "no.py": "x",
    }
    for name, target in links.items():
        (store.project / name).symlink_to(target)
    os.mkfifo(store.project / "pipe.py")

    assert sorted(indexed({"a.py": ""})) == ["a.py", "same.py"]


def test_a_name_that_is_no_utf8(indexed):
    assert list(indexed({os.fsdecode(b"caf\xe9.py"): ""})) == ["caf\\xe9.py"]


def test_a_files_life(store, indexed, fake_clock):
    def life(status="active"):
        [file] = store.call("project.files", {"path": "a.py", "status": status})["items"]
        return file["firstSeen"][8:10], file["lastSeen"][8:10], file["scanCount"]

    for files in ({"b.py": ""}, {"a.py": "x = 1\n"}, {}):
        indexed(files)
        fake_clock.advance(days=1)
    assert life() == ("16", "17", 2)

    assert list(indexed({"a.py": None})) == ["b.py"]
    assert life("orphaned") == ("16", "17", 2)

    indexed({})
    assert life("deleted") == ("16", "17", 2)

    assert indexed({"a.py": "x = 22\n"})["a.py"]["size"] == 7
    assert life() == ("16", "18", 3)


def test_a_scan_counts_its_changes_and_can_go_in_steps(store):
    write(store.project, {"a.py": "import c", "b.py": "", "c.py": ""})

    steps = [store.call("project.scan", {"maxSeconds": 0}) for _ in range(3)]
    assert [(step["added"], step["remaining"]) for step in steps] == [(1, 2), (1, 1), (1, 0)]
    assert store.call("project.summary")["scanCount"] == 1
    assert store.call("project.files", {"path": "a.py"})["items"][0]["imports"] == ["c.py"]

    write(store.project, {"a.py": "x = 1", "b.py": None})
    assert store.call("project.scan") == {
        "added": 0,
        "changed": 1,
        "removed": 1,
        "remaining": 0,
        "warnings": [],
    }


def test_listing(store, indexed):
    files = indexed(
        dict.fromkeys(["README.md", "src/a.py", "src/b.ts", "src2/c.py", "test_a.py"], "")
    )
    inside = store.as_caller(cwd=store.project / "src")
    make_repository(store.project)

    assert next(iter(files)) == "README.md"
    assert paths(store, category="test") == ["test_a.py"]
    assert paths(inside, path="src") == ["src/a.py", "src/b.ts"]
    assert paths(store, language="TypeScript") == ["src/b.ts"]
    assert paths(store, minImportance=70) == ["README.md"]

    first = store.call("project.files", {"limit": 3})
    rest = store.call("project.files", {"cursor": first["next"]})
    assert ([f["path"] for f in first["items"] + rest["items"]], rest["next"]) == (
        list(files),
        None,
    )

    with pytest.raises(InvalidInputError, match="category"):
        paths(store, category="poems")
    with pytest.raises(InvalidInputError, match=r"path: \.\./x is not inside"):
        paths(store, path="../x")


def test_a_project_without_an_index_says_so(store):
    page = store.call("project.files")

    assert (page["items"], "bethink index" in page["warnings"][0]) == ([], True)
    with pytest.raises(NotFoundError, match="bethink index"):
        store.call("project.health")


def test_a_read_is_current_even_with_no_watcher(store, indexed):
    indexed({"a.py": ""})
    write(store.project, {"b.py": ""})

    assert paths(store) == ["a.py", "b.py"]
    assert store.call("project.summary")["scanCount"] == 2


def test_each_worktree_has_its_own_files(store, indexed, tmp_path):
    commit_files(make_repository(store.project), {"a.py": ""})
    git(store.project, "worktree", "add", tmp_path / "other")
    other = store.as_caller(cwd=tmp_path / "other")
    indexed({"mine.py": ""})

    assert "as it was last scanned" in other.call("project.files")["warnings"][0]

    other.call("project.scan")
    assert (paths(other), paths(store)) == (["a.py"], ["a.py", "mine.py"])


def test_a_moved_folder_keeps_its_history(store, indexed, tmp_path):
    make_repository(store.project)
    indexed({"a.py": ""})
    moved = store.as_caller(cwd=shutil.move(store.project, tmp_path / "moved"))

    moved.call("project.scan")

    assert moved.call("project.files")["items"][0]["scanCount"] == 2


def test_a_merge_of_projects_keeps_the_index(store, indexed):
    indexed({"a.py": ""})
    store.remember("Elsewhere", project="other")

    store.call("project.merge", {"into": "other"})

    assert paths(store.as_caller(cwd=None), project="other") == ["a.py"]


def test_health(store, indexed, fake_clock):
    def health():
        found = store.call("project.health")
        return found["healthy"], found["orphaned"], found["missing"], found["untouched"]

    def age(name):
        os.utime(store.project / name, (0, fake_clock.now().timestamp() - 91 * 24 * 3600))

    indexed({f"{n}.py": "" for n in range(11)})
    assert store.call("project.health")["score"] == 100

    age("0.py")
    assert health() == (True, [], [], ["0.py"])

    write(store.project, {"README.md": "", "unimportant.txt": ""})
    assert health() == (False, [], ["README.md"], ["0.py"])

    indexed({})
    write(store.project, {"10.py": None})
    assert health() == (False, ["10.py"], [], ["0.py"])

    indexed({})
    assert health()[:2] == (False, ["10.py"])

    indexed({})
    assert health()[0]

    age("1.py")
    assert (health()[0], store.call("project.health")["score"]) == (False, 95)
