"""A line of an export."""

from typing import NamedTuple

from bethink.operations import Record


class Exported(NamedTuple):
    type: str
    data: Record
