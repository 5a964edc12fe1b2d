"""Finds the regular expressions of our packages, and how each is applied."""

import ast
import importlib
import pkgutil
import re
import sys
from collections import defaultdict
from pathlib import Path
from types import ModuleType

PACKAGES = ("bethink", "bethink_support", "bethink_plugins", "bethink_adapters")
_METHODS = {"match", "fullmatch", "search", "findall", "finditer", "split", "sub", "subn"}

# Each pattern's place in the source, and the methods that the source calls on it.
places: dict[re.Pattern, str] = {}
methods: dict[re.Pattern, set[str]] = defaultdict(set)


def record() -> None:
    """From now on, notes each pattern that our code compiles, however it was put together."""
    compile_pattern = re._compile

    def recording(pattern, flags):
        compiled = compile_pattern(pattern, flags)
        through, caller = sys._getframe(1), sys._getframe(2)
        if caller.f_globals.get("__name__", "").partition(".")[0] in PACKAGES:
            places.setdefault(compiled, f"{caller.f_globals['__name__']}:{caller.f_lineno}")
            methods[compiled] |= {through.f_code.co_name} & _METHODS
        return compiled

    re._compile = recording


def read_source() -> None:
    """Imports every module, and notes the patterns that its functions would apply."""
    for package in map(importlib.import_module, PACKAGES):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not found.name.endswith("__main__"):
                _read(importlib.import_module(found.name))


def _read(module: ModuleType) -> None:
    for name, value in vars(module).items():  # a helper may have compiled it
        if isinstance(value, re.Pattern) and f"\n{name} = " in Path(module.__file__).read_text():
            places[value] = f"{module.__name__}:{name}"

    for node in ast.walk(ast.parse(Path(module.__file__).read_text())):
        match node:
            case ast.Call(ast.Attribute(ast.Name("re"), method), [written, *rest]) if (
                method in _METHODS or method == "compile"
            ):
                source = _value(written, module)
                given = [
                    _value(each, module) for each in (*rest, *(k.value for k in node.keywords))
                ]
                flags = next((each for each in given if isinstance(each, re.RegexFlag)), 0)
                if isinstance(source, str | bytes) and source != _Locals.WORD:
                    pattern = re.compile(source, flags)
                    places.setdefault(pattern, f"{module.__name__}:{node.lineno}")
                    methods[pattern] |= {method} & _METHODS
            case ast.Attribute(owner, method) if method in _METHODS:
                if isinstance(pattern := _value(owner, module), re.Pattern):
                    methods[pattern].add(method)


class _Locals(dict):
    """A module's names. A word stands in for a function's variables."""

    WORD = "name"

    def __missing__(self, name: str) -> str:
        return self.WORD


def _value(node: ast.expr, module: ModuleType) -> object:
    calls = [each.func for each in ast.walk(node) if isinstance(each, ast.Call)]
    if any(ast.unparse(call) not in ("re.compile", "re.escape") for call in calls):
        return None  # `record` sees it when it is run
    try:
        return eval(ast.unparse(node), {}, _Locals(vars(module)))
    except (AttributeError, LookupError, TypeError, SyntaxError):
        return None  # it needs a variable that is no text
