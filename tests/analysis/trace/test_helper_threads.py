"""The work that a helper thread does for a range, as PyTorch's backward pass."""

import sys

import pytest
from recordings import PROGRAMS, edited, need_gpu, run_of, value
from support import ROOT, assay, assay_json
from trees import assert_reconciles, named, total, tree

HELPERS = "(SELECT DISTINCT pid, tid FROM launches WHERE tid <> pid)"


def launches(run, *options):
    return sum(kernel["count"] for kernel in assay_json("show", run, *options)["kernels"])


def launches_during(run, name):
    return value(
        run,
        "SELECT count(*) FROM launches l JOIN calls c ON c.id = call_id JOIN ranges r "
        f"ON r.name = '{name}' AND c.start_ns >= r.start_ns AND c.start_ns < r.end_ns",
    )


def with_ranges_on_the_helper(folder, domain, more=""):
    """The recording of train.py, with a range around the helper's calls in each backward pass."""
    script = f"""
        CREATE TABLE added AS SELECT r.id AS around, c.pid, c.tid, min(c.start_ns) AS start_ns,
          max(c.end_ns) AS end_ns FROM call_rows c JOIN {HELPERS} USING (pid, tid) JOIN ranges r
          ON r.name = 'backward' AND c.start_ns BETWEEN r.start_ns AND r.end_ns GROUP BY r.id;
        INSERT INTO ranges SELECT NULL, 'reduce', '{domain}', NULL, pid, tid, start_ns, end_ns,
          'push_pop', 1, 1 FROM added;
        UPDATE call_rows SET range_id = (SELECT id FROM ranges r WHERE name = 'reduce'
          AND call_rows.start_ns BETWEEN r.start_ns AND r.end_ns) WHERE tid <> pid;
        UPDATE launch_rows SET range_id = (SELECT range_id FROM call_rows WHERE id = call_id);
        {more}"""
    return edited(run_of("train"), folder, script)


def test_summaries_and_trees_count_a_helper():
    run = run_of("stacks-train")
    expected = launches_during(run, "backward")
    assert launches(run, "--range", "backward") == expected > 100
    ranges = assay_json("show", run)["ranges"]
    assert sum(row["launches"] for row in ranges if row["name"] == "backward") == expected
    root = tree(run)
    assert_reconciles(root)
    assert total(root, "backward", metric="launches") == expected
    assert len(named(root, "backward")) == 2  # in the warm-up, and in the steps
    assert total(tree(run, "--own-thread"), "backward", metric="launches") == 3


def test_the_tables_keep_each_call_with_its_own_thread():
    held = "SELECT count(*) FROM launches WHERE tid <> pid AND range_id IS NOT NULL"
    assert value(run_of("train"), held) == 0


@pytest.mark.parametrize(
    ("domain", "more", "is_helper"),
    [
        ("NCCL", "", True),
        ("CCCL", "", True),
        ("", f"INSERT INTO threads SELECT pid, tid, 'pt_autograd_0' FROM {HELPERS};", True),
        (
            "",
            "INSERT INTO provenance VALUES ('operators', 'recorded'); INSERT INTO operator_names "
            "VALUES (1, 'autograd::engine::evaluate_function: MmBackward0', ''); INSERT INTO "
            f"operator_rows SELECT 1, 1, pid, tid, 0, 1, NULL, NULL, NULL FROM {HELPERS};",
            True,
        ),
        ("", "DELETE FROM threads;", False),
    ],
    ids=["nccl", "cccl", "named", "operators", "a-task-of-its-own"],
)
def test_only_a_task_of_its_own_ends_a_threads_help(domain, more, is_helper, tmp_path):
    run = with_ranges_on_the_helper(tmp_path, domain, more)
    expected = launches_during(run, "backward") if is_helper else 6
    assert launches(run, "--range", "backward") == expected
    assert total(tree(run), "backward", metric="launches") == expected
    ranges = assay_json("show", run)["ranges"]
    assert sum(row["launches"] for row in ranges if row["name"] == "backward") == expected
    if is_helper:
        assert launches(run, "--range", "backward/reduce") == expected - 6


def test_each_command_says_what_it_leaves_out(tmp_path):
    run = run_of("train")
    amount = launches_during(run, "backward") - 6
    for words in (
        ["show", run],
        ["diff", run, run],
        ["export", run, "-o", tmp_path / "run.json"],
        ["report", run, "-o", tmp_path / "run.html"],
    ):
        said = assay(*words, "--range", "backward", "--own-thread")
        assert f"leave out {amount} launches" in said.stdout + said.stderr, words


def test_a_profile_of_a_range_leaves_out_a_thread_with_a_task_of_its_own(tmp_path):
    need_gpu()
    run = tmp_path / "run.assay"
    words = ["-o", run, "--metrics", "instructions", "--include", "waiting", "--", "./timeline"]
    said = assay("profile", *words, cwd=PROGRAMS, status=2)
    assert "no launch was profiled" in said.stderr


def test_a_profile_holds_pytorchs_backward_pass(tmp_path):
    need_gpu()
    pytest.importorskip("torch")
    run = tmp_path / "run.assay"
    options = ["--metrics", "duration", "--include", "step/backward", "--count", "5"]
    assay("profile", "-o", run, *options, "--", sys.executable, ROOT / "tests/programs/train.py", 1)
    assert launches(run, "--range", "step/backward") == 5
    assert launches(run, "--range", "step/backward", "--own-thread") == 1
