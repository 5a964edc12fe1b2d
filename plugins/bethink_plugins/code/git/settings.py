from typing import Annotated

from msgspec import Meta

from bethink import Settings


class GitSettings(Settings, frozen=True):
    max_commits: Annotated[int, Meta(ge=0, le=10_000_000)] = 5000
