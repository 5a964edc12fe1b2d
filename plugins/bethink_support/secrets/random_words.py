"""Long random words, whatever the syntax around them. The words nearby say what they are."""

import re
from collections.abc import Iterator

from bethink_support.secrets.cues import Span
from bethink_support.secrets.names import MAYBE, NOTHING, TOKEN, promise_of, words_of
from bethink_support.secrets.randomness import has_both_cases, is_hex, is_random

_WORD = re.compile(r"[A-Za-z0-9_+/.-]{20,}+={0,2}")
_PREFIX = r"(?:(?:[A-Za-z][a-z]{0,11}|[A-Z]{2,12})\d{0,2}[_.-]{1,2}){0,5}"
_NAMED_AFTER = r"[\"'`]? (?:(?:as|is) (?:\w+ ){1,3}(?:key|token|secret|password)\b|\| .*login)"

# A provider's prefix matters where the rest is hexadecimal or short, as a hash or an id is.
_PROVIDERS = tuple(
    """
    shpat_ shpss_ shpca_ shppa_ lin_api_ sbp_ sb_secret_ dapi tvly- sntrys_ sntryu_ re_ dp.pt.
    dp.st. dp.ct. dp.sa. lsv2_ hvs. hvb. hvr. glrt- glptt- gldt- glsa_ glc_ nvapi- r8_ pcsk_ figd_
    ntn_ pul- PMAK- NRAK- rubygems_ CLOJARS_ pscale_ xkeysib- sq0atp- sq0csp- shippo_ tskey- fc-
    sk_ pat- pat_ rnd_ nfp_ napi_ phx_ bkua_ CCIPAT_ sgp_ ATATT LTAI xaat-
    """.split()
)
# After one of these, a random word is an id, a hash or something else that is public.
_PUBLIC_CUES = """
    id ids uid uuid guid sid cid oid sha md hash hashes digest checksum integrity etag fingerprint
    commit rev revision version build nonce cursor page next public pub publishable pk site sitekey
    ssh ecdsa cert certificate base data image png boundary address addr wallet tx transaction
    verification idempotency cache trace span request req msg message toolu call chatcmpl resp run
    thread asst file doc document sheet spreadsheet folder drive video playlist cus acct price prod
    sub pi ch evt cs org user proj order h alphabet chars charset letters digits challenge signature
""".split()
_PUBLIC = -1
# The start and length of the ids of IPFS and of Google Drive, which people paste without a label.
_KNOWN_IDS = (("Qm", 46), ("1", 33), ("1", 44))


def random_words(text: str, name: str) -> Iterator[Span]:
    for match in _WORD.finditer(text):
        word = match[0].strip(".")
        start = match.start() + match[0].find(word)
        could_be = is_random(word[-32:]) or is_hex(word[-16:])

        if could_be and (kind := _kind_of(word, text, start, name)):
            yield start, start + len(word), kind


def _kind_of(word: str, text: str, start: int, name: str) -> str:
    """Empty for a word that is no secret."""
    body = re.sub(f"^(?:dapi|{_PREFIX})", "", word, count=1)
    if len(body) < 16 or _is_a_path(body) or not (is_hex(body) or is_random(body)):
        return ""
    if word.startswith(_PROVIDERS):
        return "token"
    if len(body) < 20 or "abcdefg" in body.lower():
        return ""

    end = start + len(word)
    promise = _promise_nearby(f"{_text_before(text, start) or name} {word[: -len(body)]}")
    if promise == NOTHING and re.match(_NAMED_AFTER, text[end : end + 60]):
        promise = TOKEN

    if promise == _PUBLIC:
        return ""
    if not has_both_cases(body):
        # It could be any hash or id. A commit has 40 digits, and a UUID has dashes.
        is_an_id = len(body) < 32 or (is_hex(body) and (len(body) == 40 or "-" in body))
        return "secret" if promise >= TOKEN and not is_an_id else ""

    return "secret" if promise or _is_a_bare_key(body, text, start, end) else ""


def _is_a_path(body: str) -> bool:
    stem, _, ending = body.rpartition(".")
    if stem and len(ending) <= 5 and ending.islower():
        return True

    # Base64 has slashes too, but no dots or dashes, and does not start with a folder's name.
    return "/" in body and bool(re.search(r"[._-]|^/?[a-z]{3,}/|^/[a-z]+/", body))


def _text_before(text: str, start: int) -> str:
    """On its line, or on the last line with words if it starts a line."""
    before = re.sub(r"<\w+>$", "", text[max(start - 100, 0) : start])
    return before.rstrip(" \t\r\n\"'`(:=>|-").rpartition("\n")[2]


def _promise_nearby(before: str) -> int:
    """That of the nearest name that says anything, or _PUBLIC."""
    # The "org" of a host's name says nothing.
    names = re.findall(r"[A-Za-z][\w-]*", before.replace(".org", ""))[-8:]

    for at in reversed(range(len(names))):
        name, words = names[at], words_of(names[at])
        if at and name.lower() in ("key", "token"):
            name, words = f"{names[at - 1]} {name}", words_of(names[at - 1]) + words

        if promise := promise_of(name):
            # DEPLOY_KEY says more than "key" does.
            is_vague = " " in name or words in (["key"], ["sig"]) or "session" in words
            return TOKEN if promise == MAYBE and not is_vague else promise
        if not {*words[-2:]}.isdisjoint(_PUBLIC_CUES) or words[-1] == "key":
            return _PUBLIC
        if words[-1] in ("login", "keys", "tokens", "secrets", "sign", "signing"):
            return TOKEN

    return NOTHING


def _is_a_bare_key(body: str, text: str, start: int, end: int) -> bool:
    """With nothing to say what it is, only a word of a key's usual size is taken for one."""
    shortest = 24 if len(body) < end - start else 32
    if not shortest <= len(body) <= 128 or text[start - 1 : start] in ("\\", "%", "$", "#"):
        return False
    if any(body.startswith(first) and len(body) == length for first, length in _KNOWN_IDS):
        return False

    # Encoded data comes in lines, and a key does not.
    beside = text[max(start - 90, 0) : start].split()[-2:] + text[end : end + 90].split()[:2]
    is_data = any(len(other) >= 48 and _WORD.fullmatch(other.strip("'\",\\")) for other in beside)

    return not (is_data or _is_encoded_text(body))


def _is_encoded_text(body: str) -> bool:
    from binascii import a2b_base64

    if not (start := body[:28]).isalnum() or len(start) % 4:
        return False

    return all(32 <= byte < 127 or byte in b"\t\r\n" for byte in a2b_base64(start))
