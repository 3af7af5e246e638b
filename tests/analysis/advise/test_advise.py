"""What advise says, and what it keeps quiet about, through each of its front ends."""

import json
import re

import pytest
from recordings import PROGRAMS, run_of
from support import assay, assay_json, compile_cuda, refusal, require_statuses

ACCESSES = PROGRAMS / "accesses"

KERNELS = r"""#include <cuda_fp16.h>
#define KERNEL(name, ...) extern "C" __global__ void name(__VA_ARGS__)
#define I (blockIdx.x * blockDim.x + threadIdx.x)
KERNEL(tile, float* x) {
  __shared__ float words[32][32 + PAD];
  words[threadIdx.y][threadIdx.x] = x[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  x[threadIdx.y * 32 + threadIdx.x] = words[threadIdx.x][threadIdx.y];
}
KERNEL(polynomial, float* x, int n) {
  _Pragma("unroll 1") for (int i = 0; i < n; ++i) {
    float v = x[i * 1024 + threadIdx.x];
    x[i * 1024 + threadIdx.x] = PAD ? v * v : __sinf(__cosf(__sinf(__cosf(__sinf(v)))));
  }
}
template <class T> __device__ void multiply(float* c, const T* a, const T* b, int n) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += float(a[row * n + k]) * float(b[k * n + I]);
  c[row * n + I] = sum;
}
KERNEL(half_product, float* c, const half* a, const half* b, int n) { multiply(c, a, b, n); }
KERNEL(float_product, float* c, const float* a, const float* b, int n) { multiply(c, a, b, n); }
KERNEL(half_vector, float* y, const half* a, const half* x, int n) {
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += float(a[k * n + I]) * float(x[k]);
  y[I] = sum;
}
KERNEL(axpy, float* y, const float* x, int incx, int incy) { y[I * incy] += 2 * x[I * incx]; }
KERNEL(by_data, float* x, const int* at) {
  __shared__ float words[1024];
  words[threadIdx.x] = x[I];
  __syncthreads();
  x[I] = words[at[I]];
}
KERNEL(chosen_by_data, float* x, const int* at) {
  int i = I;
  if (at[i] > 0) { x[0] = 1; __threadfence(); i *= 8; }
  x[i + 64] = 2;
}
KERNEL(late, float* x, int n) {
  _Pragma("unroll 1") for (int k = 0; k < n; ++k) x[threadIdx.x * (1 + k / 1000) + k * 256] = k;
}
KERNEL(two_faults, float* x, const float* y, int n) {
  float sum = x[I] * 0.1;
  _Pragma("unroll 1") for (int k = 0; k < n; ++k) sum += y[I * 1024 + k];
  x[I] = sum;
}
KERNEL(cliff, float* x) {
  __shared__ float words[10000];
  words[threadIdx.x] = x[I];
  __syncthreads();
  x[I] = words[threadIdx.x + 1];
}
"""


def built(folder, padding):
    flags = "-cubin", "-lineinfo", "-arch=sm_90", f"-DPAD={padding}"
    return compile_cuda(folder / f"padded{padding}.cubin", *flags, source=KERNELS)


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    return built(tmp_path_factory.mktemp("advise"), 0)


def advised(path, *options):
    kernels = assay_json("advise", path, "--arch=sm_90", *options)["kernels"]
    return {kernel["name"]: kernel for kernel in kernels}


@pytest.fixture(scope="module")
def kernels(binary):
    return advised(ACCESSES) | advised(binary)


def line_of(text):
    return KERNELS[: KERNELS.index(text)].count("\n") + 1


