"""Makes renderables of stored text, which as a plain string would be read as markup."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown
from rich.segment import Segment
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text
from rich.theme import Theme
from textual.color import Color
from textual.filter import LineFilter

from bethink_adapters.formatting.text import CONTROL, one_line, relative, safe

# Laying out more would make the interface stutter.
LONGEST_SHOWN = 20_000

_FENCED = re.compile(r"(?ms)^```([\w+#-]*\n.*?)\n```$")
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_MARKDOWN_STYLES = Theme({"markdown.code": "cyan", "markdown.h2": "bold magenta"})
# With HTML or references on, `Vec<T>` and `[a]: b` would vanish.
_PARSER = MarkdownIt(options_update={"html": False}).enable(["strikethrough", "table"])
_PARSER.disable(["reference", "entity"])


def plain(text: str, style: str = "") -> Text:
    return Text(safe(text), style)


def line(text: str, style: str = "") -> Text:
    return Text(one_line(text), style)


def cell(text: str, width: int, style: str = "") -> Text:
    """Of exactly that width."""
    fitted = line(text, style)
    fitted.truncate(width, overflow="ellipsis", pad=True)
    return fitted


def age(moment: datetime) -> Text:
    return cell(relative(moment), 10, "dim")


def row(*cells: Text | None) -> Text:
    return Text(" ").join(part for part in cells if part)


def prose(text: str) -> RenderableType:
    return _with_cut(plain(text[:LONGEST_SHOWN]), text)


def highlighted_markdown(text: str) -> RenderableType:
    """Markdown's looks, with every character kept: in a memory, `*.pyc` or `\\.` is no markup."""
    parts: list[RenderableType] = []

    for number, part in enumerate(_FENCED.split(safe(text[:LONGEST_SHOWN]))):
        if number % 2:
            language, _, code = part.partition("\n")
            parts.append(_code(code, language.strip() or "text"))
        elif part.strip():
            parts.append(styled := Text(part.strip("\n")))
            styled.highlight_regex(r"(?m)^#{1,6} .*|(?<!\S)\*\*\w[^*\n]*\*\*", "bold")
            styled.highlight_regex(r"`[^`\n]+`", "cyan")

    return _with_cut(Group(*parts), text)


def markdown(text: str) -> RenderableType:
    return _with_cut(_Markdown(safe(text[:LONGEST_SHOWN])), text)


def diff(text: str) -> RenderableType:
    lines = safe(text[:LONGEST_SHOWN]).rstrip("\n").split("\n")
    styled = (
        Text(each, "dim" if each[:4] in ("--- ", "+++ ") else _DIFF_STYLES.get(each[:1], ""))
        for each in lines
    )
    return _with_cut(Text("\n").join(styled), text)


def fields(values: Mapping[str, str | Text | None]) -> Table:
    """Those that have a value."""
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")

    for name, value in values.items():
        if value:
            shown = value if isinstance(value, Text) else prose(value)
            table.add_row(line(name), shown)

    return table


def bars(amounts: Mapping[str, float], form: str = ",", width: int = 12) -> Table:
    largest = max(map(abs, amounts.values()), default=0) or 1
    table = Table.grid(padding=(0, 1))
    table.add_column(no_wrap=True, max_width=16)
    table.add_column(justify="right", no_wrap=True)
    table.add_column(no_wrap=True, overflow="crop")

    for name, amount in amounts.items():
        length = max(round(width * abs(amount) / largest), bool(amount))
        bar = Text("━" * length, "red" if amount < 0 else "blue")
        table.add_row(line(name), Text(format(amount, form)), bar)

    return table


def section(title: str, parts: Iterable[RenderableType]) -> RenderableType | None:
    listed = list(parts)
    return Group(line(title, "bold"), *listed) if listed else None


class NoControlCodes(LineFilter):
    """The last guard before the terminal: for text that is being edited, and plugins' views."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            segment._replace(text=CONTROL.sub("", segment.text))
            if not segment.text.isprintable()
            else segment
            for segment in segments
        ]


class _Heading(Heading):
    LEVEL_ALIGN: ClassVar = {}


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield _code(str(self.text).rstrip(), self.lexer_name)


class _Markdown(Markdown):
    elements: ClassVar = Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
    }

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(text)

        # Agents write line by line, and of `__init__`.
        for token in (child for block in self.parsed for child in block.children or ()):
            if token.type == "softbreak":
                token.type = "hardbreak"
            elif token.markup == "__":
                token.type, token.tag, token.nesting, token.content = "text", "", 0, "__"

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        with console.use_theme(_MARKDOWN_STYLES):
            return list(super().__rich_console__(console, options))


def _code(code: str, language: str) -> Syntax:
    # An ANSI theme follows the dashboard's, whether that is dark or light.
    return Syntax(code, language, theme="ansi_light", word_wrap=True, padding=(0, 2))


def _with_cut(shown: RenderableType, whole: str) -> RenderableType:
    if (more := len(whole) - LONGEST_SHOWN) <= 0:
        return shown

    return Group(shown, Text(f"\n{more:,} more characters are not shown here", "dim italic"))
