"""Runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import _core
from ._arguments import StrPath, word
from ._binary import Binary
from ._events import Call, Loss, Work
from ._records import Table
from ._scope import Scope


class Run(Scope):
    """A run file, a report of Nsight, or ncu's CSV. As a `Scope`, it is the whole run.

    If its program ended with another status than `exit_status`, it may have stopped short, and
    questions about it raise `CannotTellError`.
    """

    _native: _core.Run

    def __init__(self, path: StrPath, *, exit_status: int = 0) -> None:
        super().__init__(_core.open_run(os.fspath(path), exit_status))
        self.path: Path | None = Path(path).absolute()

    @classmethod
    def _of(cls, native: _core.Run, path: StrPath | None = None) -> "Run":
        run = cls.__new__(cls)
        run._native, run.path = native, None if path is None else Path(path).absolute()
        return run

    def range(
        self, path: str, *, any_thread: bool = False, helper_threads: bool | None = None
    ) -> Scope:
        """Every instance of a range, such as "step/solve".

        A push/pop range holds the calls of its own thread, or with `any_thread` of its process.
        `helper_threads` adds only threads with no range of their own, as PyTorch's backward pass.
        If it is left out, an assertion cannot tell where their work would change its verdict.
        """
        is_stated = helper_threads is not None
        return Scope(self._native.range(path, any_thread, bool(helper_threads), is_stated))

    def work_of(self, call: Call) -> Table[Work]:
        """What a call had the GPU do."""
        work = self._native.work_of(call.id, call.pid, call.start_ns, call.end_ns)
        return Table(map(Work, work))

    def call_of(self, work: Work) -> Call | None:
        """The call that started this work, if it was recorded."""
        call = self._native.call_of(work.call_id or 0)
        return None if call is None else Call(call)

    def sql(self, query: str) -> Table[dict[str, Any]]:
        """The rows of one read-only statement. It answers whatever was lost."""
        columns, rows = self._native.sql(query)
        return Table((dict(zip(columns, row, strict=True)) for row in rows), columns)

    def binary(self) -> Binary:
        """The code that ran, in a profile or a trace with `pc`. The latter has JIT kernels too."""
        return Binary._of(self._native.binary())

    @property
    def provenance(self) -> dict[str, str]:
        """The command, the GPU, the driver and the like."""
        return self._native.provenance()

    @property
    def losses(self) -> Table[Loss]:
        """The records that are missing."""
        return Table(map(Loss, self._native.losses()))

    @property
    def notes(self) -> list[str]:
        """From recording: why the cache was not used, and any warnings."""
        return self._native.notes()

    @property
    def is_cached(self) -> bool:
        """Whether it came from the cache, so that the program was not run."""
        return self._native.is_cached()

    def save(self, path: StrPath) -> None:
        """Write it as a run file. No other kind of file is overwritten."""
        self._native.save(os.fspath(path))


def load(path: StrPath) -> Binary | Run:
    """Open a binary or a run, told apart by content."""
    return Run(path) if _core.looks_like_run(os.fspath(path)) else Binary(path)


def merge(folder: StrPath, output: StrPath) -> Run:
    """Merge the runs of MPI ranks. Those that are missing are in the result's `losses`."""
    _core.merge(os.fspath(folder), os.fspath(output))
    return Run(output)


@contextmanager
def path_of(run: Run | StrPath | None) -> Iterator[str | None]:
    if not isinstance(run, Run):
        yield None if run is None else word(run)
        return
    import tempfile

    # Its own file may have been recorded over since.
    with tempfile.TemporaryDirectory() as folder:
        run.save(path := Path(folder, run.path.name if run.path else "run.assay"))
        yield str(path)
