"""The verdict on a step, for programs whose idle time is known by construction."""

import re

import pytest
from recordings import edited, rows, run_of, value
from support import ROOT, assay, assay_json
from torch_traces import LLAMA

SOURCES = pytest.mark.parametrize("source", ["replayed", "live"])
MILLISECOND = 1_000_000


def time_of(run, *options):
    time = assay_json("triage", run, *options)["time"]
    assert time["gpu_busy_ns"] + sum(row["ns"] for row in time["idle"]) == time["wall_ns"]
    assert len({(row["cause"], row["range"]) for row in time["idle"]}) == len(time["idle"])
    for key in ("idle", "findings"):
        sizes = [row["ns"] for row in time[key]]
        assert sizes == sorted(sizes, reverse=True)
    return time


def per_step(time, cause):
    total = sum(row["ns"] for row in time["idle"] if row["cause"] == cause)
    return total / time["steps"]["count"] / MILLISECOND


def line_of(program, text):
    lines = (ROOT / "tests/programs" / program).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def busy_time(run, start, end):
    """The union of the GPU work in an interval, worked out apart from Assay."""
    query = " union all ".join(
        f"select start_ns, end_ns from {table}" for table in ("launches", "copies", "memsets")
    )
    total, until = 0, start
    for first, last in sorted(rows(run, query)):
        total += max(0, min(last, end) - max(first, until))
        until = max(until, min(last, end))
    return total


@SOURCES
@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("host", "host_work"),
        ("launches", "launch_bound"),
        ("waits", "synchronisation"),
        ("pageable", "pageable_copy"),
        ("allocations", "allocation"),
    ],
)
def test_the_planted_cause_comes_first_without_ranges(case, cause, source):
    time = time_of(run_of(f"steps-{case}", source))
    assert (time["steps"]["source"], time["steps"]["name"]) == ("launches", "begin_step")
    assert 6 <= time["steps"]["count"] <= 12
    assert time["findings"][0]["id"] == cause


@SOURCES
def test_tuning_and_warm_up_are_set_aside(source):
    run = run_of("steps-host", source)
    time = time_of(run)
    assert time["steps"]["start_ns"] > value(
        run, "select max(end_ns) from launches where name glob 'candidate*'"
    )
    assert time["steps"]["gpu_ns_aside"] > 6 * MILLISECOND
    assert per_step(time, "host_work") == pytest.approx(2, rel=0.2)
    text = assay("triage", run).stdout
    assert "from one launch of begin_step to the next" in text and "candidate" not in text


@SOURCES
def test_a_busy_gpu_gets_no_large_finding(source):
    run = run_of("steps-busy", source)
    time = time_of(run)
    assert time["gpu_busy_ns"] > 0.95 * time["wall_ns"]
    assert time["wall_ns"] / time["steps"]["count"] == pytest.approx(MILLISECOND, rel=0.1)
    assert "The GPU is the limit" in assay("triage", run).stdout


@SOURCES
def test_idle_time_before_and_after_a_ranges_work_counts(source):
    run = run_of("steps-ranges", source)
    time = time_of(run, "--range", "step")
    steps = rows(run, "select start_ns, end_ns from ranges where name = 'step'")
    assert time["wall_ns"] == sum(end - start for start, end in steps)
    assert time["gpu_busy_ns"] == sum(busy_time(run, *step) for step in steps)
    load, log = time["idle"][:2]
    assert (load["cause"], load["range"]) == ("host_work", "step/load")
    assert (log["cause"], log["range"]) == ("host_work", "step/log")
    assert load["ns"] == pytest.approx(24 * MILLISECOND, rel=0.2)
    assert load["file"].endswith(("spin.hpp", "steps.cu"))
    found = time_of(run)["steps"]
    assert (found["source"], found["name"]) == ("found_range", "step")


def test_a_range_that_misses_the_time_between_its_instances_is_not_the_step(tmp_path):
    run = edited(
        run_of("steps-ranges"),
        tmp_path,
        "update ranges set start_ns = (select end_ns from ranges load where load.parent_id = "
        "ranges.id and load.name = 'load') where name = 'step';"
        "update ranges set parent_id = null where name = 'load'",
    )
    time = time_of(run)
    assert time["steps"]["source"] == "launches"
    assert (time["idle"][0]["cause"], time["idle"][0]["range"]) == ("host_work", "load")


def test_numbered_ranges_are_summed(tmp_path):
    run = edited(run_of("steps-ranges"), tmp_path, "update ranges set name = name || ' ' || id")
    time = time_of(run)
    assert time["steps"]["name"] == "step *"
    assert time["idle"][0]["range"] == "step */load *"


