"""Replaces secrets and <private> spans before any plugin stores them."""

import re
from collections.abc import Iterator

from bethink import Check, Filtered, Host, Purges, Settings, hookimpl
from bethink.filtering import TextFilter
from bethink_plugins.agents.redaction.stored import StoredSecrets
from bethink_support.secrets import redact


class RedactionSettings(Settings, frozen=True):
    patterns: list[str] = []

    def __post_init__(self) -> None:
        for pattern in self.patterns:
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None


@hookimpl
def bethink_settings() -> type[Settings]:
    return RedactionSettings


@hookimpl
def bethink_text_filters(host: Host) -> Iterator[TextFilter]:
    extra = _patterns(host)

    def without_secrets(text: str, name: str) -> Filtered:
        text, kinds = redact(text, name, extra)
        return Filtered(text, tuple(f"Redacted before storage: {kind}" for kind in sorted(kinds)))

    yield without_secrets


@hookimpl(trylast=True)  # damaged text is repaired first, or it would get a new checksum
def bethink_checks(host: Host) -> Iterator[Check]:
    if purges := host.optional(Purges):
        yield Check("secrets", StoredSecrets(purges, _patterns(host)).check)


def _patterns(host: Host) -> list[re.Pattern[str]]:
    return [re.compile(pattern) for pattern in host.settings(RedactionSettings).patterns]
