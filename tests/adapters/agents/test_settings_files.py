import copy
import json
import random
import sys
import tomllib
from pathlib import Path

import pytest

from bethink.errors import ConfigError
from bethink_adapters.cli.setup import jsonc
from bethink_adapters.cli.setup.files import SettingsFile
from bethink_adapters.cli.setup.masked_diff import masked_diff
from bethink_support.wheels import has_parser

pytestmark = pytest.mark.sqlite

SERVER = {"command": "/opt/my tools/bethink", "args": ["mcp"], "env": {"BETHINK_HOME": "/data"}}
SCALARS = ["1.50", "-0", "1E3", "true", "null", '"\\u00e9\\/"', '"é😀\u2028"', '"// ,]"', '","']
GAPS = ["", "", " ", "\n", "\n  ", "\n\t", " \n\n    ", " // é, }\n", "/* //😀 */", "/*\n*/ "]


def random_text(rng):
    def gap():
        return "".join(rng.choices(GAPS, k=rng.randint(0, 2)))

    def value(depth):
        brackets = rng.choice(["{}", "[]", ""][: 3 if depth else 1]) if depth < 3 else ""
        if not brackets:
            return rng.choice(SCALARS)

        items = [
            gap()
            + (f'"k{n}"{gap()}:{gap()}' if brackets == "{}" else "")
            + value(depth + 1)
            + gap()
            for n in range(rng.randint(0, 3))
        ]
        comma = rng.choice(["", ","]) if items else ""
        return brackets[0] + ",".join(items) + comma + gap() + brackets[1]

    text = rng.choice(["", "\ufeff"]) + gap() + value(0) + gap()
    return text.replace("\n", rng.choice(["\n", "\r\n"]))


def containers(value):
    if isinstance(value, dict | list):
        yield value
        for inner in value.values() if isinstance(value, dict) else value:
            yield from containers(inner)


def add_entries(rng, data):
    for n, container in enumerate(rng.choices(list(containers(data)), k=3)):
        entry = rng.choice([{"n": n, **SERVER}, f"ours {n}"])
        if isinstance(container, dict):
            container[f"ours {n}"] = entry
        else:
            container.append(entry)


@pytest.mark.parametrize("seed", range(4))
def test_adding_and_removing_gives_back_the_same_bytes(seed):
    rng = random.Random(seed)

    for _ in range(100):
        text = random_text(rng)
        before, after = jsonc.loads(text), jsonc.loads(text)
        add_entries(rng, after)
        added = jsonc.rewritten(text, after)
        rest = iter(added)

        assert jsonc.loads(added) == after
        assert all(character in rest for character in text)
        assert jsonc.rewritten(added, before) == text


@pytest.mark.parametrize("seed", range(2))
def test_any_data_can_be_turned_into_any_other(seed):
    rng = random.Random(seed)

    for _ in range(100):
        text, data = random_text(rng), jsonc.loads(random_text(rng))
        result = jsonc.loads(jsonc.rewritten(text, data))

        assert json.dumps(result, sort_keys=True) == json.dumps(data, sort_keys=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{}", '{\n  "b": [\n    2\n  ]\n}'),
        ('{"a":1}', '{"a":1,"b":[2]}'),
        ('{ "a": 1 }\n', '{ "a": 1, "b": [2] }\n'),
        ('{\r\n\t"a": 1 // one\r\n}', '{\r\n\t"a": 1, // one\r\n\t"b": [\r\n\t\t2\r\n\t]\r\n}'),
        ('{\n    "a": 1,\n}', '{\n    "a": 1,\n    "b": [\n        2,\n    ],\n}'),
        ("{\n  // none\n}", '{\n  // none\n  "b": [\n    2\n  ]\n}'),
        ("// Zed\n", '// Zed\n{ // added by bethink setup\n  "b": [\n    2\n  ]\n}\n'),
        ("// Zed", '// Zed\n{ // added by bethink setup\n  "b": [\n    2\n  ]\n}'),
    ],
)
def test_new_text_follows_the_files_style(text, expected):
    data = jsonc.loads(text)

    assert jsonc.rewritten(text, data | {"b": [2]}) == expected
    assert jsonc.rewritten(expected, data) == text


