"""`assay trace` around real programs. NVTX loads the real collector even without a GPU."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time

import pytest
from oracle import ASSAY, output
from recordings import PROGRAMS, expect, need_gpu, need_nsys, record, rows, value, why_no_gpu
from support import DELAYS_SIGNALS, ROOT, assay, assay_json, refusal

ANNOTATIONS = PROGRAMS / "annotations"
SCENARIOS = PROGRAMS / "scenarios"


@pytest.fixture
def run(tmp_path):
    return tmp_path / "my run's 100%?.assay"


def fact(run, name):
    return value(run, f"select value from provenance where name = '{name}'")


def start(run, *command):
    return subprocess.Popen(
        [ASSAY, "trace", "-o", run, "--", *command],
        stdout=subprocess.PIPE,
        start_new_session=True,
        # A shell makes its background jobs ignore SIGINT, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_the_program_is_not_disturbed(run):
    script = 'printf "[%s]" "$@"; cat; echo problem >&2; exit 7'
    words = ["[a,b]", "", "--json", "--", "two words", "++"]
    done = subprocess.run(
        [ASSAY, "trace", "-o", run, "--", "sh", "-c", script, "sh", *words],
        input="typed",
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 7
    assert done.stdout == "".join(f"[{word}]" for word in words) + "typed"
    assert done.stderr.startswith("problem\n")
    assert "no CUDA activity was recorded" in done.stderr
    assert (why_no_gpu() or "the program used none") in done.stderr
    assert fact(run, "exit_status") == "7"
    assert list(run.parent.iterdir()) == [run]
    assay("trace", "-o", run, "--", ANNOTATIONS, "undisturbed", cwd=run.parent)
    assert value(run, "select count(*) from ranges") == 6000


@pytest.mark.parametrize("command", ["trace", "profile"])
def test_a_recording_of_nothing_keeps_the_run_that_it_replaces(run, command):
    good = ROOT / "examples/tuning/recorded/transpose_1.assay"
    kept = run.with_name(run.name + ".earlier")
    shutil.copy(good, run)
    assert f"is kept as {kept}" in assay(command, "-o", run, "--", "true", status=None).stderr
    expect(run, "launches = 1", "cannot_tell")
    assert "is kept as" not in assay(command, "-o", run, "--", "true", status=None).stderr
    assert kept.read_bytes() == good.read_bytes()
    assert sorted(run.parent.iterdir()) == [run, kept]


def test_json_stays_alone_on_standard_output(run):
    done = assay("trace", "--json", "-o", run, "--", "echo", "noise")
    assert json.loads(done.stdout)["exit_status"] == 0
    assert "noise" in done.stderr


def test_provenance_holds_no_environment(run):
    assay("trace", "-o", run, "--", ANNOTATIONS, "kinds", "it's", env={"CUDA_SECRET": "hunter2"})
    assert fact(run, "command") == f"{ANNOTATIONS} kinds 'it'\\''s'"
    assert fact(run, "toolkit").startswith("13.")
    assert f"assay {fact(run, 'assay_version')}\n" == assay("--version").stdout
    assert b"hunter2" not in run.read_bytes()
    empty = run.parent / "empty"
    empty.touch(0o755)
    assay("trace", "-o", run, "--", empty)
    assert fact(run, "executable_xxh128") == "99aa06d3014798d86001c324468d497f"


@pytest.mark.parametrize("tool", ["assay", "nsys"])
def test_every_kind_of_annotation(run, tool):
    if tool == "nsys":
        need_nsys()
    assay("trace", "--tool", tool, "-o", run, "--", ANNOTATIONS, "kinds")
    odd = '=1+1,"quoted"\n\x1b[31m\ufffd'
    query = "select r.name, r.domain, p.name, r.kind, r.closed from ranges r"
    assert rows(run, query + " left join ranges p on p.id = r.parent_id") == [
        ("wide é€😀", "", None, "push_pop", 1),
        ("registered", "library", "wide é€😀", "push_pop", 1),
        (odd, "", "wide é€😀", "push_pop", 1),
        ("shared", "", None, "start_end", 1),
        ("in thread", "", "shared", "push_pop", 1),
        ("never closed", "", None, "push_pop", 0),
    ]
    assert rows(run, "select m.name, r.name from marks m join ranges r on r.id = range_id") == [
        ("mark", odd)
    ]
    assert rows(run, "select name from threads") == [("main thread",)]
    assert (
        "\x1b" not in assay("show", run).stdout + assay("sql", run, "select * from ranges").stdout
    )
    expect(run, "launches = 0", "cannot_tell", "no process of this run was seen to use CUDA")


def test_threads_forks_and_exec_lose_nothing(run):
    assay("trace", "-o", run, "--", ANNOTATIONS, "threads")
    assert rows(run, "select name, count(*), count(distinct tid) from ranges group by 1") == [
        ("child", 20, 20),
        ("thread", 80_000, 4),
    ]
    assert rows(run, "select * from losses") == []
    assay("trace", "-o", run, "--", ANNOTATIONS, "exec")
    assert rows(run, "select count(*), count(distinct pid) from ranges") == [(7, 1)]
    assay("trace", "-o", run, "--", ANNOTATIONS, "unnamed")
    assert rows(run, "select name from ranges") == [("",), ("",)]


def test_capture(run):
    assay("trace", "-o", run, "--capture", "wanted", "--", ANNOTATIONS, "capture")
    assert rows(run, "select name, count(*), min(captured) from ranges group by 1") == [
        ("inner", 4, 1),
        ("outer", 1, 0),
        ("wanted", 2, 1),
    ]
    assay("trace", "-o", run, "--capture", "registered@library", "--", ANNOTATIONS, "kinds")
    assert rows(run, "select name from ranges where captured") == [("registered",)]
    done = assay("trace", "-o", run, "--capture", "wanted@other", "--", ANNOTATIONS, "capture")
    assert "'wanted@other' never came" in done.stderr


@pytest.mark.parametrize("program", [ANNOTATIONS, SCENARIOS], ids=["nvtx", "cuda"])
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["assay", "group"])
def test_a_signal_leaves_a_readable_incomplete_run(run, program, sent, kill):
    if program == SCENARIOS:
        need_gpu()
    if kill is os.kill and DELAYS_SIGNALS:
        pytest.skip("ThreadSanitizer delays signals")
    assay("trace", "-o", run, "--", ANNOTATIONS, "kinds")
    with start(run, program, "wait") as process:
        process.stdout.readline()
        kill(process.pid, sent)
        assert process.wait() == -sent
        assert process.stdout.read() == b""  # so the program has ended too
    assert rows(run, "select distinct name from ranges") == [("flushed",), ("open",)]
    assert rows(run, "select distinct name from losses") == [("incomplete",)]
    assert value(run, "select count(*) from launches") == (10 if program == SCENARIOS else 0)
    assay("trace", "-o", run, "--", "true")
    assert [path for path in run.parent.iterdir() if path.suffix != ".earlier"] == [run]


def test_a_crash_passes_through(run):
    assay("trace", "-o", run, "--", ANNOTATIONS, "crash", status=-signal.SIGSEGV, cwd=run.parent)
    assert value(run, "select count(*) from ranges") == 3001
    assert fact(run, "exit_status") == "139"


def test_odd_endings_neither_hang_nor_hide_a_loss(run):
    assay("trace", "-o", run, "--", ANNOTATIONS, "exit-in-handler", status=5)
    assay("trace", "-o", run, "--", ANNOTATIONS, "main-thread-exits")
    assert rows(run, "select count(*), (select count(*) from losses) from ranges") == [(3000, 0)]
    assert "ulimit -n" in assay("trace", "-o", run, "--", ANNOTATIONS, "no-descriptors").stderr


def test_one_recording_of_a_file_at_a_time(run):
    with start(run, ANNOTATIONS, "wait") as process:
        process.stdout.readline()
        assert "being recorded by another" in refusal("trace", "-o", run, "--", "true")
        process.terminate()


def test_a_failed_write_is_named_and_the_program_goes_on(run):
    done = assay("trace", "-o", run, "--", "sh", "-c", f"ulimit -f 400; {ANNOTATIONS} many")
    assert "could not write: File too large; free some space" in done.stderr
    assert 0 < value(run, "select count(*) from ranges") < 100_000
    assert rows(run, "select name from losses") == [("incomplete",)]


def test_records_outlive_a_run_file_that_cannot_be_written(run):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    done = subprocess.run(
        [ASSAY, "trace", "-o", run, "--", ANNOTATIONS, "kinds"],
        preexec_fn=limit_files,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2 and "the records are kept in" in done.stderr
    assert [path.name for path in run.parent.iterdir()] == [f"{run.name}.chunks"]
    assay("import", f"{run}.chunks", "-o", run)
    assert value(run, "select count(*) from ranges") == 6


def test_mistakes_are_refused_before_the_program_runs(tmp_path):
    (tmp_path / "source.cu").write_text("precious")
    touch = ["--", "touch", "ran"]
    for arguments, message in [
        (["-o", "source.cu", *touch], "source.cu: is not a run file"),
        (["-o", "missing/run.assay", *touch], "missing/run.assay"),
        (["-o", ".", *touch], "not an ordinary file"),
        (["--tool", "nvprof", *touch], "assay, nsys or ncu"),
        (["--tool-option=--x", *touch], "need the tool nsys"),
        (["--cache", "--input", "none*", *touch], "no input file matches"),
        (["--", "./absent"], "./absent: no such program"),
        (["--", "./source.cu"], "not an executable"),
        (["--"], "name the program"),
    ]:
        assert message in refusal("trace", *arguments, cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["source.cu"]


def test_nsys_reports_and_options(run, tmp_path):
    need_nsys()
    options = ["--tool", "nsys", "--tool-option=--nvtx-domain-exclude=library"]
    assay("trace", *options, "--tool-option=--trace=nvtx", "-o", run, "--", ANNOTATIONS, "kinds")
    assert value(run, "select count(*) from ranges") == 5
    assay("trace", "--tool", "nsys", "-o", run, "--", "sh", "-c", "exit 3", status=3)


class TestCache:
    @pytest.fixture
    def trace(self, tmp_path):
        shutil.copy(ANNOTATIONS, tmp_path / "app")
        (tmp_path / "data").mkdir()
        (tmp_path / "data/input.txt").write_text("1")
        (tmp_path / "script").write_text("1")

        def trace(*options, words=("./app", "kinds", "script"), **env):
            env["ASSAY_CACHE_DIR"] = tmp_path / "cache"
            arguments = ["trace", "--json", "--cache", "--input", "data", *options, "--", *words]
            result = json.loads(assay(*arguments, cwd=tmp_path, env=env, status=None).stdout)
            return "hit" if result["is_cached"] else result["cache_miss"]

        assert trace() == "no run of this program is stored"
        return trace

    def test_a_hit_gives_the_same_run(self, trace, tmp_path):
        run = tmp_path / "run.assay"
        before = run.read_bytes()
        run.unlink()
        assert trace(UNRELATED="1") == "hit"
        assert run.read_bytes() == before

    @pytest.mark.parametrize(
        ("file", "reason"),
        [
            ("app", "the executable changed"),
            ("data/input.txt", "the input data/input.txt changed"),
            ("data/more.txt", "the input data/more.txt is new"),
            ("script", "the input script changed"),
        ],
    )
    def test_a_changed_file_misses(self, trace, tmp_path, file, reason):
        with (tmp_path / file).open("ab") as changed:
            changed.write(b"x")
        assert reason in trace()
        assert trace() == "hit"

    def test_other_changes_miss(self, trace, tmp_path):
        assert trace(CUDA_MODULE_LOADING="hunter2") == "the variable CUDA_MODULE_LOADING is new"
        assert trace("--all-calls") == "an option changed"
        assert trace(words=["./app", "many", "script"]) == "the command line changed"
        assert trace() == "hit"
        entries = list((tmp_path / "cache").rglob("*.entry"))
        assert len(entries) == 4 and not any(b"hunter2" in e.read_bytes() for e in entries)

    def test_a_library_that_is_loaded_late_counts(self, trace, tmp_path):
        def build(source):
            (tmp_path / "late.c").write_text(source)
            output("gcc", "-shared", tmp_path / "late.c", "-o", tmp_path / "late.so")
            time.sleep(0.02)

        words = ["sh", "-c", "LD_PRELOAD=$PWD/late.so ./app kinds"]
        build("int a;")
        trace(words=words)
        assert trace(words=words) == "hit"
        build("int a, b;")
        assert trace(words=words).endswith("late.so changed")

    def test_failed_and_damaged_runs_are_not_reused(self, trace, tmp_path):
        for _ in range(2):
            assert trace(words=["false"]) == "no run of this program is stored"
        [entry] = (tmp_path / "cache").rglob("*.entry")
        entry.write_bytes(entry.read_bytes()[:-1] + b"!")
        assert trace() == "the stored run was damaged"


class TestOnGpu:
    @pytest.fixture(autouse=True)
    def gpu(self):
        need_gpu()

    def test_provenance(self, run):
        record("ticks", run)
        name, driver = (
            output("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
            .splitlines()[0]
            .split(", ")
        )
        assert (fact(run, "gpu"), fact(run, "driver")) == (name, driver)

    @pytest.mark.parametrize(("name", "launches"), [("unsynchronised", 1), ("reset", 5)])
    def test_no_work_is_lost(self, run, name, launches):
        record(name, run)
        expect(run, f"launches = {launches}")

    def test_exit_in_a_signal_handler_does_not_hang(self, run):
        assert record("exit-in-handler", run).returncode == 5

    @pytest.mark.parametrize(
        ("env", "message"),
        [
            ({"ASSAY_CUPTI": "/missing.so"}, "pip install nvidia-cuda-cupti"),
            ({"ASSAY_CUPTI": ASSAY.parents[1] / "lib/libassay.so"}, "not the CUPTI of CUDA 12"),
            ({"CUDA_VISIBLE_DEVICES": "-1"}, "needs an NVIDIA GPU"),
        ],
    )
    def test_a_fault_has_its_remedy(self, run, env, message):
        done = assay("trace", "-o", run, "--", SCENARIOS, "ticks", env=env, status=None)
        assert message in done.stderr
        expect(run, f"exit_status = {done.returncode}; copies = 0", "cannot_tell")

    def test_a_check_file_records_its_command(self, tmp_path):
        (tmp_path / "assay.toml").write_text(
            f'[[check]]\ncommand = ["{SCENARIOS}", "ticks"]\ncache = true\nlaunches = 5\n'
        )
        env = {"ASSAY_CACHE_DIR": tmp_path / "cache"}
        for note in ("cache miss", "cache hit"):
            [check] = assay_json("check", cwd=tmp_path, env=env)["checks"]
            assert check["notes"][0].startswith(note)
