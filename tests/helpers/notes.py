from pathlib import Path

from ruamel.yaml import YAML


def front_matter(path):
    return YAML(typ="safe").load(Path(path).read_text().split("---\n")[1])


def only(notes, **request):
    [note] = notes.list(**request)["items"]
    return note
