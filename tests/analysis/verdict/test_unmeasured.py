"""What a run did not measure is said to be unknown, and is never shown as 0 or as a default."""

import re

import pytest
from ncu_files import REPORT, metric_by_kernel, saved, unpacked, written
from recordings import edited, expect, run_of
from support import assay, assay_json

DURATION = "gpu__time_duration.sum"
REQUESTS = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"
SECTORS = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"
BYTES_USED = "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.ratio"


def raw_page(folder, name="raw.csv", grid="(8, 1, 1)", **kernels):
    """A raw page with a launch of each kernel, all in the range `step`."""
    names = sorted({name for metrics in kernels.values() for name in metrics})
    table = [
        ["ID", "Kernel Name", "Grid Size", "Push/Pop_Range:", *names],
        ["", "", "", "", *("ns" if name == DURATION else "" for name in names)],
    ]
    step = '7 "<default domain>:step:none:none:none:none:none:none"'
    for number, (kernel, metrics) in enumerate(kernels.items()):
        table.append([number, kernel, grid, step, *(metrics.get(name, "n/a") for name in names)])
    return written(folder, name, saved(table).encode())


def only_launch(run, *options):
    [launch] = assay_json("triage", run, *options)["launches"]
    return launch


def causes_of(launch):
    return {cause["id"]: cause for cause in launch["causes"]}


def without(run, folder, glob):
    return edited(
        run,
        folder,
        "DELETE FROM metric_rows WHERE name_id IN"
        f" (SELECT id FROM metric_names WHERE name GLOB '{glob}')",
    )


def test_a_missing_duration_is_unknown_everywhere(tmp_path):
    file = raw_page(tmp_path, timed={DURATION: 12500}, untimed={SECTORS: 4})
    shown, triaged = assay_json("show", file), assay_json("triage", file)
    assert [kernel["total_ns"] for kernel in shown["kernels"]] == [12500, None]
    assert [launch["total_ns"] for launch in triaged["launches"]] == [12500, None]
    assert shown["ranges"][0]["kernel_ns"] is None and triaged["ranges"][0]["gpu_ns"] is None
    for command in ("show", "triage", "tree"):
        text = assay(command, file).stdout
        assert "12.5 us" in text and "the duration of 1 launch was not measured" in text
    for command in ("show", "triage"):
        assert not re.search(r"\b0 ns|100%", assay(command, file).stdout)
    expect(file, 'metrics = ["sum(duration) < 20000"]', "cannot_tell", "no value")
    expect(file, 'kernel_ns = "< 20000"', "cannot_tell", "needs a trace")


def test_an_efficiency_that_saw_no_access_has_no_value(tmp_path):
    file = raw_page(tmp_path, asynchronous={BYTES_USED: 0}, strided={BYTES_USED: 4})
    assert metric_by_kernel(file, "load_efficiency") == {"asynchronous": None, "strided": 12.5}


def test_coalescing_is_judged_as_far_as_the_counters_go(tmp_path):
    def launch(sectors, **more):
        return only_launch(raw_page(tmp_path, k={REQUESTS: 100, SECTORS: sectors, **more}))

    assert "where at most 16 would do" in causes_of(launch(3200))["uncoalesced"]["evidence"]
    assert "where 4.0 would do" in launch(3200, **{BYTES_USED: 4})["causes"][0]["evidence"]
    assert launch(800)["causes"] == [] and "uncoalesced" in launch(800)["not_measured"]


@pytest.mark.parametrize(
    "lost",
    [
        *("l1tex__t_*", "l1tex__data*", "lts__*", "*dram*", "*stalled*", "*throughput*"),
        *("*pipe_*", "*_per_inst_executed*", "*_op_st*", "launch__*", "sm__*warps*", "*"),
    ],
)
def test_no_cause_vanishes_with_its_counters(lost, tmp_path):
    run = run_of("profile-planted")
    whole = assay_json("triage", run)["launches"]
    part = assay_json("triage", without(run, tmp_path, lost))["launches"]
    for before, after in zip(whole, part, strict=True):
        cause = before["causes"][0]["id"]
        assert cause in causes_of(after) or cause in after["not_measured"], before["kernel"]
        assert after["bound"] in (before["bound"], "unknown"), before["kernel"]


def test_a_full_report_leaves_nothing_unjudged():
    assert [one["not_measured"] for one in assay_json("triage", REPORT)["launches"]] == [[]] * 6


def test_a_stack_of_unknown_use_does_not_outrank_a_measured_cause(tmp_path):
    assay("import", REPORT, "-o", tmp_path / "run.assay")
    (tmp_path / "part").mkdir()
    launch = only_launch(
        without(tmp_path / "run.assay", tmp_path / "part", "*local*"), "-k", "spilling"
    )
    assert launch["causes"][0]["id"] == "bandwidth"
    assert "lacks the counters" in causes_of(launch)["local_memory"]["evidence"]


def test_a_stack_without_a_bound_does_not_clear_local_memory():
    launch = only_launch(run_of("pc-paths"), "-k", "recursive")
    assert "local_memory" in [*causes_of(launch), *launch["not_measured"]]


def test_a_gpu_without_dram_counters_has_a_bound(tmp_path):
    assay("import", REPORT, "-o", tmp_path / "run.assay")
    (tmp_path / "part").mkdir()
    launch = only_launch(
        without(tmp_path / "run.assay", tmp_path / "part", "*dram*"), "-k", "stream_copy"
    )
    assert launch["bound"] == "memory" and "bandwidth" in causes_of(launch)
    assert "cache_misses" in launch["not_measured"]


