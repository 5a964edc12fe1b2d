"""Regular work on the store. Each policy is a plugin, and `runner` runs them all."""

from typing import Annotated

from msgspec import Meta

Minutes = Annotated[float, Meta(gt=0, le=5_000_000)]
Days = Annotated[float, Meta(gt=0, le=100_000)]
