from typing import Annotated

from msgspec import Meta

from bethink import Settings


class BackupSettings(Settings, frozen=True):
    every_minutes: Annotated[float, Meta(gt=0, le=5_000_000)] = 1440
    # Of each kind that Bethink takes by itself.
    keep: Annotated[int, Meta(ge=1)] = 7
