"""spill(), against what ptxas says that it spilled."""

import re
import subprocess

import pytest
from support import assay, assay_json, compile_cuda, count, require_statuses

SOURCE = r"""
template <int N> __device__ __forceinline__ void churn(float* x, int n) {
  float v[N];
#pragma unroll
  for (int i = 0; i < N; ++i) v[i] = x[i * n + threadIdx.x];
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
#pragma unroll
    for (int i = 0; i < N; ++i) v[i] = v[i] * v[(i + 7) % N] + x[k];
  }
#pragma unroll
  for (int i = 0; i < N; ++i) x[i * n + threadIdx.x] = v[i];
}
extern "C" {
__global__ void __maxnreg__(32) to_local(float* x, int n) { churn<40>(x, n); }
__global__ void __launch_bounds__(256, 4) to_shared(float* x, int n) {
  asm volatile(".pragma \"enable_smem_spilling\";");
  churn<64>(x, n);
}
__global__ void arrays(float* x, int n) {
  __shared__ float tile[64];
  float own[64];
  for (int i = 0; i < n; ++i) own[i] = tile[i] = x[i];
  __syncthreads();
  x[0] = own[n / 2] + tile[threadIdx.x];
}
}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spills")
    (folder / "k.cu").write_text(SOURCE)
    command = ["nvcc", "-cubin", "-arch=sm_90", "-Xptxas=-v", "k.cu", "-o", "k.cubin"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return folder / "k.cubin", done.stderr


def test_the_spilled_bytes_are_those_that_ptxas_reports(built):
    path, log = built
    reported = re.search(r"for to_local\n.* (\d+) bytes spill stores, (\d+) bytes spill loads", log)
    found = [
        sum(
            bits // 8 * count(path, f"spill({direction}, bits={bits})", "to_local")
            for bits in (32, 64, 128)
        )
        for direction in ("store", "reload")
    ]
    assert found == [int(text) for text in reported.groups()] and min(found) > 0


def test_spills_are_told_from_arrays_in_both_spaces(built, tmp_path):
    expected = {
        'kernel = "to_local"\ncontains = "in_loop(spill())"\nabsent = "spill(shared)"': "passed",
        'kernel = "to_shared"\ncontains = "spill(shared, store) ... in_loop(spill())"': "passed",
        'kernel = "to_shared"\nabsent = "spill()"': "failed",
        'kernel = "arrays"\ncontains = ["STL", "STS"]\nabsent = "spill()"': "passed",
    }
    require_statuses(tmp_path, built[0], expected)
    assert assay_json("match", built[0], "in_loop(spill())")["doubt"] is None


def test_spills_past_the_marks_that_ptxas_can_write_leave_a_doubt(tmp_path):
    source = """__global__ void __maxnreg__(24) many(float* x, int n) {
      float v[64];
    #pragma unroll
      for (int i = 0; i < 64; ++i) v[i] = x[i * n + threadIdx.x];
    #pragma unroll
      for (int k = 0; k < 2880; ++k) v[k % 64] = v[k % 64] * v[(k + 7) % 64] + v[(k + 29) % 64];
    #pragma unroll
      for (int i = 0; i < 64; ++i) x[i * n + threadIdx.x] = v[i];
    }"""
    path = compile_cuda(tmp_path / "k.cubin", "-cubin", "-arch=sm_90", "-Xptxas=-O0", source=source)
    spills = count(path, "LDL | STL")
    assert spills > 8192
    expected = {'count = {"spill()" = "<= 8192"}': "cannot_tell", 'absent = "spill()"': "failed"}
    require_statuses(tmp_path, path, expected)
    [finding] = assay_json("lint", path, status=1)["findings"]
    assert (finding["rule"], finding["count"]) == ("spill", spills)
    said = assay("lint", path, "--accepted", tmp_path / "accepted", "--accept", status=2).stderr
    assert "more spills than ptxas can mark" in said


def test_registers_saved_for_a_caller_leave_a_doubt(tmp_path):
    source = """__device__ __noinline__ float g(float x) { return x * x + 1; }
    __device__ __noinline__ float f(float* x) { return g(x[0]) * g(x[1]); }
    __global__ void k(float* x) { *x = f(x); }"""
    path = compile_cuda(tmp_path / "k.cubin", "-cubin", "-G", source=source)
    expected = {'absent = "spill()"': "cannot_tell", 'kernel = "g"\nabsent = "spill()"': "passed"}
    require_statuses(tmp_path, path, expected)


def test_a_listing_has_no_marks_and_cannot_tell(built, tmp_path):
    (tmp_path / "k.sass").write_text(assay("sass", built[0]).stdout)
    bodies = [
        f'kernel = "{name}"\nabsent = "spill()"' for name in ("to_local", "to_shared", "arrays")
    ]
    require_statuses(tmp_path, tmp_path / "k.sass", dict.fromkeys(bodies, "cannot_tell"))