def test_an_edit_in_the_middle_keeps_the_comments_around_it():
    text = '{"a": [\n  1.0, // one\n  // two\n  2,\n  {"n": /* old */ 1}, // three\n  4\n]}'

    assert jsonc.rewritten(text, {"a": [0, 1.0, {"n": True}, 4]}).count("//") == 3
    assert jsonc.rewritten(text, {"a": [1.0, 2, {"n": True}, 4]}) == text.replace("1}", "true}")
    assert jsonc.rewritten(text, {"a": [1.0, {"n": 1}, 4]}) == text.replace("  2,\n", "")
    assert jsonc.rewritten(text, {"a": [1.0, 9, 2, {"n": 1}, 4]}) == text.replace(
        "one\n", "one\n  9,\n"
    )


@pytest.mark.parametrize(
    "line",
    ['"a": 1 "b": 2', "a: 1", "\"a\": 'x'", '"a": [,]', '"a": [1,,]', '"a": "x', "/* open", "# no"],
)
def test_a_syntax_error_is_refused_with_its_line(tmp_path, line):
    path = tmp_path / "settings.json"
    path.write_text(f'// é\n{{\n  "list": [1,], /* fine */\n  {line}\n}}\n')

    with pytest.raises(ConfigError, match=r"cannot be parsed .*line 4 "):
        SettingsFile(path)


def test_a_comma_after_the_whole_object_is_no_trailing_comma():
    with pytest.raises(ValueError, match="line 2 "):
        jsonc.loads("{\n},")


def test_without_the_parser_only_plain_json_is_edited(monkeypatch, request):
    monkeypatch.setitem(sys.modules, "ast_grep_py", None)
    has_parser.cache_clear()
    request.addfinalizer(has_parser.cache_clear)

    assert jsonc.rewritten('{\n\t"a": 1\n}\n', {"a": 1, "b": 2}) == '{\n\t"a": 1,\n\t"b": 2\n}\n'
    with pytest.raises(ValueError, match="comments and trailing commas need ast-grep-py"):
        jsonc.loads("{} // mine")


def set_server(path, entry):
    """Returns the diff."""
    file = SettingsFile(path)
    servers = file.part(file.data, "mcp_servers", dict)
    servers["bethink"] = copy.deepcopy(entry)
    if entry is None:
        del servers["bethink"]
    if not servers:
        del file.data["mcp_servers"]

    text = file.new_text()
    assert text != file.text
    file.path.write_bytes(text.encode())
    return masked_diff(file.path, file.text, text)


@pytest.mark.parametrize("end", ["", "\n", "\n\n\n", "\r\n", "  \n# last"])
@pytest.mark.parametrize(
    "text", ["", "\ufeffa = 1", "[mcp_servers]", "a = 1\r\nb = 2\n\n[mcp_servers.x]\nc = 3 # mine"]
)
def test_toml_comes_back_byte_for_byte(tmp_path, text, end):
    path = tmp_path / "config.toml"
    path.write_bytes((text + end).encode())

    set_server(path, {"command": "/old"})
    set_server(path, SERVER)
    assert tomllib.loads(path.read_text("utf-8-sig"))["mcp_servers"]["bethink"] == SERVER

    set_server(path, None)
    assert path.read_bytes() == (text + end).encode()


def test_our_toml_table_is_updated_in_its_place(tmp_path):
    text = '# ours\n[mcp_servers.bethink]\n# why\ncommand = "/old" # note\n\n# next\n[tui]\na = 1\n'
    path = tmp_path / "config.toml"
    path.write_text(text)

    set_server(path, {"command": "/new"})
    assert path.read_text() == text.replace("/old", "/new")


