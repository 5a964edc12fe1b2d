"""A line of an export."""

from typing import NamedTuple

from bethink.operations import Record

FORMAT_VERSION = 1


class Exported(NamedTuple):
    type: str
    data: Record
