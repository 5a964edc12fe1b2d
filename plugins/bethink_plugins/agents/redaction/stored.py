"""The doctor's search for secrets that were stored before the patterns knew them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bethink import Finding, Purges
from bethink_support.listing import first_few
from bethink_support.purging import PREVIEW
from bethink_support.secrets import redact

_IDS_SHOWN = 10
# How bytes that are not UTF-8 arrive. A marker in an image or an archive would only break it.
_BINARY = re.compile("[\udc80-\udcff]")
_ADVICE = (
    "Look at them if you like. `bethink doctor --fix` redacts them for good, in the backups too"
)


@dataclass
class StoredSecrets:
    purges: Purges
    patterns: Sequence[re.Pattern[str]]
    _kinds: set[str] = field(default_factory=set, init=False)

    def check(self, fix: bool) -> Iterator[Finding]:
        """No finding shows a secret. Only one in the store has the backups searched too."""
        result = self.purges.redact(self._redact, dry_run=True)
        if not result.found:
            return
        if fix:
            result = self.purges.redact(self._redact)

        kinds = ", ".join(sorted(self._kinds))
        places = "".join(f"\n{self._listed(*place)}" for place in result.found.items())
        if not fix:
            yield Finding(problem=f"Stored secrets ({kinds}) are in:{places}", advice=_ADVICE)
            return

        done = f"Secrets ({kinds}) are purged; change any that are still in use. They were in:"
        yield from (Finding(problem=text, fixed=True) for text in [done + places, *result.warnings])
        for path in result.backups:
            yield Finding(problem=f"{path} may still hold them", advice="Delete it")

    def _redact(self, text: str, name: str) -> str:
        if _BINARY.search(text):
            return text

        text, kinds = redact(text, "" if name == PREVIEW else name, self.patterns)
        self._kinds |= kinds
        return text

    def _listed(self, kind: str, ids: list[str]) -> str:
        # A chat's or a session's id is the user's text too.
        shown = [redact(id, "id", self.patterns)[0] for id in ids[:_IDS_SHOWN]]
        return f"{kind}: {first_few(shown, _IDS_SHOWN, len(ids))}"
