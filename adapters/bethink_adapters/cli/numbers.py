"""Reads an option's number as any request's is read."""

from contextlib import suppress
from typing import Any

import click


class WholeNumber(click.IntRange):
    """It also takes `3.0`."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, str):
            import msgspec  # slow to import, and a default needs no reading

            with suppress(msgspec.ValidationError):
                value = msgspec.convert(value, int, strict=False)

        return super().convert(value, param, ctx)
