"""Adds what this version offers and stores: python -m tests.compatibility.snapshots

Run it for a release. It adds to the schemas, and never replaces a store that is there.
"""

import gzip
import json
import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

import msgspec

import bethink
from bethink.testing import FakeClock, Instance
from bethink_adapters.commands import bethink as commands
from tests.helpers.stores import exported, fill_with_everything

HERE = Path(__file__).parent
SURFACE = HERE / "surface.txt"
CONFIG = 'user = "someone"\nenable = ["executions", "http"]\n'


def surface(host):
    """A line for each thing that a program may rely on."""
    lines = {f"name {name}" for name in bethink.__all__} | set(_of_a_command(commands, "command"))

    for name, operation in host.operations.items():
        lines.add(f"operation {name} needs {operation.access}")
        for side, kind in (("takes", operation.request), ("gives", operation.result)):
            lines.update(
                _of_a_type(msgspec.inspect.type_info(kind), f"operation {name} {side} ", ())
            )

    for plugin, settings in host.plugins.settings.items():
        lines.update(f"setting {plugin}.{name}" for name in settings.__struct_fields__)

    return lines


def _of_a_command(command, path):
    yield from (f"{path} {name}" for option in command.params for name in option.opts)
    for name, inner in getattr(command, "commands", {}).items():
        yield f"{path} {name}"
        yield from _of_a_command(inner, f"{path} {name}")


def _of_a_type(info, path, within):
    kinds = msgspec.inspect

    match info:
        case kinds.Metadata():
            yield from _of_a_type(info.type, path, within)
        case kinds.UnionType():
            yield from (line for each in info.types for line in _of_a_type(each, path, within))
        case kinds.StructType() if info.cls.__name__ not in within:
            # Once for each side, as most operations share these.
            if info.cls.__name__ in (
                "Memory",
                "Note",
                "Execution",
                "CodeState",
                "Filters",
                "Session",
            ):
                yield f"{path}: {info.cls.__name__}"
                path = f"type {info.cls.__name__} {path.split()[2]} "

            for field in info.fields:
                own = f"{path}.{field.encode_name}"
                yield from [f"{own} required"] * (field.required and " takes " in path)
                yield from _of_a_type(field.type, own, (*within, info.cls.__name__))
        case kinds.ListType():
            yield from _of_a_type(info.item_type, f"{path}[]", within)
        case kinds.LiteralType():
            yield from (f"{path}: {json.dumps(value)}" for value in info.values)
        case _:
            yield f"{path}: {type(info).__name__.removesuffix('Type')}"


def write_store(store, folder):
    fill_with_everything(store)
    store.remember("Prices are integer cents", project="shop")
    store.settle()
    exported(store)

    folder.mkdir()
    database = Path(store.call("backup.create")["path"]).read_bytes()
    (folder / "bethink.db.gz").write_bytes(gzip.compress(database, mtime=0))
    shutil.copyfile(store.project.parent / "export.jsonl", folder / "export.jsonl")
    shutil.copyfile(store.host.home.path / "notes.key", folder / "notes.key")


def main():
    with (
        tempfile.TemporaryDirectory() as top,
        Instance(Path(top), CONFIG, clock=FakeClock()) as store,
    ):
        earlier = SURFACE.read_text().splitlines() if SURFACE.exists() else []
        SURFACE.write_text(
            "".join(f"{line}\n" for line in sorted({*earlier, *surface(store.host)}))
        )

        if not (folder := HERE / f"store-{bethink.__version__}").exists():
            write_store(store, folder)


if __name__ == "__main__":
    with patch("socket.gethostname", return_value="somewhere"):
        main()
