"""`assay trace --openmp`, on regions.c under LLVM's and GCC's runtimes."""

import pytest
from oracle import output
from pytest import approx
from recordings import expect, rows, value
from runtimes import MS, built
from support import assay, need
from trees import assert_reconciles, line_of, named, only, total, tree

LLVM_LIBRARIES = "/usr/lib/llvm-19/lib"


def at(comment):
    return f"regions.c:{line_of('runtimes/regions.c', f'// {comment}')}"


def record(folder, case, *options, program=None, env=None):
    program = program or built("clang-19", "regions.c", "-fopenmp")
    run = folder / "run.assay"
    # Workers that spun would take the CPU from those that work.
    env = {"KMP_BLOCKTIME": 0, **(env or {})}
    return run, assay("trace", "--openmp", *options, "-o", run, "--", program, case, env=env)


def lengths(run, name):
    query = f"SELECT end_ns - start_ns FROM ranges WHERE domain = 'OpenMP' AND name GLOB '{name}'"
    return [length for (length,) in rows(run, query)]


def require_workers_below_their_regions(run):
    root = tree(run)
    assert_reconciles(root)
    assert total(root, "main", "from_left", "solve", "shared_work") == approx(600 * MS, rel=0.2)
    assert total(root, "main", "from_right", "solve", "shared_work") == approx(300 * MS, rel=0.2)
    assert len(named(root, "shared_work")) == len(named(root, "main", "solve")) == 3
    return root


def test_workers_hang_below_the_path_that_opened_their_region(tmp_path):
    run, _ = record(tmp_path, "paths", "--cpu")
    assert value(run, "SELECT count(*) FROM losses") == 0
    assert len(lengths(run, f"parallel {at('solve')}")) == 3
    expect(run, 'range = "parallel*"; instances = 3; wall_ns = "> 1000"')
    expect(run, 'range = "parallel*"; launches = 0', "cannot_tell", "CUDA")
    expect(run, 'range = "parallel*"; calls = []', "cannot_tell", "CUDA")
    root = require_workers_below_their_regions(run)
    assert total(root, "serial_work", metric="openmp_idle_ns") == approx(2 * 200 * MS, rel=0.2)
    assert total(root, "shared_work", metric="openmp_idle_ns") == 0
    expect(run, 'tree = "openmp_idle_ns < 1e12"', "cannot_tell", "--cpu-clock real")
    assert total(tree(run, "--range", "parallel*"), "shared_work") == approx(900 * MS, rel=0.2)
    expect(run, "tree = \"frame('from_right', cpu_ns) < 2e8\"", "failed")
    region = 'range = "parallel*"; tree = "cpu_ns < 6e8"'
    expect(run, region + '; threads = "helpers"', "failed")
    expect(run, region, "cannot_tell", "helper")


def test_workers_of_inner_teams_do_too(tmp_path):
    run, _ = record(tmp_path, "nested", "--cpu")
    assert only(tree(run), "main", "nested", "solve", "shared_work")["inclusive"][
        "cpu_ns"
    ] == approx(600 * MS, rel=0.2)


def test_waits_are_measured_where_they_happen(tmp_path):
    run, _ = record(tmp_path, "uneven")
    root = tree(run)
    region = f"parallel {at('uneven')}@OpenMP"
    waited = total(root, "uneven", region, "barrier@OpenMP", metric="openmp_wait_ns")
    assert waited == approx(300 * MS, rel=0.3)
    assert total(root, region, "critical@OpenMP", metric="openmp_wait_ns") == approx(
        100 * MS, rel=0.4
    )
    assert value(run, "SELECT count(*) FROM ranges WHERE NOT closed OR parent_id IS NULL") == 1


def test_a_thread_that_runs_tasks_is_not_waiting(tmp_path):
    run, _ = record(tmp_path, "tasks")
    worked = [length for length in lengths(run, f"task {at('tasks')}") if length > 40 * MS]
    assert len(worked) == 6
    assert tree(run)["inclusive"].get("openmp_wait_ns", 0) < sum(worked) / 2


