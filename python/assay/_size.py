"""Where the bytes of GPU code go."""

from typing import Literal

from ._records import Record, Table
from ._results import Report

SizeView = Literal["arch", "kernel", "template", "source", "file"]


class SizeRow(Record):
    """The bytes of one architecture, kernel, template, source or file, as they are stored."""

    name: str
    bytes: int
    unpacked_bytes: int
    functions: int
    old_bytes: int | None = None


class Duplicate(Record):
    """Machine code that is there again for the same architecture, and what the copies take."""

    name: str
    other_names: list[str]
    archs: list[str]
    copies: int
    bytes: int


class Size(Report):
    """The size of a file's GPU code. The rows add up to `bytes`."""

    bytes: int
    unpacked_bytes: int
    old_bytes: int | None = None
    rows: Table[SizeRow]
    duplicate_bytes: int
    duplicates: Table[Duplicate]
