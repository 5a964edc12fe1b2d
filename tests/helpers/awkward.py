"""Awkward shapes of text, and the parsers that must take them. The growth benchmark uses both."""

import json
import tempfile
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from bethink import InvalidInputError
from bethink.contracts.distilling import Exchange
from bethink_plugins.agents.capture.transcripts import open_transcript
from bethink_plugins.agents.context import passages, quotes
from bethink_plugins.agents.grammar.distiller import GrammarDistiller
from bethink_plugins.code.git import fingerprints, lookalikes, targets
from bethink_plugins.code.git.commits import log
from bethink_plugins.code.git.syntax.source import Source
from bethink_plugins.code.guidance.sections import sections_of
from bethink_plugins.code.project_index import manifests
from bethink_plugins.code.project_index.imports import read_imports
from bethink_plugins.code.project_index.walk import FileStat
from bethink_plugins.documents.markdown.chunks import chunks_of
from bethink_plugins.documents.notes import changes, snippets, text_analysis
from bethink_plugins.documents.notes.files.formats import NoteFile
from bethink_plugins.maintenance.purge import texts as purged
from bethink_plugins.memory.text.chunker import Chunker
from bethink_plugins.transfer.formats.markdown_properties import Properties
from bethink_support import terms, topics
from bethink_support.agents import (
    cline_messages,
    error_causes,
    events,
    inserted,
    options,
    prompts,
    turns,
)
from bethink_support.agents.edits import edited_lines
from bethink_support.anchors import AnchorTarget
from bethink_support.dates import dates_in
from bethink_support.files import json_values, markdown_syntax
from bethink_support.files.ignore_rules import IgnoreRules
from bethink_support.files.text_files import TextFormat
from bethink_support.secrets import redact
from bethink_support.sentences import sentences


def repeated(piece, start="", end=""):
    """`{n}` in the piece counts up."""

    def make(size):
        pieces, length = [], 0
        while length < size:
            pieces.append(piece.replace("{n}", str(len(pieces))))
            length += len(pieces[-1])

        return start + "".join(pieces) + end

    return make


def nested(opening, closing, start=""):
    def make(size):
        depth = size // len(opening + closing)
        return f"{start}{opening * depth}1{closing * depth}\n"

    return make


ORDINARY = repeated("The cart {n} rounds its total up, so always run the tests first.\n")
# Each makes a text of about the size that it is given.
SHAPES = {
    "ordinary text": ORDINARY,
    "one line of sentences": repeated("Never round cart {n} down. "),
    "one sentence": repeated("use cart{n} and not ", "Always "),
    "Chinese": repeated("修复购物车的总价错误"),
    "combining marks": repeated("\u0301\u0316", "a"),
    **{
        f"a run of {piece!r}": repeated(piece, "cart ", "x")
        for piece in [*"\n \ta1A._-/\\:=#*`'\"([{<>|@$&!,", " \n", "\r\n", "aB", "a.", "a/", "a "]
    },
    "blank lines first": repeated("\xa0\n", "", "cart"),
    "nested brackets": nested("[", "]", "x = "),
    "nested objects": nested('{"a":', "}"),
    "nested functions": nested("function f(){", "}"),
    "nested tags": nested("<private>", "</private>"),
    "nested quotations": repeated("> "),
    "quotations": repeated("> a\nb\n> # c\nd\n"),
    "nested lists": repeated("- "),
    "functions": repeated("function f{n}(a){return a+{n}}\n"),
    "minified functions": repeated("function f{n}(a){return a+{n}}"),
    "minified variables": repeated("v{n}=()=>'a',", "var ", "z=1"),
    "a chain of strings": repeated("'a'+", "x=", "1"),
    "a chain of calls": repeated(".a('b',function(){var c})", "x"),
    "overloads": repeated("def f1(a):\n    return a\n"),
    "Go constants": repeated("c{n}\n", "package a\nconst (\nf1 = iota\n", ")\n"),
    "comments": repeated("// @ts-ignore /* f1\n"),
    "imports": repeated("import (a{n}\n"),
    "headings": repeated("# Part {n}\n"),
    "list items": repeated("1. a\n2) b\n- c\n"),
    "links": repeated("[[Note {n}]] [a](b) "),
    "tags": repeated("#tag{n} "),
    "keys": repeated("k{n}: v\n", "---\n", "---\nThe end"),
    "JSON Lines": repeated('{"f1": {n}}\n'),
    "equal lines": repeated("cart\n"),
    "unclosed fences": repeated("```a\n~~~~b\n", "", "[[a]]"),
    "unclosed quotes": repeated("say \\\"a \u201cb 'c "),
    "unclosed tags": repeated("<system-reminder> <private "),
    "secrets": repeated("password=kX9mQ2vLp7{n}\nnext\n"),
    "secrets on one line": repeated("token: a{n} mysql -pa https://a:b@c "),
    "markers": repeated("[REDACTED secret] cart "),
    "private keys": repeated("-----BEGIN PRIVATE KEY-----\n"),
    "errors": repeated("npm error Error: no cart{n}:\nAssertionError\n"),
    "dates": repeated("yesterday, 4 May or 2026-09-0{n} "),
    "commands": repeated("echo $(a <<b | "),
}


