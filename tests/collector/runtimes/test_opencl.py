"""`assay trace --opencl`, on PoCL and on NVIDIA's GPUs."""

import subprocess
import sys
from pathlib import Path

import pytest
from recordings import PROGRAMS, expect, need_gpu, rows, value
from runtimes import need_pocl
from support import assay, assay_json
from trees import line_of, only, tree

PROGRAM = PROGRAMS / "opencl"


@pytest.fixture(scope="module", params=["Portable", "NVIDIA"])
def platform(request):
    if request.param == "NVIDIA":
        need_gpu()
    else:
        need_pocl()
    return {"ASSAY_TEST_PLATFORM": request.param}


def record(folder, platform, *command, options=()):
    run = folder / "run.assay"
    return run, assay("trace", "--opencl", *options, "-o", run, "--", *command, env=platform)


# The layer and the stand-ins must each record everything, and together nothing twice.
@pytest.fixture(scope="module", params=["", "OPENCL_LAYERS"])
def everything(request, platform, tmp_path_factory):
    prefix = ["env", "-u", request.param] if request.param else []
    run, done = record(
        tmp_path_factory.mktemp("cl"), platform, *prefix, PROGRAM, options=["--stacks"]
    )
    assert done.stdout == "2 -7 0 -38\n"
    return run


def require_the_work(run):
    assert rows(run, "SELECT name, detail FROM losses") == []
    assert rows(run, "SELECT name, grid_x, block_x FROM launches") == [("add_one", 16, 64)] * 2
    assert rows(run, "SELECT name, kind, bytes FROM copies JOIN calls ON calls.id = call_id") == [
        ("clEnqueueWriteBuffer", "host_to_device", 4096),
        ("clEnqueueReadBuffer", "device_to_host", 4096),
        ("clCreateBuffer", "host_to_device", 512),
        ("clEnqueueCopyBuffer", "device_to_device", 256),
        ("clEnqueueMapBuffer", "device_to_host", 64),
        ("clEnqueueUnmapMemObject", "host_to_device", 64),
    ]
    assert rows(run, "SELECT bytes FROM memsets") == [(128,)]


def test_work_is_recorded_and_the_program_sees_no_change(everything):
    require_the_work(everything)
    assert rows(everything, "SELECT name, result FROM calls WHERE result != 0") == [
        ("clEnqueueReadBuffer", -38)
    ]
    call = only(tree(everything), "main", "clEnqueueFillBuffer")
    assert call["line"] == line_of("runtimes/opencl.cpp", "FillBuffer(s.queue, other")


def test_checks_work_on_it(everything):
    expect(everything, 'range = "compute"; launches = 2; synchronisations = 0; copies = 0')
    expect(everything, 'range = "upload"; synchronisations = 0; copy_bytes = 4096')
    expect(everything, 'range = "download"; synchronisations = 0', "failed", "blocking copy")
    expect(
        everything, "allocations = 2; peak_bytes = 4608; call_count = { clFinish = 1 }; streams = 1"
    )
    expect(everything, "call_count = { clSetKernelArg = 0 }", "cannot_tell", "--all-calls")


def test_times_are_the_devices_own_on_the_hosts_clock(platform, tmp_path):
    run, done = record(tmp_path, platform, PROGRAM, "own-times")
    found = rows(
        run,
        "SELECT l.end_ns - l.start_ns, l.start_ns - c.start_ns, w.end_ns - l.end_ns "
        "FROM launches l JOIN calls c ON c.id = call_id JOIN calls w ON w.id = call_id + 1",
    )
    assert [row[0] for row in found] == [int(line) for line in done.stdout.split()]
    assert all(after_call >= 0 and before_wait > -20_000 for _, after_call, before_wait in found), (
        found
    )


def test_triage_finds_the_idle_time_of_a_step(platform, tmp_path):
    run, _ = record(tmp_path, platform, PROGRAM, "steps")
    first = assay_json("triage", run, "--range", "step")["time"]["idle"][0]
    assert first["cause"] == "host_work"
    assert first["ns"] >= 8 * 30e6
    assay("report", run, "-o", tmp_path / "page.html")


def test_no_launch_of_a_storm_is_lost(platform, tmp_path):
    run, _ = record(tmp_path, platform, PROGRAM, "storm", "3000")
    expect(run, "launches = 3001")
    overlapping = "SELECT 1 FROM launches a JOIN launches b ON b.id = a.id + 1"
    assert rows(run, overlapping + " WHERE b.start_ns < a.end_ns - 20000") == []


