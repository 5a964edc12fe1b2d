"""Works out which files import and test which."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from posixpath import basename, commonpath, dirname, join, normpath, splitext
from typing import Literal, NamedTuple

from bethink_plugins.code.project_index.kinds import tested_stem

_PYTHON_ENDINGS = (".py", "/__init__.py", ".pyi")
_SCRIPT_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts", ".json")
_SCRIPT_ENDINGS = ("", *_SCRIPT_SUFFIXES, *(f"/index{suffix}" for suffix in _SCRIPT_SUFFIXES))


class FileNode(NamedTuple):
    category: str
    language: str | None
    imports: list[str]


class Linker:
    def __init__(self, files: Mapping[str, FileNode]) -> None:
        self._files = files
        self._by_stem: dict[tuple[str, str | None], list[str]] = defaultdict(list)
        # For each top-level Python name, the folders that it can be imported from.
        self._roots: dict[str, set[str]] = defaultdict(set)

        for path, node in files.items():
            if node.category == "code":
                self._by_stem[splitext(basename(path))[0], _family(node)].append(path)
            if node.language == "python":
                self._add_roots(path)

    def links(self) -> Iterator[tuple[str, Literal["imports", "tests"], str]]:
        """The source, the kind and the target of each."""
        for path, node in self._files.items():
            resolve = self._in_python if node.language == "python" else self._in_script
            imported = {found for name in node.imports if (found := resolve(path, name))} - {path}
            yield from ((path, "imports", target) for target in imported)

            if node.category == "test":
                yield from ((path, "tests", target) for target in self._tested(path, imported))

    def _add_roots(self, path: str) -> None:
        parts = splitext(path)[0].split("/")

        # Any folder that is no package may be on the path, as `src` is.
        for depth, name in enumerate(parts):
            folder = "/".join(parts[:depth])
            if not depth or join(folder, "__init__.py") not in self._files:
                self._roots[name].add(folder)

    def _in_python(self, path: str, specifier: str) -> str | None:
        module, _, member = specifier.partition(":")
        name = module.lstrip(".")

        if dots := len(module) - len(name):
            roots = [join(dirname(path), *[".."] * (dots - 1))]
        else:
            roots = self._roots_for(path, name.partition(".")[0])

        for root in roots:
            base = join(root, name.replace(".", "/"))
            # `from a import b` takes the module b if there is one.
            if found := self._first([join(base, member), base], _PYTHON_ENDINGS):
                return found

        return None

    def _roots_for(self, path: str, name: str) -> list[str]:
        def may_be_meant(root: str) -> bool:
            if path.startswith(root and f"{root}/"):
                return True

            is_package = join(root, name, "__init__.py") in self._files
            return name not in sys.stdlib_module_names and (is_package or basename(root) == "src")

        roots = filter(may_be_meant, self._roots.get(name, ()))
        return sorted(roots, key=lambda root: (-len(commonpath([root, path])), len(root), root))

    def _in_script(self, path: str, specifier: str) -> str | None:
        if specifier.startswith("."):
            bases = [join(dirname(path), specifier)]
        elif specifier.startswith(("@/", "~/")):  # by convention, the source folder
            bases = [join(path.rpartition("src/")[0], top, specifier[2:]) for top in ("src", "")]
        else:
            return None

        # TypeScript imports `cart.ts` as `cart.js`.
        bases += [splitext(base)[0] for base in bases if base.endswith(("js", "jsx"))]
        return self._first(bases, _SCRIPT_ENDINGS)

    def _first(self, bases: Iterable[str], endings: Iterable[str]) -> str | None:
        paths = ((normpath(base) + end).removeprefix("./") for base in bases for end in endings)
        return next((path for path in paths if path in self._files), None)

    def _tested(self, path: str, imported: set[str]) -> set[str]:
        """The code that a test imports, and the nearest file that it is named after."""
        tested = {target for target in imported if self._files[target].category == "code"}
        namesakes = self._by_stem.get((tested_stem(path) or "", _family(self._files[path])), [])

        if namesakes and tested.isdisjoint(namesakes):
            folders = set(path.split("/")[:-1])
            tested.add(max(namesakes, key=lambda other: len(folders & set(other.split("/")))))

        return tested


def _family(node: FileNode) -> str | None:
    return "javascript" if node.language == "typescript" else node.language
