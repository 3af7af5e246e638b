"""Kernels."""

import json
from typing import Any

from . import _core
from ._arguments import Bound
from ._code import Details, Graph, Instruction, Listing, Match
from ._errors import Error
from ._pattern import PatternLike, native_pattern
from ._records import Table
from ._results import Result, judged, within_bounds


class Kernel:
    """A kernel in every form that its binary holds it.

    Each architecture, cubin and template instance that the name selects is a *variant*. Assertions
    judge all of them. A property raises if they differ in it; `on` and `variants` narrow them.
    """

    def __init__(self, native: _core.Kernel) -> None:
        self._native = native

    def variants(self) -> "Table[Kernel]":
        """Each variant alone."""
        return Table(map(Kernel, self._native.variants()))

    def on(self, arch: str | int) -> "Kernel":
        """The variants for one architecture, such as "sm_90" or 90. That includes sm_90a."""
        return Kernel(self._native.on(str(arch)))

    def without(self, name: str) -> "Kernel":
        """The variants that this name, glob or /regex/ does not match."""
        return Kernel(self._native.without(name))

    def loop(self, which: str) -> "Kernel":
        """The same kernel, where patterns are looked for only in a loop.

        `which` is "innermost", "hottest", "gemm.cu:42" or "hottest at gemm.cu:42".
        """
        return Kernel(self._native.loop(which))

    @property
    def name(self) -> str:
        """With namespaces and template arguments, but no parameters."""
        return self._native.name()

    @property
    def mangled(self) -> str:
        """The symbol."""
        return self._native.mangled()

    @property
    def arch(self) -> str:
        """Such as "sm_90a"."""
        return self._native.arch()

    @property
    def registers(self) -> int:
        """For each thread."""
        return self._native.registers()

    @property
    def stack_bytes(self) -> int:
        """For each thread. Spills count here."""
        return self._native.stack_bytes()

    @property
    def shared_bytes(self) -> int:
        """Static shared memory."""
        return self._native.shared_bytes()

    @property
    def max_threads(self) -> int | None:
        """From the launch bounds, if there are any."""
        return self._native.max_threads()

    def occupancy(self, block_size: int, dynamic_shared_bytes: int = 0) -> float:
        """The theoretical occupancy, in percent."""
        return self._native.occupancy(block_size, dynamic_shared_bytes)

    def contains(self, pattern: PatternLike, count: Bound = ">= 1") -> Result:
        """Whether each variant has so many matches: `2`, `"<= 4"` or `"2..4"`."""
        return judged(self._native.check_count, native_pattern(pattern), str(count))

    def lacks(self, pattern: PatternLike) -> Result:
        """Whether no variant has a match."""
        return self.contains(pattern, 0)

    def has(self, **bounds: Bound) -> Result:
        """Whether each variant keeps a check file's bounds: `registers="<= 32", stack_bytes=0`."""
        return within_bounds(self._native.check_quantity, bounds)

    def find(self, pattern: PatternLike, *, overlapping: bool = True) -> Table[Match]:
        """The matches in all variants, and in what they call."""
        return Table(map(Match, self._native.find(native_pattern(pattern), overlapping)))

    def find_unique(self, pattern: PatternLike) -> Match:
        """The only match. It raises, with the nearest miss, unless there is exactly one."""
        return Match(self._native.find_unique(native_pattern(pattern)))

    def instructions(self) -> Table[Instruction]:
        """The code of the only variant."""
        return Table(map(Instruction, self._native.instructions()))

    def listing(self, *, control: bool = False, live: bool = False) -> Listing:
        """That code with its source lines, and on request control codes and live registers."""
        return Listing._of(self._native.listing(control, live))

    def graph(self) -> Graph:
        """The control-flow graph of the only variant."""
        document, dot = self._native.graph()
        return Graph._of(document, _dot=dot)

    def details(self) -> Details:
        """The parameters, constant banks, attributes and register use of the only variant."""
        data, text, status = self._native.details()
        [fields] = json.loads(data)["functions"]
        return Details({**fields, "_text": text, "_status": status})

    def __repr__(self) -> str:
        return f"<Kernel {self._native.description()}>"

    def _repr_html_(self) -> str:
        return self.variants()._repr_html_()

    def _row(self) -> dict[str, Any]:
        def if_known(name: str) -> Any:
            try:
                return getattr(self, name)
            except Error:
                return None

        names = ("name", "arch", "registers", "stack_bytes", "shared_bytes", "max_threads")
        return {name: if_known(name) for name in names}
