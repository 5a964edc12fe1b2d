"""One text, as people's editors save it."""

import pytest

FORMS = {
    "clean": lambda text: text.encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
}

each_form = pytest.mark.parametrize("save", FORMS.values(), ids=FORMS)

each_legacy_encoding = pytest.mark.parametrize(
    ("text", "encoding"),
    [("Καλημέρα κόσμε", "cp1253"), ("Привет, мир", "cp1251"), ("Café crème", "cp1252")],
)
