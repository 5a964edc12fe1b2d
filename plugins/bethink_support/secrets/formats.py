"""Secrets that their shape alone gives away."""

import re
from collections.abc import Iterator

from bethink_support.secrets.cues import Span

_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:(?!-----)[\s\S]){0,16000}+-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"|(?:(?:\s|\\[nr]){1,20}+[A-Za-z0-9+/=]{16,}+)++)"
)

# A pattern is compiled only for a text that holds one of the literals beside it.
_API_KEYS = {
    "sk-": r"sk-(?:ant|proj|svcacct|or)-[\w-]{16,}"
    r"|sk-(?=[\w-]{0,40}[\dA-Z])[\w-]{0,20}[A-Za-z0-9]{16}[\w-]*",
    "k_live_ k_test_ whsec_": r"[sr]k_(?:live|test)_\w{10,}|whsec_\w{16,}",
    "AKIA ASIA": r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])",
    "AIza GOCSPX- ya29.": r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w-]{20,}",
    "gsk_ xai- pplx-": r"(?:gsk_|xai-|pplx-)[A-Za-z0-9]{30,}",
    "SG.": r"SG\.[\w-]{16,64}\.[\w-]{16,}",
    "Q~": r"[\w~.]{3}\dQ~[\w~.-]{31,}",
    "-us": r"[a-f0-9]{32}-us\d\d?\b",
    "AGE-SECRET-KEY-": r"AGE-SECRET-KEY-1[A-Za-z0-9]{20,}",
}
_TOKENS = {
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_": r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",
    "glpat- dckr_pat_ pypi-AgE": r"(?:glpat-|dckr_pat_|pypi-AgE)[\w-]{20,}",
    "xox xapp-": r"(?:xox[abeprs]|xapp)-[\w-]{10,}",
    "hf_ npm_": r"(?:hf|npm)_[A-Za-z0-9]{30,}",
    "_v1_": r"do[opr]_v1_[a-f0-9]{64}",
    ":AA": r"(?:bot)?\d{8,10}:AA[\w-]{30,}",
    "eyJ": r"(?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
    "bethink_": r"bethink_[a-f0-9]{48}",
    "hooks.slack.com": r"hooks\.slack\.com/(?:services|workflows|triggers)/[\w/]{20,}",
    "/api/webhooks/": r"(?<=/)api/webhooks/\d{6,24}/[\w-]{20,}",
    ".infura.io/ .alchemy.com/": r"(?:(?<=\.infura\.io/v3/)|(?<=\.alchemy\.com/v2/))[\w-]{20,}",
}


def known_formats(text: str) -> Iterator[Span]:
    if "PRIVATE KEY" in text:
        for match in re.finditer(_PRIVATE_KEY, text):
            # Code that names the first and the last line has no key between them.
            if " = " not in match[0] or re.search(r"[A-Za-z0-9+/]{40}", match[0]):
                yield *match.span(), "private key"

    for kind, formats in (("API key", _API_KEYS), ("token", _TOKENS)):
        for literals, regex in formats.items():
            if any(literal in text for literal in literals.split()):
                matches = re.finditer(rf"(?<![A-Za-z0-9])(?:{regex})", text, re.ASCII)
                yield from ((*match.span(), kind) for match in matches)
