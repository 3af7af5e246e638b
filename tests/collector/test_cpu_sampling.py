"""`assay trace --cpu` on programs that spend known CPU time in known places. No GPU is needed."""

import shutil
import subprocess
import sys

import pytest
from oracle import ASSAY, BUILD, output
from pytest import approx
from recordings import PROGRAMS, expect, value
from sampled import compile_host, has_perf_events, losses, sample, seconds, unusual
from support import assay, assay_json, refusal
from trees import SECOND, assert_reconciles, line_of, named, nodes, only, total, tree

HOT_SPOTS = PROGRAMS / "hot_spots"
SPINNER = '#include "spin.hpp"\nKEPT void hot() { spin(0.2); }\nint main() { hot(); sink = 0; }\n'


def clock_of(run):
    return value(run, "SELECT value FROM provenance WHERE name = 'cpu_clock'")


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    """Alike but for a name and a frame's size, so that one is loaded where the other was."""
    folder = tmp_path_factory.mktemp("plugins")
    source = (
        '#include "spin.hpp"\n'
        "KEPT void in_{0}(double s) {{ volatile char pad[{1}]; pad[0] = 0; spin(s); }}\n"
        'extern "C" void enter(double s) {{ in_{0}(s); sink = 0; }}\n'
    )
    flags = ["-shared", "-fPIC", "-fno-gnu-unique"]
    return [
        compile_host(folder / f"{name}.so", source.format(name, size), *flags)
        for name, size in (("one", 16), ("two", 96))
    ]


@pytest.mark.parametrize("clock", ["cpu", "real", "perf"])
def test_time_lands_where_it_was_spent(tmp_path, clock):
    run = sample(tmp_path, HOT_SPOTS, options=["--cpu-clock", clock])
    assert clock_of(run) == ("cpu" if clock == "perf" and not has_perf_events() else clock)
    root = tree(run)
    assert_reconciles(root)
    assert losses(run) == {}
    assert seconds(root, "main", "solve", "step", "heavy") == approx(0.6, abs=0.04)
    assert seconds(root, "main", "solve", "light") == approx(0.2, abs=0.04)
    assert seconds(root, "heavy", "spin", "loop", "loop", "mix") > 0.2
    assert only(root, "heavy")["line"] == line_of("hot_spots.cu", "heavy(0.6")
    assert named(root, "step")[0]["line"] == line_of("hot_spots.cu", '("step")')
    assert value(run, "SELECT count(*) FROM cpu_samples WHERE clock = 'cpu'") == approx(160, abs=30)
    assert value(run, "SELECT sum(weight_ns) FROM cpu_samples WHERE clock = 'cpu'") == total(root)


def test_perf_events_sample_faster_than_the_kernel_ticks(tmp_path):
    if not has_perf_events():
        pytest.skip("there are no perf events")
    run = sample(tmp_path, unusual(), "work", options=["--cpu-rate", 5000, "--cpu-clock", "perf"])
    assert clock_of(run) == "perf"
    assert value(run, "SELECT count(*) FROM cpu_samples") > 0.15 * 2000


def test_without_perf_events_the_run_says_that_timers_took_the_samples(tmp_path):
    command = [ASSAY, "trace", "--cpu", "--cpu-clock", "perf", "--", unusual(), "work"]
    done = subprocess.run(
        [unusual(), "without-perf", *command], cwd=tmp_path, capture_output=True, check=True
    )
    assert b"CPU timers took the samples" in done.stderr
    assert clock_of(tmp_path / "run.assay") == "cpu"
    assert seconds(tree(tmp_path / "run.assay"), "work") == approx(0.15, abs=0.04)


def test_every_thread_is_sampled(tmp_path):
    run = sample(tmp_path, HOT_SPOTS, "threads")
    assert seconds(tree(run), "worker") == approx(0.4, abs=0.02)
    assert seconds(tree(run), "worker", "light") > 0.33
    assert value(run, "SELECT count(DISTINCT tid) FROM cpu_samples") == 5


def test_threads_shorter_than_a_period_are_accounted_for(tmp_path):
    root = tree(sample(tmp_path, HOT_SPOTS, "short-threads"))
    assert 0.4 <= seconds(root, "worker") < 0.7
    assert seconds(root, "worker", "light") > 0 and seconds(root, "worker", "(not sampled)") > 0


def test_exceptions_are_thrown_and_caught_as_ever(tmp_path):
    run = sample(
        tmp_path, HOT_SPOTS, "exceptions", options=["--cpu-rate", 2000, "--cpu-clock", "real"]
    )
    assert seconds(tree(run), "main", "throw_for", "thrower", "__cxa_throw") > 0.15