@pytest.mark.parametrize("case", ["taskwait", "undeferred"])
def test_a_wait_for_dependences_is_measured(case, tmp_path):
    run, _ = record(tmp_path, case)
    [waited] = lengths(run, "taskwait")
    assert waited == approx(200 * MS, rel=0.5)
    assert total(tree(run), "dependences", "taskwait@OpenMP", metric="openmp_wait_ns") == waited
    expect(run, 'tree = "openmp_wait_ns < 1e12"')


def test_waits_for_ordered_dependences_cannot_be_told(tmp_path):
    run, _ = record(tmp_path, "doacross")
    expect(run, 'tree = "openmp_wait_ns < 1e12"', "cannot_tell", "ordered depend")
    expect(run, 'range = "parallel*"; instances = 1; wall_ns = "> 1000"')
    done = assay("tree", run)
    assert "ordered depend" in done.stdout + done.stderr


def test_target_regions_have_their_transfers(tmp_path):
    offloading = ["-fopenmp-targets=x86_64-pc-linux-gnu", f"-Wl,-rpath,{LLVM_LIBRARIES}"]
    program = built("clang-19", "regions.c", "-fopenmp", *offloading)
    run, done = record(tmp_path, "offload", program=program)
    assert LLVM_LIBRARIES in done.stderr
    expect(run, 'tree = "openmp_wait_ns == 0"', "cannot_tell", "LD_LIBRARY_PATH")
    run, done = record(
        tmp_path, "offload", program=program, env={"LD_LIBRARY_PATH": LLVM_LIBRARIES}
    )
    assert value(run, "SELECT count(*) FROM losses") == 0
    assert done.stdout == "42\n"
    assert rows(
        run,
        "SELECT substr(p.name, 1, 16), r.name, value FROM ranges r "
        "JOIN ranges p ON p.id = r.parent_id LEFT JOIN payloads ON range_id = r.id "
        "WHERE r.name GLOB 'copy*' OR r.name = 'kernel' ORDER BY r.id",
    ) == [
        ("target regions.c", name, size)
        for name, size in [("copy to device", 400), ("kernel", None), ("copy from device", 400)]
    ]


def test_the_programs_heap_behaves_as_it_does_alone(tmp_path):
    run, done = record(tmp_path, "heap", "--stacks")
    assert value(run, "SELECT count(*) FROM ranges WHERE name GLOB 'parallel*'") == 302_000
    assert value(run, "SELECT count(*) FROM paths WHERE name = 'descend'") > 300
    assert done.stdout == output(built("clang-19", "regions.c", "-fopenmp"), "heap") == "1 1\n"


def test_a_region_in_which_the_program_exits_stays_open(tmp_path):
    run, _ = record(tmp_path, "exit")
    assert rows(run, "SELECT closed FROM ranges WHERE name GLOB 'parallel*'") == [(0,)]


def test_libgomp_is_named_with_a_remedy_that_works(tmp_path):
    need("clang-19")
    program = built("gcc", "regions.c", "-fopenmp")
    run, done = record(tmp_path, "tasks", "--cpu", program=program)
    assert "libgomp.so.1 has no OMPT" in done.stderr
    assert "LD_PRELOAD=libomp.so.5" in done.stderr
    expect(run, 'tree = "openmp_wait_ns == 0"', "cannot_tell", "no OMPT")
    remedy = {"LD_PRELOAD": "libomp.so.5", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    run, _ = record(tmp_path, "paths", "--cpu", program=program, env=remedy)
    assert value(run, "SELECT count(*) FROM losses") == 0
    require_workers_below_their_regions(run)


@pytest.mark.parametrize("metric", ["openmp_wait_ns", "openmp_idle_ns"])
def test_a_program_without_openmp_passes_no_claim_about_it(metric, tmp_path):
    run, done = record(tmp_path, "", "--cpu", program="true")
    assert "no OpenMP was recorded" in done.stderr
    expect(run, f'tree = "{metric} == 0"', "cannot_tell")


def test_only_a_hard_pause_ends_the_recording(tmp_path):
    run, _ = record(tmp_path, "soft")
    expect(run, 'tree = "openmp_wait_ns < 1e12"')
    run, _ = record(tmp_path, "hard")
    expect(run, 'tree = "openmp_wait_ns < 1e12"', "cannot_tell", "omp_pause_hard")