def edited(text):
    """With a change in every other line, and at both ends."""
    lines = text.split("\n")
    lines[::2] = [f"{line} " for line in lines[::2]]
    return "\n".join(["new", *lines, "new"])


def _in_a_file(name, read):
    def parse(text):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, name)).write_bytes(_bytes(text))
            return read(path, text)

    return parse


def _bytes(text):
    return text.encode(errors="surrogatepass")


def _passages(text):
    chunker, start = Chunker(lambda part: len(part) // 4, 128, 16), 0
    while start is not None:
        start = chunker.passage_at(text, start).resume_at


def _distil(text):
    distiller = GrammarDistiller()
    distiller.read(turn := Exchange(text, text, ""), [turn])
    distiller.compare(text[:1000], [text[-1000:]])


def _code(name):
    def parse(text):
        source, later = Source(name, _bytes(text)), Source(name, _bytes(edited(text)))
        targets.targets_for(source, range(len(source.lines) + 1))

        for place in ("", "::f1", "::cart", ":1-1"):
            try:
                anchor = fingerprints.take(source, name + place)
            except fingerprints.UnresolvedError:
                continue
            fingerprints.find(later, anchor)
            lookalikes.lookalikes(later, anchor)

    return parse


def _manifest(path, text):
    found = FileStat(str(path), len(text), 0, "")
    return manifests.read_manifests({path.name: found}, manifests.Manifests())


def _transcript(path, text):
    rows = [
        {"type": role, "sessionId": "s", "cwd": "/", "message": {"role": role, "content": text}}
        for role in ("user", "assistant")
    ]
    path.write_bytes(_bytes("\n".join([*map(json.dumps, rows), text])))
    try:
        return open_transcript(path).turns()
    except InvalidInputError:
        return None


def _edit(path, text):
    edit = {"file_path": str(path), "old_string": "cart", "new_string": text}
    return edited_lines(edit, edited(text), "/")


def _note_file(text):
    file = NoteFile.parse(text, TextFormat())
    return file.synced_fields, file.created, file.is_private, file.rewritten({"title": "A"}, None)


# Each takes any text, and catches only the errors that its parser documents.
PARSERS = {
    "secrets": redact,
    "purged text": lambda text: purged.as_redacted_in(text, [purged.without("cart")(text, "")]),
    "sentences": sentences,
    "terms": lambda text: (terms.count_terms(text), terms.telling_terms(text)),
    "topics": lambda text: (topics.topic_of(text), topics.topic_asked_for(text)),
    "JSON values": lambda text: list(json_values.pieces(text)),
    "dates in a query": lambda text: dates_in(text, datetime(2026, 9, 4, tzinfo=UTC)),
    "passages": _passages,
    "rule grammar": _distil,
    "options": options.options_in,
    "prompts": lambda text: prompts.gemini_typed_text(prompts.codex_typed_text(text)),
    "Cline's prompts": cline_messages.typed_text,
    "inserted text": inserted.strip_inserted,
    "messages": events.clean_message,
    "turns": lambda text: (turns.parts_of_turn(f"Asked: {text}"), turns.fixed_errors(text)),
    "injected text": lambda text: (
        passages.weighed(text, {"cart"}, 1.0),
        quotes.quotation(text, 2000),
    ),
    "errors": error_causes.error_signatures,
    "shell commands": lambda text: events.tool_event("Bash", {"command": f"{text}>a"}, text, True),
    "patches": lambda text: events.tool_event("apply_patch", {"command": text}),
    "edits": _in_a_file("a.py", _edit),
    "transcripts": _in_a_file("a.jsonl", _transcript),
    "anchor targets": AnchorTarget.parse,
    "git log": lambda text: log._change(f"a/a b/a\n@@ {text}"),
    **{f"code in {name}": _code(name) for name in ("a.js", "a.py", "a.go", "a.c", "a.md", "a.x")},
    "imports": lambda text: [
        read_imports("a", language, f"{text}\nimport 'a'") for language in ("python", "javascript")
    ],
    **{name: _in_a_file(name, _manifest) for name in manifests._READERS},
    ".gitignore": _in_a_file("a", lambda path, _: IgnoreRules().with_file(path, "").ignore("a/b")),
    "Markdown": chunks_of,
    **{f"guidance in {name}": partial(sections_of, name) for name in ("README.md", "README.rst")},
    "Markdown links": markdown_syntax.scan,
    "Markdown properties": lambda text: [
        Properties().take_from(each) for each in (text, f"---\ntags: {text}\n---\n")
    ],
    "note files": _note_file,
    "front matter": lambda text: _note_file(f"---\ntags: {text}\n---\nThe end"),
    "note analysis": lambda text: (
        text_analysis.category_of(text_analysis.title_from(text) or "", text),
        text_analysis.linked_names(text),
    ),
    "note snippets": lambda text: snippets.snippet(text, "cart a"),
    "note diffs": lambda text: (
        changes.describe(text, edited(text)),
        changes.unified(text, edited(text), "a", "b"),
    ),
}