def test_a_library_loaded_where_another_was_gets_its_own_name(tmp_path, plugins):
    for plugin in plugins:
        shutil.copy(plugin, tmp_path)
    run = sample(tmp_path, HOT_SPOTS, "plugins", "./one.so", "./two.so")
    assert losses(run) == {}
    for name in ("in_one", "in_two"):
        assert seconds(tree(run), "main", "call_plugin", "enter", name) == approx(0.2, abs=0.03)


def test_children_that_exit_or_exec_keep_their_samples(tmp_path):
    run = sample(tmp_path, HOT_SPOTS, "forks")
    assert losses(run) == {}
    assert value(run, "SELECT count(DISTINCT pid) FROM cpu_samples") == 21
    assert 0.04 < seconds(tree(run), "main", "fork_child", "light") < 0.14


@pytest.mark.parametrize("clock", ["real", "perf"])
def test_nothing_hangs_under_everything_at_once(tmp_path, plugins, clock):
    options = ["--cpu-rate", 5000, "--cpu-clock", clock]
    run = sample(tmp_path, HOT_SPOTS, "everything", *plugins, options=options)
    assert clock_of(run) == ("cpu" if clock == "perf" and not has_perf_events() else clock)
    assert set(losses(run)) <= {"cut_stacks"}
    assert seconds(tree(run), "throw_for") > 0.3


def test_samples_may_come_while_the_collector_is_loading(tmp_path):
    if not has_perf_events():
        pytest.skip("there are no perf events, and timers fire too late")
    script = "for _ in $(seq 300); do /bin/true || exit 1; done"
    run = sample(tmp_path, "sh", "-c", script, options=["--cpu-rate", 10000, "--cpu-clock", "perf"])
    assert clock_of(run) == "perf"
    assert set(losses(run)) <= {"cut_stacks"}


def test_the_program_keeps_its_signals_and_cannot_block_ours(tmp_path):
    root = tree(sample(tmp_path, HOT_SPOTS, "signals", options=["--cpu-clock", "real"]))
    assert seconds(root, "main", "signals", "heavy", "on_profiling_timer", metric="real_ns") > 0
    assert seconds(root, "main", "signals", "descend") == approx(0.2, abs=0.03)


def test_real_time_shows_waits_without_ending_them(tmp_path):
    root = tree(sample(tmp_path, HOT_SPOTS, "nap", options=["--cpu-clock", "real"]))
    for wait in ("usleep", "poll"):
        assert seconds(root, "main", "nap", wait, metric="real_ns") >= 0.195
    assert seconds(root, "nap") < 0.02


def test_a_sleeping_thread_can_be_cancelled(tmp_path):
    assert losses(sample(tmp_path, HOT_SPOTS, "cancel")) == {}


def test_cut_stacks_are_counted_and_keep_claims_from_passing(tmp_path):
    run = sample(tmp_path, HOT_SPOTS, "recursion", 5000)
    assert losses(run)["cut_stacks"] == approx(40, abs=10)
    assert seconds(tree(run, "--depth", 2), "(cut stack)") == approx(0.2, abs=0.02)
    expect(run, "tree = \"frame('descend', cpu_ns) > 0.15e9\"")
    expect(
        run, "tree = \"frame('descend', self(cpu_ns)) < 0.1e9\"", "cannot_tell", "not attributed"
    )


def test_recursion_counts_once_in_a_function(tmp_path):
    run = sample(tmp_path, HOT_SPOTS, "recursion", 50)
    assert losses(run) == {}
    for view in ("--flat", "--bottom-up"):
        root = tree(run, view, "--depth", 1)
        assert seconds(root, "descend") == approx(0.2, abs=0.02)


def test_a_killed_program_keeps_its_earlier_samples(tmp_path):
    run = sample(tmp_path, HOT_SPOTS, "crash", status=-9)
    assert "missing_cpu_samples" in losses(run) and seconds(tree(run), "heavy") > 0.03
    expect(run, 'exit_status = 137; tree = "cpu_ns < 1e9"', "cannot_tell", "missing_cpu_samples")


def test_a_static_program_is_said_not_to_be_sampled(tmp_path):
    run = sample(tmp_path, compile_host(tmp_path / "static", SPINNER, "-static"))
    expect(run, 'tree = "cpu_ns < 1e6"', "cannot_tell", "linked statically")


