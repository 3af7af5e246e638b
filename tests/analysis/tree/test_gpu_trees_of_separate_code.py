"""A kernel that runs in a separately compiled function is not blamed on its own few lines."""

import shutil

import pytest
from recordings import RECORDINGS, edited, expect, run_of
from support import assay, assay_json, compile_cuda

SOURCES = pytest.mark.parametrize("source", ["replayed", "live"])


@SOURCES
def test_samples_without_a_place_are_a_loss(source):
    run = run_of("pc-separate", source)
    expect(run, 'tree = "gpu_samples < 1000"', "cannot_tell", "-dlto")
    expect(run, "launches = 1")


def test_a_callee_with_too_few_samples_for_a_loss_is_still_missed(tmp_path):
    run = edited(run_of("pc-separate"), tmp_path, "delete from losses")
    for claim in ("gpu_samples < 1000", "frame('calls_out', stall_long_scoreboard) > 0"):
        expect(
            run, f'tree = "{claim}"', "cannot_tell", "separately compiled functions of calls_out"
        )
    expect(run, "launches = 1")
    assert "charged to the caller's lines" in assay("tree", run).stdout
    [launch] = assay_json("triage", run)["launches"]
    assert launch["stalls_partial"] and launch["awaited"] == []
    assert "leave out its separately compiled functions" in assay("triage", run).stdout


def test_a_caller_without_samples_of_its_own_is_doubted_too(tmp_path):
    script = "delete from losses; delete from gpu_sample_rows; delete from gpu_function_rows"
    run = edited(run_of("pc-separate"), tmp_path, script)
    expect(run, 'tree = "gpu_samples < 1000"', "cannot_tell", "functions of calls_out")
    assert "leave out its separately compiled functions" in assay("triage", run).stdout


@pytest.mark.parametrize(
    "script",
    [
        "delete from files",
        "update files set content = substr(content, 1, 100)",
        "delete from files; delete from gpu_sample_rows; delete from gpu_function_rows",
    ],
)
def test_samples_of_unknown_code_are_doubted(tmp_path, script):
    run = edited(run_of("pc-separate"), tmp_path, f"delete from losses; {script}")
    expect(run, 'tree = "gpu_samples < 1000"', "cannot_tell", "lacks the code of calls_out")
    expect(run, 'tree = "gpu_ns > 0"')


@pytest.mark.parametrize(
    ("statement", "status", "says"),
    [
        ("*values = 1", "passed", ""),
        ("assert(*values > 0)", "passed", ""),
        ('printf("%f", *values)', "cannot_tell", "calls_out can call printf"),
        ("free(values)", "cannot_tell", "calls_out can call printf, malloc or free"),
    ],
)
def test_calls_of_the_driver_put_samples_in_doubt(tmp_path, statement, status, says):
    source = "#include <cassert>\n#include <cstdio>\n"
    source += f"__global__ void calls_out(float* values) {{ {statement}; }}"
    cubin = compile_cuda(tmp_path / "k.cubin", "-cubin", "-arch=sm_90", source=source).read_bytes()
    script = f"delete from losses; update files set content = x'{cubin.hex()}'"
    run = edited(run_of("pc-separate"), tmp_path, script)
    expect(run, 'tree = "gpu_samples < 1000"', status, says)


def test_a_readable_kernel_of_the_same_name_does_not_clear_an_unreadable_one(tmp_path):
    source = "__global__ void calls_out(float* values) { *values = 1; }"
    cubin = compile_cuda(tmp_path / "k.cubin", "-cubin", "-arch=sm_90", source=source).read_bytes()
    script = "delete from losses; update files set content = substr(content, 1, 100);"
    script += f"insert into files (kind, name, content) values ('cubin', 'k', x'{cubin.hex()}')"
    run = edited(run_of("pc-separate"), tmp_path, script)
    expect(run, 'tree = "gpu_samples < 1000"', "cannot_tell", "cannot be read")


@pytest.mark.parametrize(
    ("statement", "status"),
    [
        ("assert(*next > 0)", "passed"),
        ('printf("%d", *next)', "cannot_tell"),
        ("*next = elsewhere()", "cannot_tell"),
    ],
)
def test_a_profile_has_no_total_of_partial_samples(tmp_path, statement, status):
    folder = shutil.copytree(RECORDINGS / "profile-bottlenecks", tmp_path / "chunks")
    source = "#include <cassert>\n#include <cstdio>\n__device__ int elsewhere();\n"
    source += f"__global__ void link_cells(int* next) {{ {statement}; }}"
    cubin = compile_cuda(tmp_path / "k.cubin", "-cubin", "-rdc=true", "-arch=sm_90", source=source)
    [stored] = folder.glob("*.cubin")
    cubin.replace(stored)
    run = tmp_path / "run.assay"
    assay("import", folder, "-o", run)
    expect(run, 'kernel = "link_cells"; metrics = "smsp__pcsamp_sample_count < 1e9"', status)
    expect(run, 'kernel = "link_cells"; metrics = "instructions > 0"')


@SOURCES
def test_triage_names_no_line_of_the_caller(source):
    text = assay("triage", run_of("counted-separate", source)).stdout
    assert "divergence" in text and "-dlto" in text
    assert "separate.cu:" not in text