def test_each_fault_gets_its_advice_and_sound_kernels_get_none(kernels):
    expected = {
        "copy<char, 1, 0>": {"narrow_access"},
        "copy<float, 32, 0>": {"uncoalesced"},
        "move_particles": {"uncoalesced"},
        "copy_by_stride": {"uncoalesced"},
        "row_sums": {"uncoalesced"},
        "transpose_directly": {"uncoalesced"},
        "transpose<0, false>": {"bank_conflicts"},
        "load_matrices<false>": {"bank_conflicts"},
        "reduce<true>": {"bank_conflicts"},
        "weigh": {"constant_memory"},
        "half_product": {"tensor_cores_unused"},
    }
    for name, ids in expected.items():
        assert ids <= {advice["id"] for advice in kernels[name]["advice"]}, name
    sound = (
        "copy<float, 1, 0>; copy<float, 1, 1>; copy<float4, 1, 0>; copy_from; "
        "gather; grid_stride; transpose<1, false>; transpose<0, true>; tiled_product; "
        "load_matrices<true>; column_sums; sliding_window; float_product; by_data; axpy"
    )
    assert [name for name in sound.split("; ") if kernels[name]["advice"]] == []
    assert "tensor_cores_unused" not in json.dumps(kernels["half_vector"])


def test_advice_in_loops_comes_first_with_its_line(kernels):
    found = [(advice["id"], advice["line"]) for advice in kernels["two_faults"]["advice"]]
    assert found == [("uncoalesced", line_of("sum += y[")), ("accidental-fp64", line_of("* 0.1"))]


@pytest.mark.parametrize(
    ("name", "unknown", "reason"),
    [
        ("copy_by_stride", "stride", "its stride depends on parameter 3"),
        ("copy_from", "alignment", "its alignment depends on parameter 3"),
        ("copy_rows", "alignment", "its alignment depends on parameter 3"),
        ("gather", "data", "its address depends on data"),
        ("chosen_by_data", "data", "its address depends on data"),
        ("choose_stride", "stride", "parameter 3"),
        ("sliding_window", "varies", "differs between"),
        ("late", "varies", "differs between"),
        ("tile", "block", "block's shape"),
    ],
)
def test_a_cost_that_is_not_certain_is_null_with_the_reason(kernels, name, unknown, reason):
    [*_, access] = [access for access in kernels[name]["accesses"] if access["cost"] is None]
    assert access["unknown"] == unknown and reason in access["reason"]