@pytest.mark.parametrize(
    "build",
    [
        "g++ -g -no-pie",
        "g++ -gdwarf-4 -O0",
        "clang++ -g",
        "g++ -g -gz -flto",
        "g++ -g -fsanitize=address",
    ],
)
def test_other_builds(tmp_path, build):
    compiler, *flags = build.split()
    source = SPINNER.replace("KEPT", "__attribute__((noinline))")
    root = tree(sample(tmp_path, compile_host(tmp_path / "app", source, *flags, compiler=compiler)))
    assert seconds(root, "main", "hot", "spin", "loop") > 0.15


def test_without_lines_the_flag_is_named_and_without_symbols_functions_stay_whole(tmp_path):
    program = compile_host(tmp_path / "app", SPINNER)
    assert (
        "no source lines for app; compile with -g"
        in assay("tree", sample(tmp_path, program)).stdout
    )
    output("strip", program)
    run = sample(tmp_path, program)
    assert not named(tree(run), "__libc_start_main")
    hottest = tree(run, "--flat")["children"][0]
    assert hottest["name"].startswith("app+0x") and hottest["exclusive"]["cpu_ns"] > 0.17 * SECOND


def test_debug_information_in_a_file_beside_the_program(tmp_path):
    program = compile_host(tmp_path / "app", SPINNER, "-g")
    output("objcopy", "--only-keep-debug", program, tmp_path / "app.debug")
    output("objcopy", "--strip-all", f"--add-gnu-debuglink={tmp_path}/app.debug", program)
    assert seconds(tree(sample(tmp_path, program)), "main", "hot", "spin") > 0.15


def test_names_come_from_the_binary_that_ran_or_not_at_all(tmp_path):
    program = compile_host(tmp_path / "app", SPINNER, "-g")
    env = {"ASSAY_CACHE_DIR": tmp_path / "cache"}
    run = sample(tmp_path, program, options=["--keep-chunks", "kept"], env=env)
    before = tree(run)
    assert assay_json("tree", tmp_path / "kept", env=env) == before  # now from the cache
    compile_host(program, SPINNER.replace("hot", "other"), "-g")
    assert tree(run) == before
    after = assay_json("tree", tmp_path / "kept", env=env)
    assert "has changed since it ran" in after["doubts"][0] and not named(after, "other")


def test_a_cut_or_missing_stack_file_is_a_loss(tmp_path):
    sample(tmp_path, HOT_SPOTS, "solve", 0.5, options=["--keep-chunks", "kept"])
    [stacks] = (tmp_path / "kept").glob("*.stacks")
    stacks.write_bytes(stacks.read_bytes()[:-60])
    assert "missing_cpu_samples" in losses(tmp_path / "kept")
    stacks.unlink()
    assert "missing_cpu_samples" in losses(tmp_path / "kept")


@pytest.mark.skipif(not (3, 11) <= sys.version_info[:2] <= (3, 14), reason="of another Python")
def test_python_frames_take_the_place_of_the_interpreter(tmp_path):
    (tmp_path / "work.py").write_text(
        "import time, zlib\n"
        "def count(_):\n"
        "    end = time.thread_time() + 0.2\n"
        "    while time.thread_time() < end: sum(range(999_999))\n"
        "class Größe:\n"
        "    def measure(self):\n"
        "        sorted([1], key=count)\n"
        "Größe().measure()\n",
        encoding="utf-8",
    )
    module = only(tree(sample(tmp_path, sys.executable, "-I", "-S", "work.py")), "Größe.measure")
    [callee] = module["children"]
    assert (module["line"], callee["name"], callee["line"], callee["kind"]) == (
        8,
        "count",
        7,
        "python",
    )
    assert seconds(callee, "work.py:4") > 0.1
    assert not [node for node in nodes(module) if "python" in node.get("module", "")]


def test_an_installed_tree_with_a_space_in_its_path(tmp_path):
    output("cmake", "--install", BUILD, "--prefix", tmp_path / "my tools")
    run = tmp_path / "run.assay"
    output(
        tmp_path / "my tools/bin/assay", "trace", "--cpu", "-o", run, "--", HOT_SPOTS, "solve", "0"
    )
    assert seconds(tree(run), "light") == approx(0.2, abs=0.03)
    # The stack of a thread starts in the collector, so that file is read for names too.
    output(tmp_path / "my tools/bin/assay", "trace", "--cpu", "-o", run, "--", HOT_SPOTS, "threads")
    assert losses(run) == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--cpu --cpu-rate 0", "from 1 to 10000"),
        ("--cpu --cpu-clock wall", "cpu, real or perf"),
        ("--cpu-rate 100", "--cpu"),
        ("--pc --pc-period 1000", "power of two"),
        ("--stacks --tool nsys", "own collector"),
    ],
)
def test_bad_options(tmp_path, options, message):
    assert message in refusal("trace", *options.split(), "--", "true", cwd=tmp_path)
