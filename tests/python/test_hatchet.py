"""A tree goes to Hatchet, which is too large for the tests to install."""

import sys

import assay
import pytest
from hpctoolkit_files import solver


def test_the_frame_has_every_node_and_hatchet_can_compute_with_it(tmp_path):
    pytest.importorskip("hatchet")
    tree = assay.Run(solver(tmp_path / "old")).tree()
    old, new = tree.to_hatchet(), assay.Run(solver(tmp_path / "new", wait=3)).tree().to_hatchet()
    assert len(old.dataframe) == len(list(tree.root.walk())) and "read_input" in old.tree()
    given = list(old.dataframe["cpu_ns (inc)"])
    old.update_inclusive_columns()
    assert list(old.dataframe["cpu_ns (inc)"]) == given and given[0] == 20e9
    change = (new - old).dataframe.set_index("name")["cpu_ns (inc)"]
    assert (change["MPI_Allreduce"], change["solve"]) == (4e9, 0)


def test_without_hatchet_the_error_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "hatchet", None)
    tree = assay.Run(solver(tmp_path)).tree()
    with pytest.raises(ImportError, match=r"cuda-assay\[hatchet\]"):
        tree.to_hatchet()
    assert tree.to_pandas()["self(cpu_ns)"].sum() == 20e9
