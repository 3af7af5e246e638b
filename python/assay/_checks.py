"""Check files and baselines."""

import json
from collections.abc import Mapping
from typing import Literal

from . import _core
from ._arguments import Archs, Names, Paths, StrPath, filled, word, words
from ._binary import selected
from ._code import Finding
from ._records import Record, Table
from ._results import Report
from ._run import Run, path_of

Status = Literal["passed", "failed", "cannot_tell"]


class Account(Record):
    """What a verdict rests on: what was examined, what was set aside, and what is in doubt."""

    examined: str
    set_aside: list[str]
    doubts: list[str]


class CheckResult(Record):
    """One check of the file."""

    name: str
    status: Status
    line: int | None
    account: Account
    notes: list[str]
    problems: Table[Finding]


class CheckReport(Report):
    """It is true if every check passed. If any cannot tell, `bool()` raises `CannotTellError`."""

    status: Status
    passed: int
    failed: int
    cannot_tell: int
    checks: Table[CheckResult]

    def __bool__(self) -> bool:
        __tracebackhide__ = True
        return self._verdict()


class BaselineUpdate(Record):
    """How many kernels a baseline now has, and how many entries changed."""

    file: str
    kernels: int
    added: int
    changed: int
    removed: int
    unread: int


def check(
    file: StrPath | None = None,
    *,
    binary: Paths = None,
    run: Run | StrPath | None = None,
    baseline: StrPath | None = None,
    kernel: Names = None,
    arch: Archs = None,
    tolerance: Mapping[str, int | str] | None = None,
    exclude: Names = None,
) -> CheckReport:
    """Run a check file, by default assay.toml. `binary` and `run` serve checks that name none.

    Or, with no file, hold `binary` to a `baseline`. The last four options go with that.
    """
    source = _source(file, binary, baseline, kernel, arch, tolerance, exclude)
    with path_of(run) as path:
        return CheckReport._of(_core.check(filled(source, run=path)))


def update_baselines(
    file: StrPath | None = None,
    *,
    binary: Paths = None,
    baseline: StrPath | None = None,
    kernel: Names = None,
    arch: Archs = None,
    run: Run | StrPath | None = None,
    exclude: Names = None,
) -> Table[BaselineUpdate]:
    """Write the baselines that `check` would read with these arguments."""
    source = _source(file, binary, baseline, kernel, arch, None, exclude)
    with path_of(run) as path:
        data, _, _ = _core.update_baselines(filled(source, run=path))
    return Table(map(BaselineUpdate, json.loads(data)["baselines"]))


def _source(
    file: StrPath | None,
    binary: Paths,
    baseline: StrPath | None,
    kernel: Names,
    arch: Archs,
    tolerance: Mapping[str, int | str] | None,
    exclude: Names,
) -> _core.CheckSource:
    if baseline is None and (kernel, arch, tolerance, exclude) != (None, None, None, None):
        raise TypeError(
            "kernel, exclude, arch and tolerance go with a baseline; a check file has its own"
        )
    if baseline is not None and (file is not None or binary is None):
        raise TypeError("a baseline goes with a binary, and without a check file")
    source = filled(
        _core.CheckSource(),
        file=word(file or baseline or "assay.toml"),
        binaries=words(binary),
        baseline=baseline and word(baseline),
        tolerances=[f"{metric}={amount}" for metric, amount in (tolerance or {}).items()],
    )
    source.select(*selected(arch, kernel), words(exclude))
    return source
