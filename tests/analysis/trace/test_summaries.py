"""What `show` and `diff` put before a reader."""

import pytest
from recordings import edited, rows, run_of, value
from support import assay, assay_json


def section(run, name, *options):
    return assay("show", run, "--section", name, *options).stdout.splitlines()


def test_text_counts_the_idle_time_before_a_ranges_first_work():
    run = run_of("timeline")
    wall = value(run, "SELECT end_ns - start_ns FROM ranges WHERE name = 'setup'")
    [gpu] = assay_json("show", run, "--range", "setup")["idle"]["gpus"]
    assert gpu["span_ns"] < 0.9 * wall
    _, amount, unit, *_ = section(run, "idle", "--range", "setup")[2].split()
    assert float(amount) * {"us": 1e3, "ms": 1e6}[unit] == pytest.approx(wall, rel=0.006)


def test_a_range_has_the_time_of_the_graph_that_it_captured():
    lines = section(run_of("timeline"), "ranges")
    assert lines[1].split()[-1] == "replayed"
    replayed = [line.split()[0] for line in lines[2:] if line and not line.endswith(" 0 ns")]
    assert replayed == ["capture"]


def test_ranges_with_gpu_work_are_shown_before_thousands_without(tmp_path):
    script = """
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
        INSERT INTO ranges SELECT NULL, 'pass ' || i, '', 1, pid, tid, start_ns, start_ns + 1,
          'push_pop', 1, 1 FROM n, ranges WHERE id = 1"""
    text = "\n".join(section(edited(run_of("train"), tmp_path, script), "ranges"))
    assert text.count("backward") == 2 and "--all shows them" in text


def test_a_copy_between_host_buffers_is_not_gpu_time(tmp_path):
    script = "UPDATE copies SET kind = 'host_to_host', end_ns = end_ns + 1e9"
    run = edited(run_of("train"), tmp_path, script)
    steps = assay_json("show", run, "--range", "step")["ranges"][0]
    assert steps["copies"] > 0 and steps["gpu_ns"] < 1e9
    assert "host_to_host" not in assay("tree", run).stdout


def test_a_diff_leads_with_time_and_gives_each_kernel_its_own(tmp_path):
    old = run_of("train")
    [(number, name, time)] = rows(
        old,
        "SELECT n.id, name, sum(end_ns - start_ns) FROM launch_rows JOIN kernel_names n "
        "ON n.id = name_id GROUP BY 1 ORDER BY 3 DESC LIMIT 1",
    )
    script = f"UPDATE launch_rows SET end_ns = 2 * end_ns - start_ns WHERE name_id = {number}"
    new = edited(old, tmp_path, script)
    first = assay_json("diff", old, new)["work"][0]
    assert (first["name"], first["gpu_ns"]) == (name, {"old": time, "new": 2 * time})
    headline = assay("diff", old, new, "--range", "step").stdout.splitlines()[0]
    assert headline.startswith("wall time") and "GPU time" in headline and "(+" in headline
