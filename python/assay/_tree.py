"""Call trees."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ._hatchet import graph_frame
from ._records import Record, Table, preformatted

if TYPE_CHECKING:
    import hatchet
    import pandas


class TreeNode(Record):
    """One frame. `inclusive` and `exclusive` have the metrics that were recorded."""

    name: str
    kind: str
    module: str | None
    file: str | None
    line: int | None
    is_estimate: bool
    inclusive: dict[str, int]
    exclusive: dict[str, int]
    columns: dict[str, float]
    depth: int
    children: list["TreeNode"]

    def walk(self) -> Iterator["TreeNode"]:
        """This frame and all below it, each before its children."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)

    def __repr__(self) -> str:
        return f"<TreeNode {self.kind} {self.name!r}, {len(self.children)} below>"

    def _row(self) -> dict[str, Any]:
        names = ("depth", "name", "kind", "module", "file", "line")
        own = {f"self({metric})": value for metric, value in self.exclusive.items()}
        return {name: getattr(self, name) for name in names} | self.inclusive | own | self.columns


class Tree:
    """A view of a call tree. It prints as `assay tree` does."""

    def __init__(
        self, rows: list[tuple[dict[str, Any], int, dict[str, float]]], text: str, doubts: list[str]
    ) -> None:
        path: list[TreeNode] = []
        for fields, depth, columns in rows:
            node = TreeNode({**fields, "columns": columns, "depth": depth, "children": []})
            del path[depth:]
            if path:
                path[-1].children.append(node)
            path.append(node)
        self.root = path[0]
        self.doubts = doubts
        self._text = text

    def to_pandas(self) -> "pandas.DataFrame":
        """One row for each frame, in the order of `root.walk()`."""
        return Table({**node._row()} for node in self.root.walk()).to_pandas()

    def to_hatchet(self) -> "hatchet.GraphFrame":
        """The tree as a GraphFrame, which has "cpu_ns" for a frame itself, and "cpu_ns (inc)"."""
        return graph_frame(self.root)

    def __repr__(self) -> str:
        return self._text.rstrip()

    def _repr_html_(self) -> str:
        return preformatted(self._text)
