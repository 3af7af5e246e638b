"""Runs: those kept in tests/recordings, and fresh ones."""

import os
import subprocess
import sys

import assay
import pytest
from recordings import PROGRAMS, edited, run_of
from support import ROOT, assay_json
from torch_traces import job
from trees import nodes, tree

LIVE = pytest.param("live", marks=pytest.mark.needs_gpu)


@pytest.fixture(scope="module", params=["replayed", "nsys-replayed", LIVE])
def timeline(request):
    if request.param == "live":
        return assay.trace(PROGRAMS / "timeline")
    return assay.Run(run_of("timeline", request.param))


@pytest.fixture(scope="module", params=["replayed", LIVE])
def counters(request):
    if request.param == "live":
        return assay.profile(PROGRAMS / "bottlenecks")
    return assay.Run(run_of("profile-bottlenecks"))


def test_ranges_and_what_they_hold(timeline):
    diamond = timeline.range("step/diamond")
    assert diamond.has(instances=3, launches=4, synchronisations=0)
    assert diamond.together().has(launches=12)
    assert diamond.launches_exactly("fill", "scale", "fill", "add")
    assert diamond.makes("cudaLaunchKernel", 4) and not diamond.makes("cudaMemcpy*")
    assert not diamond.makes_exactly()
    assert diamond.kernel("fill").total("launches") == 6
    first = diamond.instances()[0]
    [span] = first.ranges()
    for launch in first.launches():
        call = timeline.call_of(launch)
        assert call in first.calls() and span.start_ns <= call.start_ns <= span.end_ns
        assert timeline.work_of(call) == [launch]
    assert {copy.name for copy in timeline.range("step").copies()} == {"device_to_host"}
    assert timeline.losses == [] and "H" in timeline.provenance["gpu"]
    with pytest.raises(assay.NotFoundError, match="diamond"):
        timeline.range("diamnod")


def test_sql_keeps_the_order_of_its_columns(timeline):
    rows = timeline.sql(
        "SELECT name AS z, count(*) AS a, NULL AS m FROM launches GROUP BY 1 ORDER BY 1"
    )
    assert list(rows[0].items()) == [("z", "add"), ("a", 5), ("m", None)]
    assert list(timeline.sql("SELECT 1 AS one WHERE 0").to_pandas().columns) == ["one"]
    with pytest.raises(assay.Error, match="only"):
        timeline.sql("DELETE FROM losses")


@pytest.mark.parametrize("table", ["launches", "copies", "calls"])
def test_a_frame_holds_what_the_list_does(timeline, table):
    for scope in (timeline, timeline.range("step"), timeline.range("step").instances()[1]):
        frame, listed = scope.to_pandas(table), getattr(scope, table)()
        cells = frame.astype(object).where(frame.notna(), None)
        assert cells.to_dict("records") == [item.to_dict() for item in listed]
        assert list(frame.columns) == list(getattr(timeline, table)()[0].to_dict())
        assert list(frame.name.cat.categories) == sorted({item.name for item in listed})


def test_a_frame_has_the_doubts_and_the_kernels_of_its_scope(timeline):
    assert list(timeline.kernel("add").to_pandas().name) == ["add"] * 5
    with pytest.raises(assay.CannotTellError, match="lost"):
        assay.Run(run_of("dropped")).to_pandas()
    with pytest.raises(ValueError, match="launches, copies, calls"):
        timeline.to_pandas("kernels")


def test_names_stay_text_in_notebooks(timeline):
    for shown in (timeline, timeline.ranges(), timeline.tree()):
        assert "<1>" not in shown._repr_html_()
    assert "wörker &lt;1&gt;" in timeline.ranges()._repr_html_()


def test_a_saved_run_and_a_check_file(timeline, tmp_path):
    timeline.save(path := tmp_path / "saved.assay")
    assert assay.diff(timeline, path).same
    assert not assay.diff(timeline.range("step[0]"), timeline.range("step")).same
    (checks := tmp_path / "assay.toml").write_text('[[check]]\nrange = "diamond"\nlaunches = 4\n')
    assert assay.check(checks, run=timeline)
    checks.write_text('[[check]]\nrange = "diamond"\nlaunches = 5\n')
    assert not assay.check(checks, run=path)


@pytest.mark.parametrize(
    "ask",
    [
        lambda run: run.has(launches="<= 1000"),
        lambda run: run.launches(),
        lambda run: run.total("copies"),
        lambda run: run.triage(),
        lambda run: run.tree(),
        lambda run: assay.diff(run, run).same,
    ],
)
@pytest.mark.parametrize("name", ["crash", "dropped"])
def test_a_run_that_lacks_records_does_not_answer(name, ask):
    with pytest.raises(assay.CannotTellError):
        ask(assay.Run(run_of(name)))


