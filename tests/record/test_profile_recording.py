"""`assay profile` and `assay compare` on a GPU."""

import json
import sys

import pytest
from recordings import PROGRAMS, diagnosis, expect, need_gpu, rows
from support import ROOT, assay, assay_json, refusal


@pytest.fixture(params=["assay", "ncu"])
def tool(request):
    need_gpu()
    if request.param == "ncu" and diagnosis("ncu").startswith("none"):
        pytest.skip("there is no ncu")
    return request.param


def profile(folder, options, *command):
    run = folder / "run.assay"
    words = ["--metrics", "instructions", *options.split(), "--", *command]
    return run, assay("profile", "-o", run, *words, cwd=PROGRAMS, status=None).stderr


def kernels(run):
    return [name for (name,) in rows(run, "SELECT name FROM launches ORDER BY id")]


def test_launches_are_chosen_by_range_and_count(tool, tmp_path):
    options = f"--tool {tool} --include cases --exclude cases/strided_copy --skip 1 --count 2"
    run, _ = profile(tmp_path, options, "./bottlenecks")
    assert kernels(run) == ["fma_bound", "pointer_chase"]
    expect(run, 'metrics = ["max(instructions) > 0"]')
    expect(run, 'metrics = ["sum(instructions) > 0"]', "cannot_tell", "--skip 1 --count 2")


def test_the_steps_of_a_range_path_keep_their_order(tmp_path):
    need_gpu()
    run, _ = profile(
        tmp_path, "--include cases/fma_bound --include spilling/cases", "./bottlenecks"
    )
    assert kernels(run) == ["fma_bound"]


def test_child_processes_take_turns_at_the_counters(tmp_path):
    need_gpu()
    run, said = profile(tmp_path, "", "./scenarios", "children")
    counts = rows(run, "SELECT count(*) FROM launches GROUP BY pid ORDER BY 1")
    assert len(counts) == 3 and counts[-1] == (6,), said


def test_counters_are_taken_again_after_a_pause(tmp_path):
    need_gpu()
    run, said = profile(tmp_path, "-k tick --skip 5002", "./scenarios", "flood")
    assert len(kernels(run)) == 4 and "lost" not in said


def test_repeats_give_a_spread(tmp_path):
    need_gpu()
    run, _ = profile(tmp_path, "--repeats 2 --count 1 --metrics pipes", "./workload", "100")
    assert rows(run, "SELECT spread FROM metrics WHERE name = 'smsp__inst_executed.sum'") == [(0,)]


@pytest.mark.parametrize(
    ("options", "says"),
    [("-k iterat", "iterate"), ("--metrics smsp__inst_execuded.sum", "smsp__inst_executed")],
)
def test_a_wrong_name_gets_a_suggestion(options, says, tmp_path):
    need_gpu()
    run, said = profile(tmp_path, options, "./workload", "100")
    assert says in said and kernels(run) == []


def test_compare_finds_a_planted_slowdown():
    need_gpu()
    both = ["./workload", "{}", "--versus", "./workload", "{}", "20"]
    options = ["--json", "--rounds=4", "--shape=2000", "--range=step"]
    assert (
        '"verdict":"slower"'
        in assay("compare", *options, "--", *both, cwd=PROGRAMS, status=1).stdout
    )


def test_compare_counts_the_work_of_the_autograd_thread():
    need_gpu()
    pytest.importorskip("torch")
    train = [sys.executable, ROOT / "tests/programs/train.py", "1"]
    options = ["--json", "--rounds=3", "--warm-up=0", "--range=backward"]
    said = assay("compare", *options, "--", *train, "--versus", *train, status=None)
    # The calling thread launches only a fill of some microseconds.
    whole = json.loads(said.stdout)["ranges"][0]
    assert whole["gpu"]["old_ns"] == whole["old_ns"] > 1e6
    assert whole["wall"]["old_ns"] > 1e5


def test_a_wrong_catalogue_name_is_refused_before_the_program_runs(tmp_path):
    said = refusal("profile", "--metrics", "load_secters", "--", "touch", "ran", cwd=tmp_path)
    assert "load_sectors" in said and not (tmp_path / "ran").exists()


def test_compare_refuses_a_program_without_gpu_work():
    idle = [sys.executable, "-c", "pass"]
    assert "CUDA" in refusal("compare", "--", *idle, "--versus", *idle)
    assert "{}" in refusal("compare", "--shape=1", "--", *idle, "--versus", *idle)


def test_every_named_metric_has_a_group_and_a_definition():
    listed = assay_json("metrics")["metrics"]
    assert len(listed) > 70 and all(one["group"] and one["definition"] for one in listed)
