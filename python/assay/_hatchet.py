"""Hands a call tree to Hatchet."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import hatchet

    from ._tree import TreeNode

TIMES = ("real_ns", "cpu_ns", "gpu_ns")


def _frame_of(node: "TreeNode") -> dict[str, Any]:
    """Hatchet tells siblings apart, and pairs the nodes of two trees, by these attributes."""
    place = {"module": node.module or "", "file": node.file or "", "line": node.line or 0}
    return {"name": node.name, "type": node.kind, **place}


def graph_frame(root: "TreeNode") -> "hatchet.GraphFrame":
    try:
        import hatchet
        from hatchet.frame import Frame
        from hatchet.graph import Graph
        from hatchet.node import Node
    except ImportError as error:
        raise ImportError(
            "to_hatchet() needs Hatchet: pip install 'cuda-assay[hatchet]'"
        ) from error
    import pandas

    nodes = {id(root): Node(Frame(_frame_of(root)), None)}
    rows = []
    for one in root.walk():
        node = nodes[id(one)]
        for child in one.children:
            nodes[id(child)] = Node(Frame(_frame_of(child)), node)
            node.add_child(nodes[id(child)])
        inclusive = {f"{metric} (inc)": value for metric, value in one.inclusive.items()}
        rows.append({"node": node, **_frame_of(one), **one.exclusive, **inclusive, **one.columns})
    graph = Graph([nodes[id(root)]])
    graph.enumerate_traverse()
    metrics = list(root.inclusive)
    usual = next((name for name in (*TIMES, *metrics) if root.inclusive.get(name)), metrics[0])
    return hatchet.GraphFrame(
        graph,
        pandas.DataFrame(rows).set_index("node").sort_index(),
        exc_metrics=metrics,
        inc_metrics=[f"{metric} (inc)" for metric in metrics],
        default_metric=usual,
    )