def test_the_proposed_padding_removes_the_conflict_and_diff_sees_it_return(binary, tmp_path):
    [advice] = advised(binary, "-ktile", "--block=32,32")["tile"]["advice"]
    assert "32 wavefronts where 1 would do" in advice["message"]
    assert "column ^ (row % 32)" in advice["message"]
    padding = re.search(r"pad each row of 128 bytes by (\d+) bytes", advice["message"])[1]
    mended = built(tmp_path, int(padding) // 4)
    tile = advised(mended, "-ktile", "--block=32,32")["tile"]
    assert tile["advice"] == [] and all(a["cost"] == a["ideal"] for a in tile["accesses"])

    def worse(old, new):
        kernels = assay_json("diff", old, new, status=1)["kernels"]
        return {(k["name"], w["kind"], w["line"]) for k in kernels for w in k.get("worse", [])}

    assert worse(mended, binary) == {
        ("tile", "access", line_of("= words[threadIdx.x][")),
        ("polynomial", "loop", line_of("float v = ")),
    }
    assert worse(binary, mended) == set()
    assert "worse at" in assay("diff", mended, binary, status=1).stdout


def test_the_block_comes_from_the_option_or_a_run_or_is_said_to_be_assumed(binary, kernels):
    given = advised(binary, "-ktile", "--block=16,2")["tile"]
    assert (given["block"], given["block_from"]) == ([16, 2, 1], "given")
    assert [a["cost"] for a in given["accesses"] if a["space"] == "shared"] == [2, 16]
    assert kernels["tile"]["block_from"] == "assumed"
    assert "assumed" in assay("advise", binary).stdout
    run = run_of("pc-bottlenecks")
    launched = assay_json("advise", run)["kernels"]
    assert {kernel["block_from"] for kernel in launched} <= {"run", "assumed"}
    assert any(k["block_from"] == "run" and k["block"][1] > 1 for k in launched)
    for block in ("0", "64,32", "1,1,1,1", "-32"):
        assert "a block has" in refusal("advise", binary, f"--block={block}")


def test_a_loop_has_its_line_bytes_and_limit(kernels):
    [loop] = kernels["polynomial"]["loops"]
    assert loop["line"] == line_of("for (int i = 0; i < n")
    assert (loop["bytes"]["global"], loop["spills"]) == (8, 0)
    assert (loop["limit"], loop["mix"]["special"]) == ("special", 5)
    assert sum(loop["mix"].values()) == loop["instructions"]


def test_the_next_step_of_occupancy_is_exact(binary, kernels):
    occupancy = kernels["cliff"]["occupancy"]
    assert (occupancy["blocks"], occupancy["limiters"]) == (5, ["shared"])
    # Six blocks can have 228 KiB / 6 each, of which the driver takes 1 KiB.
    assert occupancy["next_step"] == {"warps": 48, "registers": 0, "shared_bytes": 40000 - 37888}
    for more, blocks in ((0, 5), (1, 4)):
        dynamic = f"--dynamic-shared-bytes={occupancy['spare_shared_bytes'] + more}"
        assert advised(binary, "-kcliff", dynamic)["cliff"]["occupancy"]["blocks"] == blocks
    assert 0 < kernels["cliff"]["peaks"][0]["live"] <= kernels["cliff"]["registers"]


def test_intents_and_checks_assert_it_and_an_unknown_address_cannot_tell(binary, tmp_path):
    conflicts = 'absent = "load(shared, conflicts)"'
    require_statuses(
        tmp_path,
        binary,
        {
            f'kernel = "cliff"\n{conflicts}': "passed",
            f'kernel = "tile"\n{conflicts}': "failed",
            f'kernel = "by_data"\n{conflicts}': "cannot_tell",
            'kernel = "by_data"\nabsent = "store(shared, conflicts)"': "passed",
            'kernel = "tile"\nabsent = "store(shared, conflicts)"': "cannot_tell",
            'kernel = "tile"\nabsent = "store(shared, conflicts)"\nblock = [32, 4]': "passed",
            'kernel = "tile"\nabsent = "store(shared, conflicts)"\nblock = [16, 4]': "failed",
            'kernel = "two_faults"\nabsent = "load(uncoalesced)"': "failed",
            'kernel = "two_faults"\nabsent = "store(uncoalesced)"': "passed",
            'kernel = "chosen_by_data"\nabsent = "store(uncoalesced)"': "cannot_tell",
            'kernel = "cliff"\nno_advice = true': "passed",
            'kernel = "tile"\nno_advice = true': "failed",
            'kernel = "tile"\nno_advice = ["uncoalesced"]\nblock = 32': "passed",
            'kernel = "nothing"\nno_advice = true': "cannot_tell",
        },
    )
    (tmp_path / "typo.toml").write_text(f'[[check]]\nbinary = "{binary}"\nno_advice = "bank"')
    assert "unknown advice 'bank'" in refusal("check", tmp_path / "typo.toml")


def test_lint_takes_each_id_of_advise_and_none_is_on_by_default(binary, kernels):
    assay("lint", binary, "-ktile")
    assay("lint", binary, "-ktile", "--enable=bank_conflicts", status=1)
    assay("lint", binary, "-ktile", "--enable=bank_conflicts", "--block=1")
    ids = {advice["id"] for kernel in kernels.values() for advice in kernel["advice"]}
    assay("lint", binary, "-kcliff", f"--enable={','.join(ids)},local_memory,serialised_mma")


def test_sarif_puts_the_advice_at_its_line(binary, tmp_path):
    assay("advise", binary, "-ktile", "--sarif", tmp_path / "out.sarif")
    [result] = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]
    line = result["locations"][0]["physicalLocation"]["region"]["startLine"]
    assert (result["ruleId"], line) == ("bank_conflicts", line_of("= words[threadIdx.x]["))


def test_triage_of_a_trace_predicts_causes_from_its_code():
    launches = assay_json("triage", run_of("pc-bottlenecks"))["launches"]
    predicted = {
        (launch["kernel"].split("<")[0], cause["id"])
        for launch in launches
        for cause in launch["causes"]
        if cause["evidence"].startswith("predicted from the code") and cause["places"][0]["line"]
    }
    assert predicted >= {("strided_copy", "uncoalesced"), ("spilling", "local_memory")}
