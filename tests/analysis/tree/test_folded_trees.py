"""Trees of programs that run on a framework."""

import sys

import pytest
from recordings import edited, rows, run_of, value
from sampled import sample
from support import assay
from trees import assert_reconciles, named, nodes, only, total, tree

TORCH = "/venv/lib/python3.12/site-packages/torch/nn/modules"
HELPED = "tid <> pid"


@pytest.fixture(scope="module")
def with_operators(tmp_path_factory):
    """Each call of train.py lies in an operator of one line, or in the backward pass of that."""
    script = f"""
        INSERT INTO provenance VALUES ('operators', 'recorded');
        INSERT INTO frame_rows VALUES (1, 'root', '(all)', NULL, NULL, NULL, 0),
          (2, 'python', 'step', 'model.py', NULL, NULL, 0),
          (3, 'python', 'Module._call_impl', 'module.py', '/gone/model.py', 2, 0),
          (4, 'module', 'Linear_0', NULL, '{TORCH}/module.py', 1790, 0),
          (5, 'python', 'Linear.forward', 'linear.py', NULL, NULL, 0),
          (6, 'line', 'linear.py:134', NULL, '{TORCH}/linear.py', 134, 0);
        INSERT INTO path_rows VALUES (1, NULL, 2), (2, 1, 3), (3, 2, 4), (4, 3, 5), (5, 4, 6);
        INSERT INTO files VALUES (NULL, 'source', '/gone/model.py',
          'def step():' || char(13, 10) || '    return layer(batch)');
        INSERT INTO operator_names VALUES (1, 'aten::mm', ''),
          (2, 'autograd::engine::evaluate_function: MmBackward0', '');
        INSERT INTO operator_rows SELECT NULL, 1 + ({HELPED}), pid, tid, start_ns, end_ns, NULL,
          iif({HELPED}, 1, NULL), iif({HELPED}, NULL, 5) FROM call_rows ORDER BY id;"""
    return edited(run_of("train"), tmp_path_factory.mktemp("operators"), script)


def gpu_time(run, condition="1"):
    kinds = ("launches", "copies", "memsets")
    query = "SELECT coalesce(sum(end_ns - start_ns), 0) FROM {} WHERE " + condition
    return sum(value(run, query.format(kind)) for kind in kinds)


def test_the_folded_tree_leads_from_the_line_through_the_module_to_the_operator(with_operators):
    root = tree(with_operators, "--fold")
    assert_reconciles(root)
    assert root["inclusive"] == tree(with_operators)["inclusive"]
    layer = only(only(named(root, "step")[0], "forward"), "Linear_0")
    assert (layer["kind"], layer["file"], layer["line"]) == ("module", "/gone/model.py", 2)
    assert [(node["name"], node["kind"]) for node in layer["children"]] == [
        ("aten::mm", "operator")
    ]
    backward = total(root, "backward", "Linear_0", "(backward)", "MmBackward0", metric="gpu_ns")
    assert backward == gpu_time(with_operators, HELPED) > 0


def test_operators_add_nothing_to_the_tree_of_json_and_claims(with_operators):
    assert tree(with_operators) == tree(run_of("train"))


def test_time_is_given_by_operator_module_and_line(with_operators):
    whole, backward = gpu_time(with_operators), gpu_time(with_operators, HELPED)
    flat = tree(with_operators, "--fold", "--flat")["children"]
    own = {node["name"]: node["exclusive"].get("gpu_ns") for node in flat}
    assert (own["aten::mm"], own["MmBackward0"]) == (whole - backward, backward)
    assert own["Linear_0"] == whole
    assert [node["kind"] for node in flat[:4]] == [*["operator"] * 3, "module"]
    [line] = tree(with_operators, "--fold", "--source")["children"]
    assert (line["name"], line["exclusive"]["gpu_ns"]) == ("model.py:2", whole)
    assert "return layer(batch)" in assay("tree", with_operators, "--source").stdout


def test_a_run_without_operators_folds_to_pytorchs_entry_points():
    run = run_of("stacks-train")
    folded, recorded = tree(run, "--fold"), tree(run)
    assert_reconciles(folded)
    assert folded["inclusive"] == recorded["inclusive"]
    assert not [node for node in nodes(folded) if "libtorch" in node.get("module", "")]
    for name in ("at::_ops::mm::call", "forward", "backward"):
        assert total(folded, name, metric="gpu_ns") == total(recorded, name, metric="gpu_ns") > 0
    assert "wrap_kernel_functor" not in assay("tree", run).stdout
    assert "wrap_kernel_functor" in assay("tree", run, "--no-fold").stdout
    assert "Module._call_impl" in assay("tree", run, "--collapse", "Module._call_impl").stdout


def test_a_program_without_a_framework_is_not_folded():
    assert tree(run_of("cpu-paths"), "--fold") == tree(run_of("cpu-paths"))


def test_kernels_that_are_shown_together_have_names_of_their_own():
    lines = assay("tree", run_of("train"), "--flat", "--min", 0).stdout.splitlines()
    start = lines[0].index("frame")
    names = [line[start:].strip() for line in lines if "<<<>>>" in line]
    assert len(set(names)) == value(run_of("train"), "SELECT count(*) FROM kernel_names")
    assert any(name.startswith("multi_tensor_apply") and "Sqrt" in name for name in names)


def test_a_run_keeps_the_users_python_and_folds_the_standard_library(tmp_path):
    script = tmp_path / "work.py"
    script.write_text(
        "import random, time\n"
        "while time.process_time() < 0.3: random.sample(range(9999), 5000)  # the costly line\n"
    )
    command = (sys.executable, "-I", "-S", "work.py")
    assert rows(sample(tmp_path, *command, options=["--no-sources"]), "SELECT * FROM files") == []
    run = sample(tmp_path, *command)
    script.unlink()
    assert rows(run, "SELECT kind, name FROM files") == [("source", str(script))]
    assert "# the costly line" in assay("tree", run, "--source").stdout
    entry = only(tree(run, "--fold"), "Random.sample")
    assert (entry["line"], entry["children"]) == (2, [])
    assert entry["inclusive"]["cpu_ns"] == pytest.approx(total(tree(run), "Random.sample"), rel=0.2)
