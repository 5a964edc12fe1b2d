"""The rules of the layout that import-linter cannot check."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

from bethink import Storage
from bethink.loading import installed_plugins

ROOT = Path(__file__).parents[2]
CORE = [file for file in (ROOT / "core").rglob("*.py") if "testing" not in file.parts]
OUTSIDE_THE_CORE = [*(ROOT / "plugins").rglob("*.py"), *(ROOT / "adapters").rglob("*.py")]


def nodes(file, kind):
    return [node for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, kind)]


def strings(file):
    """Without docstrings."""
    docstrings = {(each.lineno, each.col_offset) for each in nodes(file, ast.Expr)}
    return [
        each.value
        for each in nodes(file, ast.Constant)
        if isinstance(each.value, str) and (each.lineno, each.col_offset) not in docstrings
    ]


def test_the_core_is_small():
    assert sum(len(file.read_text().splitlines()) for file in CORE) <= 4500


def test_the_core_has_no_import_cycle_even_for_types_or_inside_functions():
    graph = {
        ".".join(file.relative_to(ROOT / "core").with_suffix("").parts).removesuffix(".__init__"): {
            *(node.module for node in nodes(file, ast.ImportFrom)),
            *(alias.name for node in nodes(file, ast.Import) for alias in node.names),
        }
        for file in CORE
    }

    order = list(TopologicalSorter(graph).static_order())

    assert order.index("bethink.operations") < order.index("bethink.runtime")


def test_the_core_names_no_plugin_or_table(open_bethink):
    tables = open_bethink('enable = ["executions", "http"]').host.use(Storage).tables()
    # These words are also a field of a request, a status, an origin or the kind of a job's end.
    names = {*installed_plugins(), *tables} - {"import", "markdown", "memory"}

    assert [(file.name, text) for file in CORE for text in strings(file) if text in names] == []


def test_only_a_plugins_own_module_sees_the_host():
    others = [file for file in OUTSIDE_THE_CORE if file.name != "plugin.py"]
    seeing = [f for f in others if any(each.id == "Host" for each in nodes(f, ast.Name))]

    assert seeing == []


def test_no_plugin_calls_anothers_operation_by_name():
    calls = {
        (file.parts[-2], name)
        for file in (ROOT / "plugins").rglob("*.py")
        for name in re.findall(r"""call\(\s*["'](\w+)\.\w+["']""", file.read_text())
    }

    assert calls <= {
        ("projects", "project"),
        *((own, own) for own in ("capture", "memory", "system")),
    }
