"""Successive releases of a package, and their functions as an independent parser sees them."""

import ast
import json
import shutil
import subprocess
import sys
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# For each `path::name`, a text that differs when the function does.
Functions = dict[str, str]


def fetch(package: str, version: str, cache: Path) -> Path:
    """`pypi:NAME` or `npm:NAME`, then `:FOLDER` for the part of it that is source."""
    registry, name, inside = [*package.split(":"), ""][:3]
    folder = cache / f"{registry}-{name.replace('/', '-')}-{version}"

    if not (folder / "files").exists():
        folder.mkdir(parents=True, exist_ok=True)

        if registry == "pypi":
            options = ["--no-deps", "--only-binary=:all:", "--ignore-requires-python"]
            run(folder, sys.executable, "-m", "pip", "download", *options, f"{name}=={version}")
            zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "files")
        else:
            run(folder, "npm", "pack", f"{name}@{version}")
            with tarfile.open(next(folder.glob("*.tgz"))) as archive:
                archive.extractall(folder, filter="data")
            (folder / "package").rename(folder / "files")

    return folder / "files" / inside


def commit_release(repository: Path, release: Path, message: str) -> None:
    if not (repository / ".git").exists():
        run(repository, "git", "init", "--initial-branch=main")

    run(repository, "git", "rm", "-rq", "--ignore-unmatch", ".")
    shutil.copytree(release, repository, dirs_exist_ok=True, copy_function=shutil.copy)
    run(repository, "git", "add", "--all", "--force")
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    run(repository, "git", *identity, "commit", "--allow-empty", "-m", message)


def functions_of(package: str, release: Path, cache: Path) -> Functions:
    if package.startswith("pypi:"):
        found = [
            (f"{file.relative_to(release)}::{name}", dump)
            for file in sorted(release.rglob("*.py"))
            for name, dump in _in_python(ast.parse(file.read_bytes()), "")
        ]
    else:
        compiler = fetch("npm:typescript", "5.6.3", cache)
        script = Path(__file__).with_name("functions.js")
        found = json.loads(run(release, "node", script, compiler))

    # Overloads, and a property's getter and setter, are one symbol.
    functions: Functions = defaultdict(str)
    for anchor, dump in found:
        functions[anchor] += dump

    return dict(functions)


def run(folder: Path, *command: object) -> str:
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command} failed: {done.stderr[-1000:]}")

    return done.stdout


def _in_python(node: ast.AST, prefix: str) -> Iterator[tuple[str, str]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
            yield prefix + child.name, _without_docstrings(child)
        elif isinstance(child, ast.ClassDef):
            yield from _in_python(child, f"{prefix}{child.name}.")
        else:
            yield from _in_python(child, prefix)


def _without_docstrings(function: ast.AST) -> str:
    for node in ast.walk(function):
        is_definition = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        if is_definition and ast.get_docstring(node) is not None:
            del node.body[0]

    return ast.dump(function)
