"""The files and symbols that a text clearly names."""

import os
import re
from posixpath import basename, normpath

from bethink_plugins.code.git.contexts import TreeContext
from bethink_plugins.code.git.moves import words_of
from bethink_plugins.code.git.tree import WorkingTree
from bethink_support.anchors import AnchorTarget

_TEXT_READ = 8000
_MOST_NAMED = 10

_URL_OR_FENCE = re.compile(r"\b\w++://\S+|```.*?(?:```|\Z)", re.DOTALL)
_PATH = re.compile(r"(?<![\w./@~-])(/?(?:[\w.@-]+/)*[\w.@-]*\w)(?:::([\w.:]*\w))?")
_LIKE_A_PATH = re.compile(r"/|\.[A-Za-z]\w*$|^[A-Z]\w+file$")
_WORD = r"[^\W\d]\w*"
_SYMBOL = re.compile(rf"(?<![\w./-])(`?)({_WORD}(?:(?:\.|::|#){_WORD})*)(\(|`)?(?![\w/-]*/)")
# What no ordinary word has: an underscore or a dot inside, or a capital after a small letter.
_LOOKS_LIKE_CODE = re.compile(r"\w[_.:#]+\w|[a-z\d][A-Z]|^_\w")


def named_anchors(context: TreeContext, text: str, given: list[str]) -> list[str]:
    """Those beyond the ones given. A file is left out when one of its parts is named."""
    tree, text = context.tree, _URL_OR_FENCE.sub(" ", text[:_TEXT_READ])
    mentioned = [
        found for found in dict.fromkeys(_PATH.findall(text)) if _LIKE_A_PATH.search(found[0])
    ]
    paths = {written: path for written, _ in mentioned if (path := _path(tree, written))}
    places = [
        AnchorTarget(paths[name], symbol or None) for name, symbol in mentioned if name in paths
    ]
    near = [place.path for place in (*map(AnchorTarget.parse, given), *places)]

    if paths:
        text = _PATH.sub(lambda found: " " if found[1] in paths else found[0], text)
    places += _symbols(context, _names(text), list(dict.fromkeys(near))[:_MOST_NAMED])

    covered = {AnchorTarget.parse(anchor).path for anchor in given} | {
        p.path for p in places if p.symbol
    }
    named = (str(place) for place in places if place.symbol or place.path not in covered)
    return list(dict.fromkeys(named))[:_MOST_NAMED]


def _path(tree: WorkingTree, written: str) -> str | None:
    path = normpath(written.removeprefix(f"{tree.root}/"))
    if path.startswith(("/", "..")) or len(path) > 400:
        return None
    # Most such words are no files, and an entry is costly.
    if os.path.isfile(f"{tree.root}/{path}") and tree.entry(path).kind == "file":
        return path

    # A shorter name will do if only one file has it.
    ends = {other for other in tree.search.named(basename(path)) if other.endswith(f"/{path}")}
    return ends.pop() if len(ends) == 1 else None


def _names(text: str) -> list[str]:
    names = (
        name
        for tick, name, after in _SYMBOL.findall(text)
        if len(name) > 3 and (after == "(" or (tick and after) or _LOOKS_LIKE_CODE.search(name))
    )
    return list(dict.fromkeys(names))[:_MOST_NAMED]


def _symbols(context: TreeContext, names: list[str], near: list[str]) -> list[AnchorTarget]:
    """Each name that has one definition in the files at hand, or else in the whole project."""
    found = {name: _definitions(context.tree, name, near) for name in names}
    elsewhere = [name for name in names if not found[name]]

    for name, paths in context.moves.candidate_files(elsewhere).items():
        places = _definitions(context.tree, name, paths)
        # A plain word such as `open` is too common to be taken for some class's member.
        found[name] = [p for p in places if p.symbol == name or _LOOKS_LIKE_CODE.search(name)]

    return [places[0] for places in found.values() if len(places) == 1]


def _definitions(tree: WorkingTree, name: str, paths: list[str]) -> list[AnchorTarget]:
    return [
        AnchorTarget(path, symbol.name)
        for path in paths
        if tree.may_define(path, words_of(name)[-1]) and (source := tree.source(path))
        for symbol in source.symbols_named(name)
    ]
