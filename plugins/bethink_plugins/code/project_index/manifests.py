"""Reads a project's type and dependencies from its manifests."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from posixpath import basename
from typing import Any
from xml.etree import ElementTree

import msgspec

from bethink_plugins.code.project_index.walk import FileStat
from bethink_support.files import text_files

_DEEPEST = 2
_LARGEST = 1_000_000
_SAMPLE_FOLDER = re.compile(r"(?:^|/)(?:tests?|testing|fixtures|examples?|docs?)/")
# Comments, pip's options and old version numbers are no valid requirement, but the name before is.
_AFTER_THE_NAME = re.compile(r"[\[<>=!~;@#(\\].*", re.DOTALL)
_NAME = re.compile(r"[\w@][\w@./:~-]{0,200}")


class Manifests(msgspec.Struct):
    # The type of the manifest nearest to the top comes first.
    types: list[str] = []
    dependencies: list[str] = []
    problems: list[str] = []


def read_manifests(files: Mapping[str, FileStat], earlier: Manifests) -> Manifests:
    found = Manifests()
    near = [path for path in files if path.count("/") <= _DEEPEST]

    for path in sorted(near, key=lambda path: (path.count("/"), path)):
        name = re.sub(r"^(requirements).*(\.txt)$|^.*(\.csproj)$", r"\1\2\3", basename(path))
        if name not in _READERS or _SAMPLE_FOLDER.search(path) or files[path].size > _LARGEST:
            continue

        kind, read = _READERS[name]
        found.types.append(kind)

        try:
            text, _ = text_files.read(file := Path(files[path].location))
            found.dependencies += filter(_NAME.fullmatch, read(text))
        except text_files.UnreadableError as error:
            found.problems.append(f"Cannot read {path}: {error}")
            found.dependencies += _still_named(earlier.dependencies, file)
        except (ValueError, SyntaxError, RecursionError, configparser.Error) as error:
            # A parser may quote the text, which may hold a token.
            reason = str(error).partition("\n")[0]
            found.problems.append(f"Cannot read {path}: {reason}")

    found.types = list(dict.fromkeys(found.types))
    found.dependencies = sorted(set(found.dependencies))
    return found


def _still_named(dependencies: list[str], file: Path) -> list[str]:
    """Those that an earlier scan may have read from a file that is unreadable now."""
    words = re.compile(rb"[a-z0-9]+").findall
    try:
        present = set(words(file.read_bytes().replace(b"\0", b"").lower()))
    except OSError:  # already reported
        return []

    return [name for name in dependencies if present.issuperset(words(name.lower().encode()))]


def _strings_at(data: Any, path: str) -> Iterator[str]:
    """The strings in a list, or the keys of a table. `*` in the path stands for every key."""
    key, _, rest = path.partition(".")

    if not path and isinstance(data, list | dict):
        yield from (item for item in data if isinstance(item, str))
    elif isinstance(data, dict):
        for inner in data.values() if key == "*" else [data.get(key)]:
            yield from _strings_at(inner, rest)


def _tables(parse: Callable[[str], Any], paths: str) -> Callable[[str], list[str]]:
    def read(text: str) -> list[str]:
        data = parse(text)
        return [name for path in paths.split() for name in _strings_at(data, path)]

    return read


def _requirements(lines: Iterable[str]) -> Iterator[str]:
    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.utils import canonicalize_name

    for line in lines:
        with suppress(InvalidRequirement):  # an option, a path or a URL
            if (name := Requirement(_AFTER_THE_NAME.sub("", line).strip()).name) != "python":
                yield canonicalize_name(name)


_PYPROJECT = _tables(
    tomllib.loads,
    "project.dependencies project.optional-dependencies.* dependency-groups.*"
    " tool.poetry.dependencies tool.poetry.dev-dependencies tool.poetry.group.*.dependencies",
)
_PIPFILE = _tables(tomllib.loads, "packages dev-packages")
_CARGO = _tables(
    tomllib.loads,
    "dependencies dev-dependencies build-dependencies workspace.dependencies target.*.dependencies",
)
_PACKAGE = _tables(json.loads, "dependencies devDependencies peerDependencies optionalDependencies")


def _setup_cfg(text: str) -> Iterator[str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return _requirements(parser.get("options", "install_requires", fallback="").splitlines())


def _setup_py(text: str) -> Iterator[str]:
    """Only a list that is written out, as the file is never run."""
    listed = re.search(r"""install_requires\s*=\s*\[((?:"[^"]*"|'[^']*'|[^\]"'])*+)""", text)
    strings = re.findall(r""""([^"]*)"|'([^']*)'""", listed[1] if listed else "")
    return _requirements(map("".join, strings))


def _go_mod(text: str) -> list[str]:
    required = "\n".join(re.findall(r"(?m)^require\s*+(\([^)]*\)?|.+)", text))
    return re.findall(r"(?m)^[ \t]*+([^\s/]\S*+)[ \t]++v\S++(?!.*// indirect)", required)


def _pom(text: str) -> list[str]:
    return [
        f"{entry.findtext('{*}groupId', '').strip()}:{entry.findtext('{*}artifactId', '').strip()}"
        for entry in ElementTree.fromstring(text).iterfind(".//{*}dependency")
    ]


def _matches(pattern: str) -> Callable[[str], list[str]]:
    return re.compile(pattern, re.MULTILINE).findall


_GRADLE = _matches(r"""^[ \t]*+\w+[ (]+['"]([\w.-]+:[\w.-]+)[:'"]""")

_READERS: dict[str, tuple[str, Callable[[str], Iterable[str]]]] = {
    "pyproject.toml": ("python", lambda text: _requirements(_PYPROJECT(text))),
    "Pipfile": ("python", lambda text: _requirements(_PIPFILE(text))),
    "requirements.txt": ("python", lambda text: _requirements(text.splitlines())),
    "setup.cfg": ("python", _setup_cfg),
    "setup.py": ("python", _setup_py),
    "package.json": ("node", _PACKAGE),
    "Cargo.toml": ("rust", _CARGO),
    "go.mod": ("go", _go_mod),
    "pom.xml": ("java", _pom),
    "build.gradle": ("java", _GRADLE),
    "build.gradle.kts": ("java", _GRADLE),
    "Gemfile": ("ruby", _matches(r"""^[ \t]*+gem[ (]+['"]([^'"]+)""")),
    "composer.json": ("php", _tables(json.loads, "require require-dev")),
    ".csproj": ("dotnet", _matches(r'<PackageReference\s+Include="([^"]+)"')),
    "CMakeLists.txt": ("cmake", _matches(r"(?i)^[ \t]*+find_package\s*\(\s*(\w+)")),
}
