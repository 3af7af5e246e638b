"""Assertions about a loop that the check names."""

import pytest
from support import (
    assay,
    assay_json,
    compile_cuda,
    gencode,
    refusal,
    require_statuses,
    write_checks,
)

SOURCE = r"""
#define KEPT _Pragma("unroll 1")
#define FMAS(n) _Pragma("unroll") for (int u = 0; u < n; ++u) sum = fmaf(sum, sum, x[u])
extern "C" {
__global__ void phases(float* x, int n) {
  float sum = 0;
  KEPT for (int i = 0; i < n; ++i) {  // short
    sum += x[i];
  }
  KEPT for (int j = 0; j < n; ++j) {  // outer
    __syncthreads();
    KEPT for (int i = 0; i < n; ++i) {  // main
      FMAS(16);
    }
  }
  *x = sum;
}
__global__ void unrolled(float* x, int n) {
  float sum = 0;
#pragma unroll 8
  for (int i = 0; i < n; ++i) {  // copied
    sum = fmaf(sum, sum, x[i]);
  }
  *x = sum;
}
__global__ void twins(float* x, int n) {
  float sum = 0;
  KEPT for (int i = 0; i < n; ++i) { FMAS(16); }
  KEPT for (int i = 0; i < n; ++i) { FMAS(15); __syncthreads(); }
  *x = sum;
}
__global__ void with_helpers(float* x, volatile int* flag, int n) {
  KEPT for (int i = 0; i < n; ++i) {
    while (*flag != i) {}
    x[i] = sinf(x[i]);
  }
}
__global__ void straight(float* x) { *x = 1; }
}
"""
CALLS = r"""
__device__ __noinline__ void wait() { __syncthreads(); }
__device__ __noinline__ void fill(float* x, int n) { for (int i = 0; i < n; ++i) x[i] = i; }
__global__ void calls_in_loop(float* x, int n) { while (n--) { x[n] += 1; wait(); } }
__global__ void loop_in_callee(float* x, int n) { for (int i = n; i--;) x[i] += 1; fill(x, n); }
"""


def line(mark):
    return f"k.cu:{SOURCE[: SOURCE.index(f'// {mark}')].count(chr(10)) + 1}"


def about(kernel, loop, assertion):
    return f'kernel = "{kernel}"\nloop = "{loop}"\n{assertion}'


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    target = tmp_path_factory.mktemp("loops") / "k.fatbin"
    return compile_cuda(target, "-fatbin", "-lineinfo", *gencode(80, 120), source=SOURCE)


def test_each_way_to_name_a_loop(library, tmp_path):
    sixteen, no_barrier = 'count = { "fma(f32)" = 16 }', 'absent = "barrier()"'
    expected = {
        about("phases", "hottest", f"{sixteen}\n{no_barrier}"): "passed",
        about("phases", "hottest", 'contains = "add(f32)"'): "failed",
        about("phases", "innermost", no_barrier): "passed",
        about("phases", "innermost", sixteen): "failed",
        about("phases", line("main"), f"{sixteen}\n{no_barrier}"): "passed",
        about("phases", line("outer"), sixteen): "passed",
        about("phases", line("outer"), no_barrier): "failed",
        about("phases", line("short"), 'absent = "fma()"'): "passed",
        about("unrolled", "hottest", 'count = { "fma(f32)" = 8 }'): "passed",
        about("unrolled", f"hottest at {line('copied')}", 'count = { "fma(f32)" = 8 }'): "passed",
        about("with_helpers", "innermost", 'contains = "store(global)"'): "passed",
        about("with_helpers", "hottest", 'contains = "store(global)"'): "passed",
    }
    results = require_statuses(tmp_path, library, expected)
    assert (
        f"'hottest' is, by estimate, the loop at {line('main')}"
        in next(iter(results.values()))["notes"][0]
    )


def test_a_loop_that_is_missing_or_unclear_never_passes(library, tmp_path):
    reasons = {
        about("straight", "innermost", 'absent = "spill()"'): "it has no loop",
        about("phases", "k.cu:1", 'absent = "spill()"'): f"its loops are at {line('short')}",
        about("phases", "x" + line("main"), 'absent = "spill()"'): "it has no loop at",
        about("twins", "hottest", 'absent = "barrier()"'): "2 loops may be the hottest",
        about("phases", "hottest", 'absent = "STLL"'): "STLL",
    }
    results = require_statuses(tmp_path, library, dict.fromkeys(reasons, "cannot_tell"))
    for body, reason in reasons.items():
        assert reason in results[body]["problems"][0]["message"]
    require_statuses(tmp_path, library, {about("twins", "hottest", 'absent = "spill()"'): "passed"})
    for body in ('loop = "main"\nabsent = "EXIT"', 'loop = "hottest"\nregisters = "< 99"'):
        assert "loop" in refusal("check", write_checks(tmp_path, library, body))


def test_calls_and_missing_lines(tmp_path):
    expected = {
        about("calls_in_loop", "innermost", 'absent = "barrier()"'): "cannot_tell",
        about("calls_in_loop", "innermost", 'contains = "add(f32)"'): "passed",
        about("loop_in_callee", "innermost", 'absent = "convert()"'): "cannot_tell",
        about("calls_in_loop", "k.cu:4", 'absent = "spill()"'): "cannot_tell",
    }
    require_statuses(
        tmp_path, compile_cuda(tmp_path / "k.cubin", "-cubin", "-rdc=true", source=CALLS), expected
    )
    whole = compile_cuda(tmp_path / "k.cubin", "-cubin", source=CALLS)
    require_statuses(
        tmp_path, whole, {about("calls_in_loop", "innermost", 'absent = "barrier()"'): "failed"}
    )


def test_match_looks_in_a_loop(library):
    select = ["--arch", "80", "--kernel", "phases", "--loop"]
    assert assay_json("match", library, "fma(f32)", *select, "hottest")["count"] == 16
    assert (
        "outside that loop"
        in assay("match", library, "barrier()", *select, "hottest", status=1).stdout
    )
    assert "no loop" in refusal(
        "match", library, "EXIT", "--kernel", "straight", "--loop", "innermost"
    )
