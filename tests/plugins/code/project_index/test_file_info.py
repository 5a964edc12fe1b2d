import json

import pytest

from tests.helpers.repositories import write

KINDS = {
    "src/cart.py": ("code", "python", "source"),
    "src/contest.py": ("code", "python", "source"),
    "src/Latest.java": ("code", "java", "source"),
    "src/main.rs": ("code", "rust", "entry point"),
    "shop/models.py": ("code", "python", "data model"),
    "tests/test_cart.py": ("test", "python", "test"),
    "tests/conftest.py": ("test", "python", "test support"),
    "web/cart.spec.tsx": ("test", "typescript", "test"),
    "cart_test.go": ("test", "go", "test"),
    "CartTest.java": ("test", "java", "test"),
    "README.md": ("docs", "markdown", "readme"),
    "LICENSE": ("docs", None, "licence"),
    "requirements-dev.txt": ("config", "text", "manifest"),
    "tsconfig.json": ("config", "json", "configuration"),
    "Dockerfile": ("config", None, "deployment"),
    "uv.lock": ("config", None, "lock file"),
    "data/prices.csv": ("data", "csv", "data"),
    "thing.xyz": ("other", None, "other"),
}


def test_what_each_file_is(indexed):
    files = indexed(dict.fromkeys(KINDS, ""))

    assert {p: (f["category"], f["language"], f["purpose"]) for p, f in files.items()} == KINDS


def test_pythons_imports(indexed):
    empty = [
        "src/shop/__init__.py",
        "src/shop/tax.py",
        "src/shop/db/__init__.py",
        "src/shop/db/rows.py",
    ]
    empty += ["src/shop/json.py", "src/shop/late.py", "src/shop/quoted.py", "scripts/helper.py"]
    cart = '"""\nimport shop.quoted\n"""\nimport json, flask\nfrom . import tax\n'
    cart += "from .db import (\n  rows as r,\n  NAME)\n"
    files = indexed(
        dict.fromkeys(empty, "")
        | {
            "src/shop/cart.py": f"{cart}def f():\n    import shop.late as late\n    return late\n",
            "src/shop/db/pool.py": "from ..cart import *\n".encode("utf-16"),
            "scripts/run.py": "\ufeffimport helper\r\n",
            "tests/test_checkout.py": "from shop.cart import f\nimport pytest\n",
            "tests/test_tax.py": "",
        }
    )

    cart = files["src/shop/cart.py"]
    assert cart["imports"] == [
        f"src/shop/{name}.py" for name in ("db/__init__", "db/rows", "late", "tax")
    ]
    assert cart["importedBy"] == ["src/shop/db/pool.py", "tests/test_checkout.py"]
    assert (cart["framework"], cart["testedBy"]) == ("flask", ["tests/test_checkout.py"])
    assert files["scripts/run.py"]["imports"] == ["scripts/helper.py"]
    assert files["tests/test_tax.py"]["tests"] == ["src/shop/tax.py"]
    assert cart["importance"] > files["src/shop/quoted.py"]["importance"]


def test_javascripts_and_typescripts_imports(indexed):
    imported = [
        "lib/old.cjs",
        "src/a.ts",
        "src/b/index.ts",
        "src/c.tsx",
        "src/d.js",
        "src/e.css",
        "src/f.ts",
    ]
    page = """
        import React from 'react';
        import type { A } from './a.js';
        export * from "./b";
        import {
            C,
        } from '@/c';
        import './e.css';
        // import x from './no';
        const text = "require('./no')", other = load('./no');
        const old = require('../lib/old.cjs');
        const Page = () => <p onClick={() => import('./d')}>It's here</p>;
        import f = require('./f');
    """
    files = indexed(
        dict.fromkeys([*imported, "src/no.ts", "src/page.test.js"], "") | {"src/page.tsx": page}
    )

    assert (files["src/page.tsx"]["imports"], files["src/page.tsx"]["framework"]) == (
        imported,
        "react",
    )
    assert files["src/page.tsx"]["testedBy"] == ["src/page.test.js"]


def test_links_follow_files_that_come_and_go(indexed):
    assert indexed({"a.py": "import b\n"})["a.py"]["imports"] == []
    assert indexed({"b.py": ""})["a.py"]["imports"] == ["b.py"]
    assert indexed({"a.py": "x = 1\n"})["b.py"]["importedBy"] == []
    assert indexed({"a.py": "import b\n", "b.py": None})["a.py"]["imports"] == []


