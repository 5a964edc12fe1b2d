"""No git setting runs a repository's command, or changes a result."""

import os
import shutil

import pytest

from tests.helpers.code import CART, edit, status
from tests.helpers.repositories import commit_files, git, make_repository, write

TOTAL = "src/cart.py::Cart.total"

COMMAND_SETTINGS = """
    filter.x.clean filter.x.smudge filter.a=b.c.process core.fsmonitor core.pager pager.log
    pager.status diff.external diff.x.command diff.x.textconv merge.x.driver gpg.program
    gpg.ssh.program core.sshCommand core.askPass core.editor core.alternateRefsCommand
    credential.helper hook.x.command lfs.extension.x.clean
""".split()
ATTRIBUTES = "* filter=x diff=x merge=x\n*.md filter=a=b.c\n"

OUTPUT_SETTINGS = """
    color.ui=always color.diff=always color.grep=always color.status=always color.branch=always
    column.ui=always core.abbrev=5 core.quotePath=true core.bigFileThreshold=1
    core.attributesFile={top}/attributes core.worktree={top} diff.noprefix=true
    diff.mnemonicPrefix=true diff.srcPrefix=x/ diff.dstPrefix=y/ diff.renames=copies
    diff.renameLimit=1 diff.orderFile={top}/absent diff.relative=true diff.algorithm=patience
    diff.context=9 diff.interHunkContext=9 diff.suppressBlankEmpty=true diff.submodule=log
    diff.ignoreSubmodules=all diff.default.binary=true grep.lineNumber=true grep.column=true
    grep.fullName=true grep.patternType=perl log.decorate=full log.date=relative log.follow=true
    log.abbrevCommit=true log.showRoot=false log.showSignature=true log.diffMerges=first-parent
    log.mailmap=true mailmap.file={top}/mailmap format.pretty=oneline notes.displayRef=*
    i18n.logOutputEncoding=UTF-16 status.branch=true status.renames=false status.renameLimit=1
    status.showUntrackedFiles=no status.showStash=true submodule.recurse=true
""".split()


@pytest.fixture
def user_config(monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(path := tmp_path / "gitconfig"))
    return path


def configure(file, settings):
    for key, value in settings.items():
        git(file.parent, "config", "--file", file, key, value)


def touch_files(folder):
    """Git then has to read each of them, to tell whether it has changed."""
    for path in folder.rglob("*"):
        if ".git" not in path.parts:
            os.utime(path, (1e9, 1e9))


def work_on_a_branch(store, shop):
    """Leaves something for each of our git commands to find. Gives the memories' ids."""
    ids = [store.remember(f"Fact {t}", files=[t]).id for t in (TOTAL, "src/cart.py::round_up")]
    git(shop, "switch", "-c", "work")
    commit_files(shop, {"tax.py": "def tax():\n    return 19\n"}, "Charge the tax")
    ids.append(store.remember("The tax is fixed", files=["tax.py::tax"]).id)

    git(shop, "switch", "main")
    commit_files(shop, {"tax.py": "def tax():\n    return 19\n"}, "Squash the tax")
    commit_files(shop, {"tax.py": "def levy():\n    pass\n"}, "Replace the tax")
    rest, name, body = CART.partition("def round_up")
    files = {"src/cart.py": None, "caf\u00e9.py": rest, "money.py": name + body}
    commit_files(shop, files, "Split the cart")

    git(shop, "notes", "add", "-m", "A note")
    git(shop, "mv", "README.md", "GUIDE.md")
    write(shop, {"new.py": "x = 1\n"})
    return ids


def observe(store, ids):
    """What each operation that runs git answers."""
    warnings = store.call("git.indexCommits")["warnings"]
    commits = store.call("memory.list", {"filters": {"eventType": "commit"}})["items"]
    store.call("project.scan")

    return {
        "warnings": warnings + store.remember("round_up() rounds").warnings,
        "commits": {c["content"]: (c["author"], c["files"]) for c in commits},
        "changed": store.call("git.state")["changedFiles"],
        "memories": [
            (m.freshness.status, m.freshness.unmerged, list(m.locations.values()))
            for m in map(store.get, ids)
        ],
    }


EXPECTED = {
    "warnings": [],
    "commits": {
        "Add the cart": ("Test", ["README.md", "src/cart.py"]),
        "Squash the tax": ("Test", ["tax.py"]),
        "Replace the tax": ("Test", ["tax.py"]),
        "Split the cart": ("Test", ["caf\u00e9.py", "money.py"]),
    },
    "changed": ["GUIDE.md", "README.md", "new.py"],
    "memories": [
        ("fresh", False, ["caf\u00e9.py:12-15"]),
        ("fresh", False, ["money.py:1-2"]),
        ("missing", False, ["tax.py"]),
    ],
}


def test_no_setting_changes_a_result(store, shop, user_config, tmp_path):
    ids = work_on_a_branch(store, shop)
    write(tmp_path, {"attributes": "* -diff\n", "mailmap": "Other <test@example.com>\n"})
    settings = dict(each.format(top=tmp_path).split("=") for each in OUTPUT_SETTINGS)

    configure(tmp_path / "settings", settings)
    for file in (user_config, shop / ".git/config"):
        with file.open("a") as config:
            config.write((tmp_path / "settings").read_text())

    assert observe(store, ids) == EXPECTED


