"""The peak of memory, its holders, and checks on it."""

import json

import pytest
from recordings import edited, expect, run_of, value
from support import assay_json
from torch_traces import LLAMA

SOURCES = pytest.mark.parametrize("source", ["replayed", "live"])
MEBIBYTE = 1 << 20


def pools_of(run, *options):
    found = assay_json("show", run, "--section", "memory", *options)["memory"]
    for pool in found:
        assert sum(holder["bytes"] for holder in pool["holders"]) == pool["peak_bytes"]
    return {pool["pool"]: pool for pool in found}


@SOURCES
@pytest.mark.parametrize("name", ["torch-plain", "torch-shapes", "torch-graph"])
def test_the_peak_of_tensors_equals_pytorchs_own(name, source):
    run = run_of(name, source)
    peak = json.loads(value(run, "select name from marks order by id desc limit 1"))["peak"]
    pools = pools_of(run)
    assert pools["tensors"]["peak_bytes"] == peak <= pools["cuda"]["peak_bytes"]
    largest = pools["tensors"]["holders"][0]
    assert (largest["bytes"], largest["function"]) == (64 * MEBIBYTE, "train")
    expect(run, f"peak_tensor_bytes = {peak}")
    expect(run, f'peak_tensor_bytes = "< {peak}"', "failed", "names the holders")


def test_a_range_has_the_peak_that_was_reached_during_it():
    run = run_of("torch-graph")
    in_steps = pools_of(run, "--range", "step")["tensors"]["peak_bytes"]
    assert 0 < in_steps < pools_of(run)["tensors"]["peak_bytes"]
    expect(run, f'range = "step"; peak_tensor_bytes = "1..{in_steps}"')


@SOURCES
def test_the_peak_of_cudas_allocations_is_not_their_sum(source):
    run = run_of("steps-allocations", source)
    pool = pools_of(run)["cuda"]
    assert (pool["peak_bytes"], pool["is_lower_bound"]) == (17 * 16 * MEBIBYTE, False)
    expect(run, f"peak_bytes = {17 * 16 * MEBIBYTE}")
    expect(run, "peak_tensor_bytes = 0", "cannot_tell", "tensors were not recorded")


def test_a_run_that_may_lack_allocations_cannot_bound_their_peak(tmp_path):
    body = 'peak_bytes = "< 1000000000000"'
    expect(run_of("capture"), f'range = "diamond"; {body}', "cannot_tell", "--capture")
    assert all(
        pool["is_lower_bound"] for pool in pools_of(run_of("timeline", "nsys-replayed")).values()
    )
    for script, says in [
        ("delete from allocations where bytes > 100000000", "no size was recorded"),
        ("insert into provenance values ('block', 'recorded')", "only `assay trace`"),
    ]:
        unsized = edited(run_of("steps-allocations"), tmp_path, script)
        expect(unsized, body, "cannot_tell", says)


def test_a_trace_of_torch_profiler_has_the_peak_with_what_came_before_it():
    pool = pools_of(LLAMA)["tensors"]
    assert round(pool["peak_bytes"] / MEBIBYTE) == 5422
    backward = [holder for holder in pool["holders"] if holder["is_backward"]]
    assert (backward[0]["bytes"], backward[0]["function"]) == (1000 * MEBIBYTE, "loss_of")
