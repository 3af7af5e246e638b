"""A run, or a part of one."""

import json
from typing import TYPE_CHECKING, Any, Literal

from . import _core
from ._arguments import Bound, Names, Ranks, StrPath, Time, filled, time_and_ranks, word, words
from ._communication import Communication
from ._errors import Error
from ._events import Call, Range, Work
from ._frames import frame_of
from ._records import Table, preformatted
from ._results import Result, judged, within_bounds
from ._tree import Tree
from ._triage import Triage

if TYPE_CHECKING:
    import pandas

VIEWS = ("top_down", "bottom_up", "flat", "hot_path")


class Scope:
    """A whole run, or every instance of a range in it. GPU work belongs where its call does.

    Where an answer could be wrong, as when records were lost, a method raises `CannotTellError`.
    Those that take `allow_doubts` can answer all the same.
    """

    def __init__(self, native: _core.Scope) -> None:
        self._native = native

    def instances(self) -> list["Scope"]:
        """Each instance of the range alone."""
        return [Scope(native) for native in self._native.instances()]

    def together(self) -> "Scope":
        """All instances as one, so that assertions are about their sum."""
        return Scope(self._native.together())

    def kernel(self, name: str) -> "Scope":
        """Only the launches of these kernels: a plain name, mangled name, glob or /regex/."""
        return Scope(self._native.kernel(name))

    def ranges(self) -> Table[Range]:
        """The ranges that were selected; of a whole run, all of them."""
        return Table(map(Range, self._native.ranges()))

    def calls(self) -> Table[Call]:
        """The CUDA calls, in order."""
        return Table(map(Call, self._native.calls()))

    def launches(self) -> Table[Work]:
        """The kernels that ran, in the order of their calls."""
        return Table(map(Work, self._native.launches()))

    def copies(self) -> Table[Work]:
        """The copies, in the order of their calls."""
        return Table(map(Work, self._native.copies()))

    def to_pandas(
        self, table: Literal["launches", "copies", "calls"] = "launches"
    ) -> "pandas.DataFrame":
        """What `launches()`, `copies()` or `calls()` lists, without an object for each row."""
        return frame_of(self._native, table)

    def total(self, quantity: str) -> int:
        """A quantity of the check file, such as "synchronisations", over all instances."""
        return self._native.total(quantity)

    def has(self, **bounds: Bound) -> Result:
        """Whether each instance keeps a check file's bounds: `launches=4, streams="<= 2"`."""
        return within_bounds(self._native.check_quantity, bounds)

    def makes(self, call: str, count: Bound = ">= 1") -> Result:
        """Whether each instance makes so many calls that fit a name or a glob."""
        return judged(self._native.check_call_count, call, str(count))

    def runs(self, operator: str, count: Bound = ">= 1") -> Result:
        """Whether each instance runs so many of PyTorch's operators that fit a name or a glob."""
        return judged(self._native.check_operator_count, operator, str(count))

    def spends(self, operator: str, gpu_ns: Bound) -> Result:
        """Whether these operators start GPU work of this length in each instance."""
        return judged(self._native.check_operator_ns, operator, str(gpu_ns))

    def makes_exactly(self, *calls: str) -> Result:
        """Whether each instance makes these calls, in this order, and no others."""
        return judged(self._native.check_calls, calls)

    def launches_exactly(self, *kernels: str) -> Result:
        """Whether each instance launches these kernels, in this order, and no others."""
        return judged(self._native.check_kernels, kernels)

    def metric(self, expression: str) -> float:
        """Of a profile: the value of an expression such as "sum(load_sectors)" or "duration"."""
        return self._native.metric(expression)

    def metrics(self, *expressions: str, allow_doubts: bool = False) -> Table[dict[str, Any]]:
        """Of a profile: for each launch its `id`, `kernel`, `range` and these metrics or groups."""
        data, _, _ = self._native.metrics(expressions, allow_doubts)
        launches = json.loads(data)["launches"]
        for launch in launches:
            launch.update(launch.pop("metrics"))
        return Table(launches)

    def satisfies(self, claim: str) -> Result:
        """Whether each launch of a profile keeps a claim such as "load_sectors <= 4096"."""
        return judged(self._native.check_metrics, claim)

    def triage(
        self, *, binary: StrPath = "", instructions: bool = False, allow_doubts: bool = False
    ) -> Triage:
        """What holds each launch back, as `assay triage` says it."""
        return Triage._of(self._native.triage(word(binary), instructions, allow_doubts))

    def communication(self, *, allow_doubts: bool = False) -> Communication:
        """The collectives, their overlap with computation, and the straggler."""
        return Communication._of(self._native.communication(allow_doubts))

    def tree(
        self,
        view: Literal["top_down", "bottom_up", "flat", "hot_path"] = "top_down",
        *,
        metric: str | None = None,
        columns: Names = None,
        detail: Literal["functions", "loops", "lines", "instructions"] | None = None,
        hide: Names = None,
        collapse: Names = None,
        focus: str | None = None,
        fold: bool = False,
        rank: int | None = None,
        allow_doubts: bool = False,
    ) -> Tree:
        """Where the time went, over all instances. The options are those of `assay tree`."""
        if view not in VIEWS:
            raise ValueError(f"the view is one of {', '.join(VIEWS)}, not {view!r}")
        request = filled(
            _core.TreeRequest(),
            **{name: view == name for name in VIEWS[1:]},
            metric=metric,
            columns=words(columns),
            detail=detail,
            hidden=words(hide),
            collapsed=words(collapse),
            focus=focus,
            folds=fold,
            rank=rank,
        )
        return Tree(*self._native.tree(request, allow_doubts))

    def tree_value(self, formula: str) -> float:
        """The value of a formula such as "frame('solve', gpu_ns)"."""
        return self._native.tree_value(formula)

    def tree_satisfies(self, claim: str) -> Result:
        """Whether the tree keeps a claim such as "frame('MPI_*', cpu_ns) < 0.1 * cpu_ns"."""
        return judged(self._native.check_tree, claim)

    def export(
        self,
        output: StrPath,
        *,
        format: Literal["perfetto", "chrome", "folded", "csv"] | None = None,
        start: Time = None,
        end: Time = None,
        ranks: Ranks = None,
        metric: str = "",
        allow_doubts: bool = False,
    ) -> None:
        """Write it for another tool, as `assay export` does. Times are such as "1.5s"."""
        self._native.export(
            word(output), format or "", *time_and_ranks(start, end, ranks), metric, allow_doubts
        )

    def summary(self) -> str:
        """The text of `assay show`."""
        return self._native.summary()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._native.description()}>"

    def _repr_html_(self) -> str | None:
        try:
            return preformatted(self.summary())
        except Error:
            return None