def test_it_can_be_explored_all_the_same():
    run = assay.Run(run_of("dropped"))
    assert run.losses[0].name in run.tree(allow_doubts=True).doubts[0]
    assert run.triage(allow_doubts=True).doubts != []


def test_communication(tmp_path):
    run = assay.Run(job(tmp_path))
    found = run.communication()
    assert found.to_dict() == assay_json("show", tmp_path)["communication"]
    assert (found.straggler.rank, found.collectives[0].kind) == (2, "all_reduce")
    with pytest.raises(assay.CannotTellError, match="driver"):
        run.total("synchronisations")


def test_counters_and_triage(counters, tmp_path):
    counters.save(path := tmp_path / "run.assay")
    triage = counters.triage()
    assert assay.Run(path).triage().to_dict() == assay_json("triage", path)
    strided = counters.kernel("strided_copy")
    assert strided.triage().launches[0].causes[0].id == "uncoalesced"
    assert "uncoalesced" in repr(triage)
    assert strided.satisfies("load_sectors_per_request == 32")
    assert not strided.satisfies("load_sectors_per_request == 4")
    frame = counters.metrics("duration", "load_sectors / 2").to_pandas()
    assert frame.duration.sum() == counters.metric("sum(duration)")
    with pytest.raises(assay.CannotTellError, match="not collected"):
        strided.satisfies("l1_hit_rate < 100")
    assert "duration" in {metric.name for metric in assay.metric_catalogue()}


@pytest.mark.parametrize(
    ("view", "options", "flags"),
    [
        ("top_down", {}, []),
        ("bottom_up", {"metric": "launches"}, ["--bottom-up", "-m", "launches"]),
        ("flat", {"hide": "loop*"}, ["--flat", "--hide", "loop*"]),
        ("hot_path", {"focus": "fma_bound"}, ["--hot-path", "--focus", "fma_bound"]),
        (
            "top_down",
            {"collapse": "cuda*", "detail": "functions"},
            ["--collapse", "cuda*", "--detail", "functions"],
        ),
    ],
)
def test_trees_are_those_of_the_program(view, options, flags):
    path = run_of("pc-bottlenecks")
    found = assay.Run(path).tree(view, **options)
    assert [(n.name, n.inclusive["gpu_ns"], len(n.children)) for n in found.root.walk()] == [
        (n["name"], n["inclusive"]["gpu_ns"], len(n["children"])) for n in nodes(tree(path, *flags))
    ]
    assert "cpu_ns" not in found.root.inclusive


def test_tree_claims_and_columns(tmp_path):
    run = assay.Run(run_of("pc-bottlenecks"))
    assert run.tree_satisfies("frame('horner', gpu_ns) > 0.5 * frame('fma_bound', gpu_ns)")
    frame = run.tree(columns="us=gpu_ns / 1000").to_pandas()
    assert (
        frame["self(gpu_ns)"].sum() == run.tree_value("gpu_ns") == pytest.approx(1000 * frame.us[0])
    )
    silent = edited(run.path, tmp_path, "INSERT INTO silent_call_rows SELECT call_id FROM memsets")
    with pytest.raises(assay.CannotTellError, match="cudaMemset"):
        assay.Run(silent).tree()


def test_the_code_of_a_run():
    path = run_of("pc-compiled-late")
    assert assay.Run(path).binary().kernel("squares").contains("load(global, bits=128)")
    assert {"squares", "cubes"} <= {
        kernel["name"] for kernel in assay_json("kernels", path)["kernels"]
    }
    with pytest.raises(assay.Error, match="--pc"):
        assay.Binary(run_of("timeline"))


def test_sampling_and_merging_need_no_gpu(tmp_path):
    spin = "import time\ndef spin():\n  while time.process_time() < 0.3: pass\nspin()"
    run = assay.trace([sys.executable, "-c", spin], cpu=True, cpu_rate=500)
    assert run.tree_value("frame('spin', cpu_ns)") > 0.1e9
    for rank in range(2):
        env = {**os.environ, "PMI_RANK": str(rank), "PMI_SIZE": "2"}
        trace = ["-m", "assay", "trace", "--cpu", "-o", tmp_path / "runs", "--"]
        subprocess.run([sys.executable, *trace, sys.executable, "-c", spin], env=env, check=True)
    merged = assay.merge(tmp_path / "runs", tmp_path / "merged.assay")
    assert merged.tree_value("cpu_ns") == sum(
        merged.tree(rank=r).root.inclusive["cpu_ns"] for r in (0, 1)
    )


