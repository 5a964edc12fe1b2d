"""How many secrets redaction catches, and how much other text it damages.

`cases` scores JSON files like those in tests/support/redaction. `sources` redacts the source files
under some folders, such as installed packages. Published code holds next to no live secrets, so
every line that changes counts as a false redaction, even an example password.
"""

import argparse
import json
import random
import re
import string
import time
from collections import Counter
from pathlib import Path

from bethink_support.secrets import redact

_DRAWS = 200
_ALPHABETS = {
    "letters and digits": string.ascii_letters + string.digits,
    "hexadecimal": "0123456789abcdef",
}
_SOURCES = ".py .pyi .js .ts .c .h .pm .go .rs .java .sh .md .rst .toml .yaml .yml".split()
# Longer lines are minified code or data.
_LONGEST_LINE = 1000


def leaks(form: str, secret: str) -> bool:
    """Even a part of it counts."""
    stored = re.sub(r"\[REDACTED .*?\]", "", redact(form.replace("{SECRET}", secret))[0])
    return any(secret[at : at + 8] in stored for at in range(max(len(secret) - 7, 1)))


def score_cases(file: Path, show: bool) -> None:
    cases, draw = json.loads(file.read_text()), random.Random(0)
    failures = {
        f"secrets, {name}": [
            leaks(form, "".join(draw.choices(alphabet, k=32))) and form
            for form in cases["secrets"] * _DRAWS
        ]
        for name, alphabet in _ALPHABETS.items()
    }
    failures["passwords"] = [leaks(*case) and case[0] for case in cases.get("passwords", [])]
    failures["ordinary"] = [redact(line)[0] != line and line for line in cases["ordinary"]]

    for name, results in failures.items():
        if results:
            print(f"{file.name}, {name}: {results.count(False) / len(results):.3f} right")
        for case, times in Counter(filter(None, results)).items() if show else ():
            print(f"  {times} x {case!r}")


def score_sources(folder: Path, show: bool) -> None:
    files = lines = changed = size = 0
    seconds = 0.0

    for file in sorted(folder.rglob("*")):
        if file.suffix not in _SOURCES or not file.is_file():
            continue

        text = file.read_text(errors="replace")
        before = text.split("\n")
        if max(map(len, before)) > _LONGEST_LINE:
            continue

        started = time.process_time()
        after = redact(text)[0].split("\n")
        seconds += time.process_time() - started

        lost = Counter(before) - Counter(after)
        files, lines, size = files + 1, lines + len(before), size + len(text)
        changed += lost.total()
        if show:
            print(*(f"{file.name}: {line.strip()}\n" for line in lost), sep="", end="")

    if not files:
        raise SystemExit(f"{folder} holds no source files")

    print(
        f"{folder}: {changed:,} of {lines:,} lines changed in {files:,} files,"
        f" {changed / lines * 100_000:.1f} per 100,000, at {size / seconds / 1e6:.1f} MB/s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["cases", "sources"])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="print each wrong line")
    options = parser.parse_args()

    for path in options.paths:
        (score_cases if options.what == "cases" else score_sources)(path, options.show)


if __name__ == "__main__":
    main()