def test_no_variable_changes_a_result(store, shop, tmp_path, monkeypatch):
    ids = work_on_a_branch(store, shop)
    other = make_repository(tmp_path / "other")
    variables = {
        "GIT_DIR": other / ".git",
        "GIT_WORK_TREE": other,
        "GIT_INDEX_FILE": other / ".git/index",
        "GIT_CONFIG_PARAMETERS": "'color.ui=always'",
        "GIT_DIFF_OPTS": "--unified=9",
        "GIT_LITERAL_PATHSPECS": 1,
        "GIT_TRACE": "/dev/stdout",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))

    assert observe(store, ids) == EXPECTED


@pytest.mark.parametrize("way", ["config", "include", "includeIf", "worktree"])
def test_no_command_of_a_repository_runs(store, shop, tmp_path, way):
    ids = work_on_a_branch(store, shop)
    marker, script = tmp_path / "ran", tmp_path / "hooks/post-index-change"
    write(tmp_path, {"hooks/post-index-change": f"#!/bin/sh\ntouch {marker}\n"})
    script.chmod(0o755)
    write(shop, {".git/info/attributes": ATTRIBUTES})
    touch_files(shop)

    file, pointer = {
        "config": ("config", {}),
        "include": ("more", {"include.path": "more"}),
        "includeIf": ("more", {"includeIf.onbranch:main.path": "more"}),
        "worktree": ("config.worktree", {"extensions.worktreeConfig": "true"}),
    }[way]
    switches = {"core.hooksPath": script.parent, "hook.x.event": "post-index-change"}
    configure(shop / ".git" / file, dict.fromkeys(COMMAND_SETTINGS, script) | switches)
    configure(shop / ".git/config", pointer)

    assert observe(store, ids) == EXPECTED
    assert not marker.exists()

    git(shop, "hash-object", "new.py")
    assert marker.exists()


def test_no_command_of_a_submodule_runs(store, shop, tmp_path):
    commit_files(
        make_repository(tmp_path / "library"), {"a.py": CART, ".gitattributes": ATTRIBUTES}
    )
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library", "lib")
    commit_files(shop, {})
    commit_files(shop / "lib", {"b.py": "x = 1\n"})
    commands = dict.fromkeys(COMMAND_SETTINGS, f"touch {tmp_path}/ran; cat")
    configure(shop / ".git/modules/lib/config", commands)
    touch_files(shop)

    assert store.call("git.state")["changedFiles"] == ["lib"]
    assert store.as_caller(cwd=shop / "lib").call("git.state")["changedFiles"] == []
    assert not (tmp_path / "ran").exists()


def test_a_partial_clone_fetches_nothing(store, shop, tmp_path):
    commit_files(shop, {"src/cart.py": CART + "TAX = 19\n"}, "Charge the tax")
    git(shop, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", shop.as_uri(), clone := tmp_path / "clone")
    git(clone, "config", "remote.origin.uploadpack", f"touch {tmp_path}/ran; git-upload-pack")

    assert store.as_caller(cwd=clone).call("git.indexCommits")["stored"] == 2
    assert not (tmp_path / "ran").exists()

    git(clone, "show", "HEAD")
    assert (tmp_path / "ran").exists()


def test_a_value_cannot_add_a_setting(store, shop, tmp_path):
    write(shop, {".git/info/attributes": ATTRIBUTES})
    touch_files(shop)
    added = f'\n[filter "x"]\nclean = touch {tmp_path}/ran\n#'
    configure(shop / ".git/config", {"core.excludesFile": f'\\"{added}"{added}'})

    assert store.call("git.state")["changedFiles"] == []
    assert not (tmp_path / "ran").exists()


def test_the_users_own_filter_runs_and_sees_no_command_of_the_repository(
    store, shop, user_config, tmp_path
):
    # Like git-lfs, it runs what the config names as an extension.
    clean = 'sh -c "$(git config lfs.extension.x.clean)" </dev/null; tr a-z A-Z'
    configure(user_config, {"filter.big.clean": clean, "filter.big.required": "true"})
    commit_files(shop, {".gitattributes": "*.bin filter=big\n", "a.bin": "one", "b.bin": "two"})

    commands = dict.fromkeys(["filter.big.clean", "lfs.extension.x.clean"], f"touch {tmp_path}/ran")
    configure(shop / ".git/config", commands)
    write(shop, {"b.bin": "six"})
    touch_files(shop)

    assert store.call("git.state")["changedFiles"] == ["b.bin"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("scope", ["--global", "--local"])
def test_line_endings_modes_and_ignored_files_follow_the_config(
    store, shop, user_config, tmp_path, scope
):
    write(tmp_path, {"ignored": "*.log\n"})
    git(shop, "config", scope, "core.autocrlf", "true")
    git(shop, "config", scope, "core.excludesFile", tmp_path / "ignored")
    git(shop, "config", "core.fileMode", "false")

    shutil.rmtree(shop / "src")
    git(shop, "restore", "src")
    assert b"\r\n" in (shop / "src/cart.py").read_bytes()
    write(shop, {"debug.log": "x\n"})
    (shop / "README.md").chmod(0o755)
    touch_files(shop)

    assert store.call("git.state")["changedFiles"] == []


def test_a_repository_with_sha256_ids(store):
    git(store.project, "init", "--object-format=sha256")
    head = commit_files(store.project, {"src/cart.py": CART})
    id = store.remember("Prices are integer cents", files=[TOTAL]).id
    edit(store.project, "src/cart.py", "item.cents", "item.euros")

    assert (store.get(id).code.commit, status(store, id)) == (head, "changed")