def test_how_a_program_is_started(tmp_path):
    command = ["sh", "-c", 'echo "$0 $COUNT" > said; exit 3', 1.5]
    run = assay.trace(
        command, cwd=tmp_path, env={"COUNT": 2}, cpu=True, output=tmp_path / "r.assay"
    )
    assert (tmp_path / "said").read_text() == "1.5 2\n"
    with pytest.raises(assay.CannotTellError, match="status 3"):
        run.tree()
    assert assay.Run(run.path, exit_status=3).tree().doubts == []
    with pytest.raises(FileNotFoundError, match="no such program"):
        assay.trace("./app --size 3")
    with pytest.raises(TypeError, match="cpu_rate"):
        assay.trace("true", cpu_rate="fast")


def test_invalid_text_in_a_name_is_replaced():
    run = assay.trace([PROGRAMS / "annotations", "kinds"])
    assert any(row["name"].endswith("\ufffd") for row in run.sql("SELECT name FROM ranges"))


def test_the_run_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ASSAY_CACHE_DIR", str(tmp_path / "cache"))
    (data := tmp_path / "data").write_text("1")

    def trace():
        return assay.trace([PROGRAMS / "annotations", "kinds"], cache=True, inputs=data)

    assert [trace().is_cached, trace().is_cached] == [False, True]
    data.write_text("2")
    assert any("data" in note for note in trace().notes)
    assert assay.cache_info().files > 0
    assay.clear_cache()
    assert assay.cache_info().files == 0 and not trace().is_cached


def test_devices_are_those_of_the_program():
    assert [d.uuid for d in assay.devices()] == [
        d["uuid"] for d in assay_json("devices")["devices"]
    ]
    if not assay.devices():
        with pytest.raises(assay.Error, match="cannot record"), assay.Recorder():
            pass


@pytest.mark.needs_gpu
def test_a_device_attribute():
    warp_size = 10
    assert assay.devices()[0].attribute(warp_size) == 32


@pytest.mark.needs_gpu
def test_comparing_a_program_with_itself_and_a_slower_one():
    workload = [PROGRAMS / "workload", 2000]
    assert assay.compare(workload, workload, rounds=4).no_slower
    slower = assay.compare(workload, [*workload, 50], rounds=3)
    assert not slower.no_slower and slower.low > 1


@pytest.mark.needs_gpu
def test_comparing_two_callables_on_a_gpu():
    pytest.importorskip("torch")
    script = ROOT / "tests/programs/compared_callables.py"
    subprocess.run([sys.executable, script], check=True)


@pytest.mark.needs_gpu
def test_recording_pytorch_in_this_process():
    pytest.importorskip("torch")
    # A process of its own, as NVTX and CUPTI are set up once in each.
    subprocess.run([sys.executable, ROOT / "tests/programs/recorded_block.py"], check=True)


def test_a_page_and_exports(timeline, tmp_path):
    page = assay.report(timeline, PROGRAMS / "timeline", output=tmp_path / "a.html", sources=False)
    assert page.bytes == (tmp_path / "a.html").stat().st_size and page.sources == []
    assert "diamond" in (tmp_path / "a.html").read_text()
    timeline.range("diamond").export(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().count(",gpu,") == 12
    crashed = assay.Run(run_of("crash"))
    with pytest.raises(assay.CannotTellError):
        crashed.export(tmp_path / "b.json")
    crashed.export(tmp_path / "b.json", allow_doubts=True)
    assert "traceEvents" in (tmp_path / "b.json").read_text()


def test_a_traced_program_does_not_inherit_the_signals_that_python_ignores(tmp_path):
    command = ["sh", "-c", 'grep SigIgn /proc/$$/status > "$0"']
    subprocess.run([*command, tmp_path / "plain"], check=True)
    assay.trace([*command, tmp_path / "traced"], cpu=True)
    assert (tmp_path / "traced").read_text() == (tmp_path / "plain").read_text()


def test_an_assertion_cannot_tell_if_unstated_helpers_would_change_it():
    run = assay.Run(run_of("train"))
    assert run.range("step/backward", helper_threads=False).has(launches=1)
    assert not run.range("step/backward", helper_threads=True).has(launches=1)
    with pytest.raises(assay.CannotTellError, match="other threads work"):
        bool(run.range("step/backward").has(launches=1))
