"""One check over many values, and kernels that a check leaves out."""

import pytest
from recordings import run_of
from support import (
    assay,
    assay_json,
    compile_cuda,
    gencode,
    refusal,
    require_statuses,
    write_checks,
)

SOURCE = """
template <class T> __global__ void add_block(T* x) { atomicAdd_block(x + threadIdx.x, x[99]); }
template <class T> __global__ void add_system(T* x) { atomicAdd_system(x + threadIdx.x, x[99]); }
void* kept[] = {(void*)add_block<float>, (void*)add_block<double>, (void*)add_system<float>,
                (void*)add_system<double>};
__global__ void legacy(float* x, int n) {
  float a[64];
  for (int i = 0; i < n; ++i) a[i] = x[i];
  *x = a[n / 2];
}
"""
MATRIX = """
matrix.scope = ["block", "system"]
matrix.type = [{cpp = "float", sass = "f32", bits = 32}, {cpp = "double", sass = "f64", bits = 64}]
matrix.arch = [80, 90]
kernel = "add_{scope}<{type.cpp}>"
arch = "sm_{arch}"
contains = "atomic(add, {type.sass}, {scope}){1}"
count = { "load(global, bits={type.bits})" = COUNT }
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    target = tmp_path_factory.mktemp("matrix") / "k.fatbin"
    return compile_cuda(target, "-fatbin", *gencode(80, 90), source=SOURCE)


def test_every_combination_is_a_check(library, tmp_path):
    checks = assay_json("check", write_checks(tmp_path, library, MATRIX.replace("COUNT", "1")))[
        "checks"
    ]
    assert [check["kernels"] for check in checks] == [1] * 8
    assert checks[3]["name"] == "it [scope=block, type=double/f64/64, arch=90]"
    failing = write_checks(tmp_path, library, MATRIX.replace("COUNT", "2"))
    [problem] = assay_json("check", failing, status=1)["checks"][2]["problems"]
    assert (problem["line"], problem["kernel"], problem["arch"]) == (
        11,
        "add_block<double>",
        "sm_80",
    )


def test_one_combination_that_fails_or_is_missing_decides(library, tmp_path):
    body = """matrix = { t = ["float", "double", "int"] }
    kernel = "add_block<{t}>"
    absent = 'atomic(f64)'"""
    checks = assay_json("check", write_checks(tmp_path, library, body), status=2)["checks"]
    assert [check["status"] for check in checks] == ["passed", "failed", "cannot_tell"]


def test_a_matrix_serves_runs_and_names(tmp_path):
    (tmp_path / "assay.toml").write_text(
        f'[[check]]\nname = "{{n}} launches"\nrun = "{run_of("timeline")}"\n'
        'matrix = { n = [1, 1000] }\nlaunches = ">= {n}"\n'
    )
    checks = assay_json("check", tmp_path / "assay.toml", status=1)["checks"]
    assert [(c["name"], c["status"]) for c in checks] == [
        ("1 launches", "passed"),
        ("1000 launches", "failed"),
    ]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('matrix = { arch = [80, 90] }\nabsent = "spill()"', "no selection or assertion uses"),
        ('matrix = { t = ["f32"] }\nabsent = "add({typ})"', "the matrix has no 'typ'"),
        ('matrix = { t = [] }\nabsent = "add({t})"', "empty list"),
        ('matrix = {}\nabsent = "add()"', "must be a table"),
        ('matrix = { t = ["f32", "f32"] }\nabsent = "add({t})"', "twice"),
        ('matrix = { t = ["f32", "f33"] }\nabsent = "add({t})"', "(with t=f33)"),
        ('matrix = { t = [{ a = "f32" }, { b = "f64" }] }\nabsent = "add({t.a})"', "has no 't.a'"),
        ('matrix = { t = ["f32"] }\ncount = { "add({t})" = 1, "add(f32)" = 2 }', "there twice"),
        (f"matrix = {{ a = {list(range(40))}, b = {list(range(40))} }}", "over 1000 combinations"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_matrix_is_refused(library, tmp_path, body, reason):
    message = refusal("check", write_checks(tmp_path, library, body))
    assert reason in message and "assay.toml:" in message


def test_an_exclusion_is_in_the_account(library, tmp_path):
    expected = {
        'exclude = ["leg*", "gone"]\nstack_bytes = 0': "passed",
        'exclude = "add_*"\nstack_bytes = 0': "failed",
        'exclude = "*"\nstack_bytes = 0': "cannot_tell",
        'kernel = ["add_*", "legacy"]\nexclude = "legacy"\nstack_bytes = 0': "cannot_tell",
        'kernel = "add_*"\nexclude = "*<double>"\nabsent = "atomic(f64)"': "passed",
    }
    first, *_ = require_statuses(tmp_path, library, expected).values()
    assert first["kernels"] == 8
    assert first["account"]["set_aside"] == [
        "1 function: excluded by 'leg*' (legacy)",
        "1 exclusion: 'gone' matches nothing that was selected",
    ]


def test_commands_exclude(library, tmp_path):
    without = ["--exclude", "legacy"]
    assay("lint", library, status=1)
    assert "excluded by 'legacy'" in assay("lint", library, *without).stdout
    assert len(assay_json("kernels", library, *without)["kernels"]) == 8
    assert "excluded by" in assay("match", library, "store(local)", *without, status=1).stdout
    older = compile_cuda(
        tmp_path / "k.fatbin", "-fatbin", *gencode(80, 90), source=SOURCE.replace("64", "32")
    )
    assay("diff", older, library, status=1)
    assert "excluded by" in assay("diff", older, library, *without).stdout
    assay("baseline", older, "-o", tmp_path / "baseline")
    against = ["check", "--binary", library, "--baseline", tmp_path / "baseline"]
    assay(*against, status=1)
    assert "excluded by" in assay(*against, *without).stdout
