"""One text, as people's editors save it."""

import pytest

FORMS = {
    "clean": lambda text: text.encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
}

each_form = pytest.mark.parametrize("save", FORMS.values(), ids=FORMS)
