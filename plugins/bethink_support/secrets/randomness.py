"""Tells what a machine drew at random from what a person put together out of words."""

import re
from itertools import pairwise

# Each letter with those that commonly follow it. They make 97% of the pairs in Python's library.
_FOLLOWERS = """
    abcdfgiklmnprstuvwxy baeilorsuy cacehiklmorstuy dadeilorsu eabcdefgiklmnopqrstvwxy faefilorstuy
    gaeghilnorsu haeiort iabcdefglmnoprstvxz jaeosu keils lacdeilostuy mabdeimopsu nacdefgiklnopstuv
    oabcdfgiklmnoprstuvw paeiloprstuy qu racdefgiklmnoprstuvy sacefhiklmnopstuy tacdefhilmoprstuy
    uabcdefgilmnprst vaeio waehinors xceipt yinpst ze
"""
_FOLLOWS = {letters[0]: letters[1:] for letters in _FOLLOWERS.split()}

# Random letters and digits average 0.7 on the scale of `_oddness`, and names in code 0.15.
_RANDOM_FROM = 0.4
_SAMPLE = 48


def is_random(value: str) -> bool:
    """Letters, or letters with digits, in no order that words have."""
    sample = value[:_SAMPLE]
    return sample.isascii() and _oddness(sample) >= _RANDOM_FROM and not is_a_name(sample)


def is_a_name(value: str) -> bool:
    """One full of abbreviations, such as EVP_PKEY_CTX_get0 or xmlSecKeyCtxPtr, is odd too."""
    parts = value.split("_")
    if len(parts) > 2 and all(len(part) < 12 and not has_both_cases(part[1:]) for part in parts):
        return True

    words = re.findall(r"[A-Z][a-z]{2,}|[a-z]{3,}", value) if has_both_cases(value) else []
    return sum(len(word) for word in words if not _oddness(word)) > 0.4 * len(value)


def is_hex(value: str) -> bool:
    """A UUID counts too."""
    return len(value) >= 16 and not value.removeprefix("0x").strip("0123456789abcdefABCDEF-")


def has_both_cases(value: str) -> bool:
    return value != value.lower() and value != value.upper()


def _oddness(value: str) -> float:
    """The share of neighbouring characters that would be rare within a word or a number."""
    odd = pairs = 0

    for first, second in pairwise(value):
        if first.isalpha() and second.isalpha():
            is_a_hump = first.islower() and second.isupper()
            odd += is_a_hump or second.lower() not in _FOLLOWS[first.lower()]
        elif first.isalnum() and second.isalnum():
            odd += first.isdigit() != second.isdigit()
        else:
            continue

        pairs += 1

    return odd / max(pairs, 6)