@pytest.mark.parametrize(
    ("way", "alive"), [("dropped", 1), ("parts", 4), ("queued", 4), ("shared", 4)]
)
def test_memory_counts_until_the_driver_frees_it(way, alive, platform, tmp_path):
    run, _ = record(tmp_path, platform, PROGRAM, "let-go", way)
    # NVIDIA's driver holds on to a dropped buffer for a while.
    is_prompt = "NVIDIA" not in platform.values() or way != "dropped"
    expect(run, f'peak_bytes = "{"==" if is_prompt else ">="} {(1 + alive) * 4096}"')
    releases = "SELECT count(*) FROM allocations a {} WHERE operation = 'release'".format
    assert value(run, releases("")) == 4
    if way == "dropped" and is_prompt:
        assert (
            value(run, releases("JOIN calls c ON c.id = call_id AND name = 'clReleaseMemObject'"))
            == 4
        )


def test_a_migration_without_contents_is_no_copy(platform, tmp_path):
    run, _ = record(tmp_path, platform, PROGRAM, "migrate")
    # NVIDIA's driver gives the second migration no times, which is a loss.
    status = "cannot_tell" if "NVIDIA" in platform.values() else "passed"
    expect(run, 'range = "contents"; copy_bytes = 4096', status)
    in_first = (
        "SELECT count(*) FROM copies c JOIN ranges r ON r.id = range_id AND r.name GLOB 'no *'"
    )
    assert value(run, in_first) == 0


# PoCL has none of these extensions, so a library stands in for a driver that has them all.
OFFERS_ALL = "void* clGetExtensionFunctionAddress(const char* name) { return (void*)name; }"
ASKS = """
void* clGetExtensionFunctionAddress(const char*);
int main(int count, char** names) {
  while (--count > 0) clGetExtensionFunctionAddress(names[count]);
}
"""


def test_an_extension_that_allocates_or_waits_is_a_loss(tmp_path):
    library, program = tmp_path / "libdriver.so", tmp_path / "asks"
    for source, flags in [
        (OFFERS_ALL, ["-shared", "-o", library]),
        (ASKS, ["-xnone", library, "-o", program]),
    ]:
        subprocess.run(["gcc", "-xc", "-", *flags], input=source, text=True, check=True)
    harmless = ["clGetMemAllocInfoINTEL", "clCreateProgramWithILKHR", "clEnqueueAcquireGLObjects"]
    run, _ = record(tmp_path, {}, program, *harmless)
    assert rows(run, "SELECT detail FROM losses") == []
    for name in (
        "clDeviceMemAllocINTEL",
        "clMemBlockingFreeINTEL",
        "clImportMemoryARM",
        "clCreateBufferWithPropertiesINTEL",
        "clEnqueueCommandBufferKHR",
    ):
        run, _ = record(tmp_path, {}, program, name)
        expect(run, "allocations = 0", "cannot_tell", name)


BY_DLSYM = """
import ctypes
count = ctypes.c_uint()
assert ctypes.CDLL("libOpenCL.so.1").clGetPlatformIDs(0, None, ctypes.byref(count)) == 0
"""


def test_a_program_that_uses_dlsym_is_seen_by_the_layer_or_is_a_loss(platform, tmp_path):
    command = [sys.executable, "-c", BY_DLSYM]
    run, done = record(tmp_path, platform, "env", "-u", "OPENCL_LAYERS", *command)
    assert "a loader that ignores layers" in done.stderr
    expect(run, "launches = 0", "cannot_tell", "ignores layers")
    run, done = record(tmp_path, platform, *command, options=["--all-calls"])
    if "/cuda" in subprocess.check_output(["ldd", PROGRAM], text=True):
        assert "a loader that ignores layers" in done.stderr
    else:
        assert rows(run, "SELECT name FROM calls") == [("clGetPlatformIDs",)]


def test_without_the_option_or_without_opencl_nothing_passes(tmp_path):
    run, done = record(tmp_path, {}, "true")
    assert "no call of OpenCL" in done.stderr
    expect(run, "launches = 0", "cannot_tell")
    assert value(run, "SELECT value FROM provenance WHERE name = 'opencl'") == "unused"


def test_the_dispatch_table_is_that_of_the_headers():
    header = Path("/usr/include/CL/cl_icd.h")
    if not header.exists():
        pytest.skip("OpenCL's headers are not installed")
    table = Path(__file__).parents[3] / "collector/opencl/calls.inc"
    source = f"""
#include <stddef.h>
#include <CL/cl_icd.h>
enum {{ kFirst = __COUNTER__ + 1 }};
#define ASSAY_OPENCL_CALL(name, layout, action) \\
  _Static_assert(offsetof(cl_icd_dispatch, name) == (__COUNTER__ - kFirst) * sizeof(void*), #name);
#define ASSAY_OPENCL_BLANK() _Static_assert(__COUNTER__, "");
#include "{table}"
"""
    subprocess.run(
        ["gcc", "-w", "-fsyntax-only", "-xc", "-"],
        input=source,
        text=True,
        check=True,
    )