def test_a_range_that_ends_before_its_work_is_warned_of():
    [warning] = time_of(run_of("timeline"), "--range", "diamond")["notes"][-1:]
    assert "runs after they end" in warning


def test_sampling_the_gpu_is_shown_as_our_own_cost():
    time = time_of(run_of("pc-paths"))
    assert "--pc makes the host wait" in time["notes"][0]
    assert per_step(time, "launch_bound") == 0 < per_step(time, "recording")


def test_a_profile_has_no_verdict():
    assert assay_json("triage", run_of("profile-bottlenecks"))["time"] is None


@SOURCES
def test_a_plain_trace_of_pytorch_names_the_lines(source):
    run = run_of("torch-plain", source)
    time = time_of(run)
    first = time["findings"][0]
    assert (first["id"], first["function"]) == ("host_work", "load")
    assert first["line"] == line_of("operators.py", "time.sleep")
    assert first["ns"] / 3 == pytest.approx(20 * MILLISECOND, rel=0.15)
    waits = [row["line"] for row in time["idle"] if row["cause"] == "synchronisation"]
    assert line_of("operators.py", "return loss.item()") in waits
    assert not [launch for launch in assay_json("triage", run)["launches"] if launch["causes"]]


def test_the_verdict_on_a_trace_of_torch_profiler():
    time = time_of(LLAMA)
    assert time["steps"]["name"] == "ProfilerStep#*"
    loader, unfused = time["findings"][:2]
    assert (loader["id"], loader["function"]) == ("host_work", "make_batch")
    assert unfused["id"] == "unfused" and unfused["is_estimate"]
    assert "with_stack" in " ".join(time["notes"])
    assert loader["line_ns"] == loader["ns"] and 0 < unfused["line_ns"] < 0.9 * unfused["ns"]
    assert re.search(r"unfused: .* at .* of it\)\n", assay("triage", LLAMA).stdout)


@pytest.mark.parametrize("name", ["stacks-train", "torch-plain"])
def test_rows_of_one_kernel_can_be_told_apart(name):
    text = assay("triage", run_of(name), "--all").stdout
    table = text.split("only their calls can be changed:\n")[1].split("\n\n")[0].splitlines()[1:]
    labels = [line.split(maxsplit=4)[4] for line in table]
    assert len(set(labels)) == len(labels)
    assert len({label.split(" <<<")[0] for label in labels}) < len(labels)


def test_launches_of_one_size_are_told_apart_by_what_differs(tmp_path):
    script = """
        CREATE TEMP TABLE other AS SELECT * FROM shape_rows;
        UPDATE other SET id = id + 1000, registers = 99;
        INSERT INTO shape_rows SELECT * FROM other;
        UPDATE launch_rows SET shape_id = shape_id + 1000 WHERE id % 2"""
    text = assay("triage", edited(run_of("steps-launches"), tmp_path, script)).stdout
    headings = [line.split(":")[0] for line in text.splitlines() if "of the kernel time" in line]
    assert len(set(headings)) == len(headings)
    assert any(heading.endswith(" (99 registers)") for heading in headings)


@pytest.mark.parametrize("slower", ["candidate<1>", "candidate<2>"])
def test_the_steps_follow_all_tuning_whichever_candidate_is_slower(slower, tmp_path):
    script = f"""UPDATE launch_rows SET end_ns = end_ns + 500
        WHERE id IN (SELECT id FROM launches WHERE name = '{slower}')"""
    run = edited(run_of("steps-launches"), tmp_path, script)
    assert time_of(run)["steps"]["name"] == "begin_step"


def test_an_idle_time_has_one_line_in_the_table_and_in_the_findings():
    time = assay_json("triage", ROOT / "examples/slow_step/recorded/mended.assay")["time"]
    for cause in ("launch_bound", "host_work"):
        [row] = [row for row in time["idle"] if row["cause"] == cause]
        [finding] = [finding for finding in time["findings"] if finding["id"] == cause]
        assert (row["ns"], row["line"]) == (finding["ns"], finding["line"])


def test_the_table_charges_a_line_only_with_its_own_part():
    run = ROOT / "examples/slow_step/recorded/slow.assay"
    time = assay_json("triage", run)["time"]
    row = time["idle"][0]
    named, rest = (finding for finding in time["findings"] if finding["id"] == "host_work")
    assert (row["line"], row["line_ns"]) == (14, named["ns"])
    assert named["ns"] + rest["ns"] == pytest.approx(row["ns"], abs=1)
    assert rest["line"] is None and rest["next_step"] != named["next_step"]
    assert "train.py:14 in load (22.6 ms of it)" in assay("triage", run).stdout
