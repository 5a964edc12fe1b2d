"""Cuts off the deep nesting that the SDK's JSON parser would turn down without saying why."""

import re

# Beyond what dispatch accepts, so that it still refuses the request and names the field.
_KEPT_DEPTH = 100

_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[][{}]', re.DOTALL)


def pruned(line: bytes) -> bytes:
    if line.count(b"[") + line.count(b"{") <= _KEPT_DEPTH:
        return line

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
