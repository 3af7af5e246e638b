"""What `assay advise` says about kernels."""

from typing import Any

from ._records import Record, Table
from ._results import Report


class Advice(Record):
    """One thing to mend in a kernel. `file` and `line` need -lineinfo."""

    id: str
    message: str
    file: str | None
    line: int | None
    loop_depth: int


class Access(Record):
    """One memory instruction. `cost` is in sectors or wavefronts for a warp, if that is certain."""

    offset: int
    space: str
    operation: str
    bits: int
    cost: int | None
    ideal: int | None
    least: int | None
    most: int | None
    usual: int | None
    reason: str | None
    file: str | None
    line: int | None


class KernelAdvice(Record):
    """The advice on one kernel, the most important first, and what it rests on."""

    name: str
    mangled: str
    arch: str
    block: list[int]
    block_from: str
    advice: Table[Advice]
    accesses: Table[Access]
    loops: Table[dict[str, Any]]
    peaks: Table[dict[str, Any]]


class AdviceReport(Report):
    """The advice on each kernel of a binary."""

    kernels: Table[KernelAdvice]
    device_functions: Table[KernelAdvice]
