"""Repairs the lines that the SDK's JSON parser would turn down without saying why."""

import re

# Beyond what dispatch accepts, so that it still refuses the request and names the field.
_KEPT_DEPTH = 100

_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[][{}]', re.DOTALL)
_SURROGATE_HINT = re.compile(rb"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(
    rb"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<lone>\\u[dD][89a-fA-F]\w\w)|\\.", re.DOTALL
)


def repair_line(line: bytes) -> bytes:
    if line.count(b"[") + line.count(b"{") > _KEPT_DEPTH:
        line = _prune(line)

    # JavaScript leaves half a pair when it cuts text inside an emoji.
    if _SURROGATE_HINT.search(line):
        line = _ESCAPE.sub(lambda found: rb"\ufffd" if found["lone"] else found[0], line)

    return line


def _prune(line: bytes) -> bytes:
    kept = []
    depth = resume = 0

    for token in _STRING_OR_BRACKET.finditer(line):
        if line[token.start()] in b"[{":
            depth += 1
            if depth == _KEPT_DEPTH:
                kept += [line[resume : token.start()], b"null"]
        elif line[token.start()] in b"]}":
            if depth == _KEPT_DEPTH:
                resume = token.end()
            depth -= 1

    return b"".join(kept) + line[resume:]