MANIFESTS = [
    (
        "pyproject.toml",
        '[project]\ndependencies = ["Django>=5", "my_lib @ https://u:secret@example.com/x"]\n'
        '[dependency-groups]\ndev = ["ruff", {include-group = "x"}]\n'
        '[tool.poetry.dependencies]\npython = "^3.11"\nrich = "*"\n',
        ("python", ["django"], ["django", "my-lib", "rich", "ruff"]),
    ),
    (
        "requirements.txt",
        "# Web\r\nflask[async]==3 \\\r\n  --hash=x\r\n-r more.txt\r\nhttps://u:secret@example.com/x\r\nsix\r\n",
        ("python", ["flask"], ["flask", "six"]),
    ),
    (
        "setup.py",
        "setup(install_requires=['a[x]>1', \"b; os == 'nt'\"], x=['c'])",
        ("python", [], ["a", "b"]),
    ),
    ("setup.cfg", "[options]\ninstall_requires =\n  a>1\n  b\n", ("python", [], ["a", "b"])),
    (
        "package.json",
        "\ufeff" + json.dumps({"dependencies": {"next": "1"}, "devDependencies": {"@a/b": "1"}}),
        ("node", ["next"], ["@a/b", "next"]),
    ),
    ("package.json", '{"dependencies": 7}', ("node", [], [])),
    ("Cargo.toml", '[dependencies]\naxum = { version = "1" }\n', ("rust", ["axum"], ["axum"])),
    (
        "go.mod",
        "module a.b/c\nrequire (\n\tgithub.com/gin-gonic/gin v1.9.1\n"
        "\tx.y/z v1.0.0 // indirect\n)\nrequire a.b/d v1.0.0\n",
        ("go", ["gin"], ["a.b/d", "github.com/gin-gonic/gin"]),
    ),
    (
        "pom.xml",
        '<project xmlns="urn:x"><dependencies><dependency><groupId>org.springframework.boot'
        "</groupId><artifactId>web</artifactId></dependency></dependencies></project>",
        ("java", ["spring"], ["org.springframework.boot:web"]),
    ),
    ("build.gradle.kts", 'dependencies {\n  implementation("a.b:c:1")\n}', ("java", [], ["a.b:c"])),
    ("Gemfile", "gem 'rails', '~> 7'\n", ("ruby", ["rails"], ["rails"])),
    ("main.ts", "", ("node", [], [])),
    ("notes.txt", "", (None, [], [])),
]


@pytest.mark.parametrize(("name", "text", "expected"), MANIFESTS, ids=[row[0] for row in MANIFESTS])
def test_a_projects_type_and_dependencies(store, indexed, name, text, expected):
    indexed({name: text})

    summary = store.call("project.summary")

    assert (summary["type"], summary["frameworks"], summary["dependencies"]) == expected


def test_the_totals_and_the_main_type(store, indexed):
    indexed(
        {"package.json": "{}", "api/go.mod": "", "api/a.go": "12345", "api/b.go": "", "x.js": ""}
    )

    summary = store.call("project.summary")

    assert (summary["types"], summary["totalFiles"], summary["totalSize"]) == (["go", "node"], 5, 7)
    assert summary["filesByCategory"] == {"code": 3, "config": 2}


@pytest.mark.parametrize("name", ["package.json", "pyproject.toml", "pom.xml", "setup.cfg"])
def test_a_broken_manifest_is_reported_and_the_scan_goes_on(store, name):
    write(store.project, {name: "{<broken", "a.py": ""})

    scanned = store.call("project.scan")

    assert (scanned["added"], scanned["warnings"][0].partition(":")[0]) == (
        2,
        f"Cannot read {name}",
    )


@pytest.mark.parametrize(("word", "encoding"), [("Καλημέρα", "cp1253"), ("Привет", "cp1251")])
def test_a_manifest_that_is_not_unicode_keeps_what_was_read_from_it(store, indexed, word, encoding):
    text = f"# {word}\nMy_Lib==1\n"
    indexed({"requirements.txt": text, "Gemfile": "gem 'rails'"})
    legacy = {"requirements.txt": f"{text}six\n", "a.py": f"import a{word}\nimport flask\n"}
    write(store.project, {name: content.encode(encoding) for name, content in legacy.items()})
    write(store.project, {"Gemfile": "gem 'rack'"})

    warnings = store.call("project.scan")["warnings"]

    assert warnings == ["Cannot read requirements.txt: it is not Unicode text; save it as UTF-8"]
    summary = store.call("project.summary")
    assert (summary["dependencies"], summary["frameworks"]) == (["my-lib", "rack"], ["flask"])


def test_requirements_that_only_pip_accepts(store, indexed):
    lines = ["a>=1.0.*", "b==${VERSION}", "c  # why", "d @ git+https://x.y/d", "e>dev", "f (>=1)"]
    others = ["-e .", "./wheels/g.whl", "git+https://x.y/h#egg=h", "--index-url=https://x.y", ""]
    indexed({"requirements.txt": "\n".join(lines + others)})

    assert store.call("project.summary")["dependencies"] == list("abcdef")
