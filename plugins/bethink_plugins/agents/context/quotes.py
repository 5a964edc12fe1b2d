"""Makes stored text safe to show to a model: whatever it holds, it stays inside its quotation."""

import re
from pathlib import PurePosixPath

_CUT = "\u2026"
_HIDDEN = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]"
)
# Our own tag, and the likes of those in which agents wrap a message.
_FRAMING_TAG = re.compile(
    r"<(?=\s*+/\s*+(?>[\w:]+[-_])[\w-]*+\s*+>|\|"
    r"|\s*+/?\s*+(?:bethink|system|hook|user|human|assistant)(?:[-_][\w-]*)?[\s>])",
    re.IGNORECASE,
)
_LAST_WORD = re.compile(r"(?<=\S) \S{0,30}$")
_FENCE = re.compile(r"(\s*)(`{3,}+|~{3,}+)([^`]*)")

_LANGUAGES = dict(
    pair.split(":")
    for pair in """
    py:python js:javascript jsx:jsx ts:typescript tsx:tsx go:go rs:rust java:java c:c h:c cc:cpp
    cpp:cpp cs:csharp rb:ruby php:php kt:kotlin swift:swift sh:bash sql:sql json:json toml:toml
    yaml:yaml yml:yaml html:html css:css
    """.split()
)


def language_of(anchors: list[str]) -> str:
    suffixes = (PurePosixPath(anchor.partition(":")[0]).suffix[1:] for anchor in anchors)
    return next(filter(None, map(_LANGUAGES.get, suffixes)), "")


def fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def one_line(text: str) -> str:
    return _sanitize(" ".join(text.split()))


def quotation(text: str, room: int, language: str = "") -> str:
    """Every line behind "> ", in at most `room` bytes, with any open code fence closed.

    `language` labels the fences that name none.
    """
    lines: list[str] = []
    fence, used = "", 0

    def closing(open_fence: str) -> list[str]:
        return [f"> {open_fence}"] if open_fence else []

    for line in _sanitize(text[: 2 * room]).strip().splitlines():
        line, fence_after = _follow_fences(line.rstrip(), fence, language)
        quoted = f"> {line}".rstrip()
        # Room is always kept for a mark that the text is cut.
        left = room - used - size("\n".join([f"> {_CUT}", *closing(fence_after or fence), ""]))

        if size(quoted) > left:
            # A fence is never cut in half.
            start = line.encode()[: max(left, 0)] if fence_after == fence else b""
            cut = _LAST_WORD.sub("", start.decode(errors="ignore"))
            return "\n".join([*lines, f"> {cut}{_CUT}", *closing(fence)]) if lines or cut else ""

        lines.append(quoted)
        fence, used = fence_after, used + size(quoted) + 1

    return "\n".join([*lines, *closing(fence)])


def size(text: str) -> int:
    return len(text.encode())


def quoted_size(text: str) -> int:
    return size(text) + 2 * (text.rstrip("\n").count("\n") + 1)


def _follow_fences(line: str, fence: str, language: str) -> tuple[str, str]:
    """The line, and the fence that is open after it."""
    if not (found := _FENCE.fullmatch(line)):
        return line, fence
    if not fence:
        return line if found[3] else line + language, found[2]

    return line, "" if found[2].startswith(fence) and not found[3] else fence


def _sanitize(text: str) -> str:
    return _FRAMING_TAG.sub("&lt;", _HIDDEN.sub("", "\n".join(text.splitlines())))
