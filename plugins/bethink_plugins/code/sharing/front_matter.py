"""Reads YAML that may be anyone's, thousands of times in a second.

PyYAML's own loaders take twice as long, let a repeated key win silently, and recurse in C, where
deep nesting ends the process. So the values are built here from its parser's events.
"""

from typing import Any

from bethink_support.files.text_files import UnreadableError

_DEEPEST = 16
# The front matter starts under its `---`, and the parser counts from 0.
_FIRST_LINE = 2


def load(front_matter: str) -> object:
    """Every value is text, so no fingerprint turns into a number, and no tag has any effect."""
    import yaml  # most trees have no shared file

    open_lists: list[list[Any]] = [[]]
    try:
        for event in yaml.parse(front_matter, yaml.CBaseLoader):
            if isinstance(event, yaml.ScalarEvent):
                open_lists[-1].append(event.value)
            elif isinstance(event, yaml.CollectionStartEvent):
                open_lists.append([])
                if len(open_lists) > _DEEPEST:
                    raise UnreadableError("its front matter is nested too deeply")
            elif isinstance(event, yaml.CollectionEndEvent):
                items, is_a_list = open_lists.pop(), isinstance(event, yaml.SequenceEndEvent)
                open_lists[-1].append(items if is_a_list else _mapping(items))
            elif isinstance(event, yaml.AliasEvent):
                raise UnreadableError("a value in its front matter starts with *; put it in quotes")
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" in line {mark.line + _FIRST_LINE}" if mark else ""
        raise UnreadableError(f"its front matter is not valid YAML{where}") from None

    return next(iter(open_lists[0]), None)


def _mapping(items: list[Any]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}

    for key, value in zip(items[::2], items[1::2], strict=True):
        if not isinstance(key, str):
            raise UnreadableError("a key in its front matter is no text")
        if key in mapping:
            raise UnreadableError(f"its front matter has the key {key[:40]} twice")
        mapping[key] = value

    return mapping