def test_a_spill_has_its_lines_or_says_how_to_find_them(tmp_path):
    def spill(run):
        return causes_of(only_launch(run, "-k", "spilling"))["local_memory"]

    assert spill(REPORT)["places"][0]["line"] == 38
    assay("import", REPORT, "-o", tmp_path / "run.assay")
    (tmp_path / "part").mkdir()
    script = "DELETE FROM launch_code_rows; DELETE FROM detail_rows"
    bare = edited(tmp_path / "run.assay", tmp_path / "part", script)
    assert "lint the binary" in spill(bare)["next_step"]


def test_advice_fits_the_limit_and_the_pipe(tmp_path):
    launches = assay_json("triage", run_of("profile-planted"))["launches"]
    steps = [one["causes"][0]["next_step"] for one in launches if one["range"] == "low_occupancy"]
    assert "use less shared memory a block" in steps
    script = (
        "UPDATE metric_rows SET value = 75 WHERE name_id ="
        " (SELECT id FROM metric_names WHERE name GLOB 'sm__pipe_tensor_cycles*')"
    )
    script += "; DELETE FROM metric_rows WHERE name_id IN"
    script += " (SELECT id FROM metric_names WHERE name GLOB 'sm__ops_path*')"
    run = edited(run_of("profile-bottlenecks"), tmp_path, script)
    launch = only_launch(run, "-k", "pointer_chase")
    assert "tensor cores are busy" in causes_of(launch)["compute"]["next_step"]
    assert launch["roofline"] is None


def test_kernels_of_a_graph_are_not_told_to_become_one():
    text = assay("triage", run_of("timeline"), "--range", "replay").stdout
    assert "fuse each chain" in text and "as a graph" not in text


def test_a_diff_compares_every_metric_of_a_large_profile(tmp_path):
    def page(name, last, requests=1):
        others = {f"lts__t_{n}.sum": 1 for n in range(99)} | {"lts__t_last.sum": last}
        others["l1tex__t_requests_pipe_lsu_mem_global_op_red.sum"] = requests
        return raw_page(tmp_path, name, k={DURATION: 5000, **others})

    old, new = page("old.csv", 1), page("new.csv", 50)
    [move] = assay_json("diff", old, new)["launches"][0]["metrics"]
    assert (move["name"], move["new"]) == ("lts__t_last.sum", 50)
    assert "only metrics moved" in assay("diff", old, new).stdout
    assert "lts__t_last.sum" in assay("diff", old, new, "--all").stdout
    assay("diff", old, page("new.csv", 1, requests=2), status=1)


def test_a_diff_without_durations(tmp_path):
    def page(name, value, **options):
        return raw_page(tmp_path, name, k={"lts__t_sectors.sum": value}, **options)

    old = page("old.csv", 1)
    [launch] = assay_json("diff", old, old)["launches"]
    assert (launch["old_ns"], launch["only_in"]) == (None, None)
    assert "no duration" in assay("diff", old, page("new.csv", 50), status=2).stdout
    assert "grid_y" in assay("diff", old, page("new.csv", 1, grid="(8, 2, 1)"), status=1).stdout


def test_a_report_and_its_csv_are_the_same(tmp_path):
    assay("diff", REPORT, written(tmp_path, "raw.csv", unpacked("raw.csv")))


def test_a_kernel_of_cublas_gets_no_advice_about_its_code(tmp_path):
    file = raw_page(tmp_path, nvjet_tst_128x64={REQUESTS: 100, SECTORS: 3200})
    assert "change the call" in only_launch(file)["causes"][0]["next_step"]


@pytest.mark.parametrize(
    ("kernel", "is_blamed"),
    [("cutlass3x_sm100_tensorop_s64x256x32gemm_f8", False), ("cutlass_80_simt_sgemm", True)],
)
def test_a_name_can_show_that_few_warps_are_by_design(tmp_path, kernel, is_blamed):
    few_warps = {
        "sm__maximum_warps_per_active_cycle_pct": 19,
        "sm__warps_active.avg.pct_of_peak_sustained_active": 16,
        "launch__waves_per_multiprocessor": 2,
    }
    launch = only_launch(raw_page(tmp_path, **{kernel: few_warps}))
    assert ("low_occupancy" in causes_of(launch)) == is_blamed


def test_ncus_own_rules_stand_in_for_counters_that_a_details_page_lacks(tmp_path):
    page = written(tmp_path, "details.csv", unpacked("details.csv"))
    assert "UncoalescedGlobalAccess" in assay("triage", page, "--kernel", "strided_copy").stdout
    for kernel, is_first in (("strided_copy", True), ("stream_copy", False)):
        [launch] = assay_json("triage", page, "--kernel", kernel)["launches"]
        assert (launch["causes"][0]["id"] == "uncoalesced") == is_first
    assert "own rules" not in assay("triage", REPORT, "--kernel", "strided_copy").stdout


def test_a_roofline_says_when_its_data_came_from_l2(tmp_path):
    run = run_of("profile-bottlenecks")
    assert "L2 served" not in assay("triage", run, "--kernel", "stream_copy").stdout
    from_dram = "SELECT id FROM metric_names WHERE name GLOB 'dram__bytes_read*'"
    script = f"UPDATE metric_rows SET value = 1 WHERE name_id IN ({from_dram})"
    warm = edited(run, tmp_path, script)
    [launch] = assay_json("triage", warm, "--kernel", "stream_copy")["launches"]
    assert launch["roofline"]["l2_bandwidth"] > 1e12
    script += "; DELETE FROM metric_rows WHERE name_id IN"
    script += " (SELECT id FROM metric_names WHERE name = 'lts__t_sectors_srcunit_tex.sum')"
    warm = edited(run, tmp_path, script)
    assert "L2 served" in assay("triage", warm, "--all").stdout