def test_setup_edits_a_file_with_comments(cli, user):
    text = '// mine\n{\n\t"theme": "dark", // at night\n}'
    path = user / ".gemini/settings.json"
    path.parent.mkdir()
    path.write_text(text)

    cli.run("setup", "gemini-cli")
    assert path.read_text().startswith(text.removesuffix("}"))
    assert "bethink" in jsonc.loads(path.read_text())["mcpServers"]

    preview = cli.run("setup", "gemini-cli", "--remove", "--dry-run").stdout
    assert [line for line in preview.splitlines() if line[0] == "-" and "***" in line] == []

    cli.run("setup", "gemini-cli", "--remove")
    assert path.read_text() == text


def test_the_diff_has_real_lines_and_changed_commas():
    old = '{\n  "a": 1,\n  /* b\n  c */\n  "d": true,\n  "key": "theirs" // note\n}\n'
    new = jsonc.rewritten(old, jsonc.loads(old) | {"ours": "mcp"})

    assert masked_diff(Path("s.json"), old, new).splitlines() == [
        "--- s.json",
        "+++ s.json",
        "@@ -3,5 +3,6 @@",
        "   /* ***",
        " *** */",
        '   "d": true,',
        '-  "key": "***" // ***',
        '+  "key": "***", // ***',
        '+  "ours": "mcp"',
        " }",
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.json", '{"key": "hunter2", "env": {"X": "hunter2"}, "pin": 424242}'),
        ("s.json", '{\n"args": ["--token", "a\\"hunter2"], // hunter2\n/*\n"hunter2": 1 */\n}'),
        ("no-suffix", '{"key": "hunter2"}'),
        ("s.jsonc", '{"https://me:hunter2@example.com": {"url": "https://hunter2@example.com"}}'),
        ("s.toml", "a = 'hunter2' # hunter2\nb = { X = \"hunter2\", pin = 424242 }\n"),
        ("s.toml", 'a = """\nhunter2 = 1\n[hunter2]"""\n'),
        ("s.toml", 'a = """x""""\nb = "hunter2"\n["https://me:hunter2@example.com"]\n'),
    ],
)
def test_the_diff_shows_our_values_and_none_of_the_users(tmp_path, name, text):
    path = tmp_path / name
    path.write_text(text)

    for diff in (set_server(path, SERVER), set_server(path, None)):
        assert ("hunter2" in diff, "424242" in diff) == (False, False)
        assert all(f'"{value}"' in diff for value in (SERVER["command"], "mcp", "/data"))


@pytest.mark.parametrize("name", ["s.json", "s.toml"])
def test_what_the_user_added_to_our_entry_is_masked_when_it_goes(tmp_path, name):
    theirs = {
        "command": "X=hunter2 /bin/bethink",
        "args": ["mcp", "--token", "hunter2a"],
        "env": {"X": "hunter2b", "type": "hunter2c"},
        "headers": {"Authorization": "hunter2d"},
        "url": "https://example.com/hunter2e",
    }
    set_server(tmp_path / name, theirs)
    diff = set_server(tmp_path / name, None)

    assert ("hunter2" in diff, "--token" in diff) == (False, True)


def test_a_huge_line_is_cut_down_to_its_changes():
    data = {"first": [], "projects": {f"p{n}": {"n": n} for n in range(2000)}}
    old = json.dumps(data)
    new = jsonc.rewritten(old, data | {"first": ["one"], "last": "two"})
    diff = masked_diff(Path("s.json"), old, new)

    assert ('"one"' in diff, '"two"' in diff, len(diff) < 1000) == (True, True, True)


def test_a_script_of_ours_is_shown_whole_but_for_secrets():
    key = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n-----END PRIVATE KEY-----"
    script = "#!/bin/sh\n# Ours\nbethink-hook --agent 'x'\n"

    assert masked_diff(Path("hook"), "", script).splitlines()[2:] == [
        "@@ -0,0 +1,3 @@",
        *(f"+{line}" for line in script.splitlines()),
    ]

    removed = masked_diff(Path("hook"), f"{key}\n{script}", "")
    assert ("MIIE" in removed, "@@ -1,6 +0,0 @@" in removed) == (False, True)
    assert removed.endswith("-bethink-hook --agent 'x'")
