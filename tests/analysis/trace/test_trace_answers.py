"""Programs whose traces are known by construction, through each way of recording them."""

import pytest
from recordings import expect, rows, run_of, value
from support import assay, assay_json

OURS = ["replayed", "live"]
ALL = [*OURS, "nsys-replayed", "nsys-live"]


@pytest.fixture(params=ALL)
def timeline(request):
    return run_of("timeline", request.param)


@pytest.fixture(params=[*OURS, "nsys-live"])
def features(request):
    return run_of("features", request.param)


@pytest.fixture(params=OURS)
def source(request):
    return request.param


def test_timeline_tables(timeline):
    assert rows(timeline, "select name, count(*) from launches group by 1") == [
        ("add", 5),
        ("fill", 6),
        ("scale", 6),
    ]
    assert rows(timeline, "select kind, bytes from copies") == [("device_to_host", 4 << 20)] * 4
    assert rows(timeline, "select bytes, value, memory from memsets") == [(4 << 20, 0, "device")]
    assert rows(timeline, "select distinct grid_x, grid_y, block_x from launches") == [
        (4096, 1, 256)
    ]
    assert value(timeline, "select mangled from launches limit 1") == "_Z4fillPff"
    assert rows(timeline, "select name from calls where name glob '*_*'") == []
    assert rows(timeline, "select * from losses") == []
    assert rows(timeline, "select name from marks") == [("done",)]
    assert rows(timeline, "select memory, bytes from allocations") == [
        ("device", 4 << 20),
        ("device", 4 << 20),
        ("pinned", 4 << 20),
    ]
    assert rows(timeline, "select name, count(*) from events group by 1") == [
        ("cudaEventRecord", 6),
        ("cudaStreamWaitEvent", 6),
    ]


def test_timeline_ranges(timeline):
    tree = assay_json("show", timeline)["ranges"]
    assert [(r["path"], r["instances"], r["launches"], r["copies"]) for r in tree] == [
        ("setup", 1, 0, 0),
        ("solve@solver", 1, 12, 3),
        ("solve@solver/step", 3, 12, 3),
        ("solve@solver/step/diamond", 3, 12, 0),
        ("solve@solver/step/read/back", 3, 0, 3),
        ("capture", 1, 0, 0),
        ("replay", 1, 4, 0),
        ("waiting", 1, 0, 0),
        ("wörker <1>", 1, 1, 0),
        ("never closed", 1, 0, 1),
    ]
    assert rows(timeline, "select name from ranges where not closed") == [("never closed",)]
    assert rows(timeline, "select name from ranges where kind = 'start_end'") == [("solve",)]
    query = "select r.name, count(*) from launches l join ranges r on r.id = range_id group by 1"
    assert rows(timeline, query) == [("diamond", 12), ("replay", 4), ("wörker <1>", 1)]


def test_timeline_correlation(timeline):
    joined = "from launches l join calls c on c.id = l.call_id"
    assert rows(timeline, f"select c.name, count(*), count(distinct c.id) {joined} group by 1") == [
        ("cudaGraphLaunch", 4, 2),
        ("cudaLaunchKernel", 13, 13),
    ]
    assert value(timeline, f"select count(*) {joined} where l.start_ns < c.start_ns - 2000") == 0
    events = assay_json("show", timeline, "--range", "replay", "--section", "events")["events"]
    assert [(e["name"], [w["name"] for w in e["work"]]) for e in events] == [
        ("cudaGraphLaunch", ["scale", "add"]),
        ("cudaGraphLaunch", ["scale", "add"]),
        ("cudaStreamSynchronize", []),
    ]
    assert rows(
        timeline,
        """select distinct l.name, c.name, r.name from launches l
           join graph_nodes run using (pid, graph_node)
           join graph_nodes made on made.pid = run.pid and made.graph_node = run.original_node
           join calls c on c.id = made.call_id join ranges r on r.id = made.range_id""",
    ) == [("scale", "cudaLaunchKernel", "capture"), ("add", "cudaLaunchKernel", "capture")]


@pytest.mark.parametrize(
    "body",
    [
        "launches = 17; copies = 4; copy_bytes = 16777216; memsets = 1; allocations = 3",
        'range = "solve@solver/step"; instances = 3; launches = 4; copies = 1',
        'range = "diamond"; streams = 2; synchronisations = 0; default_stream_uses = 0',
        'range = "diamond"; kernels = ["fill", "scale", "fill", "add"]; grid = 4096; block = [256]',
        'range = "diamond"; kernel = "fill"; launches = 2; streams = 2',
        'range = "diamond"; together = true; launches = 12; allocations = 0',
        'range = "step/read/back"; calls = ["cudaMemcpyAsync", "cudaStreamSynchronize"]',
        'range = "capture"; launches = 0; call_count = { cudaLaunchKernel = 2 }',
        'range = "replay"; launches = 4; call_count = { cudaGraphLaunch = 2, "cudaMalloc*" = 0 }',
        'range = "wörker <1>"; launches = 1; synchronisations = 1',
        'range = "waiting"; launches = 0; calls = []',
        'range = "waiting"; threads = "any"; launches = 1',
        'range = "never closed"; calls = ["cudaMemcpy"]; synchronisations = 1',
        'range = "setup"; allocated_bytes = 12582912; default_stream_uses = 1',
    ],
)
def test_timeline_checks(timeline, body):
    expect(timeline, body)


@pytest.mark.parametrize("other", ALL[1:])
def test_every_tool_gives_the_same_timeline(other):
    assert assay_json("diff", run_of("timeline"), run_of("timeline", other))["status"] == "same"


@pytest.mark.parametrize("source", ALL)
def test_pytorch_keeps_its_ranges(source):
    run = run_of("train", source)
    assert rows(run, "select * from losses") == []
    assert rows(run, "select name, count(*) from ranges group by 1") == [
        ("backward", 6),
        ("forward", 6),
        ("step", 5),
        ("update", 6),
    ]

    def launches(path, *options):
        shown = assay_json("show", run, "--range", path, *options)
        return sum(kernel["count"] for kernel in shown["kernels"])

    # The backward pass runs on a thread of PyTorch's own.
    assert launches("backward", "--own-thread") == 6
    assert launches("backward") == launches("backward", "--any-thread") > 600
    assert launches("forward") == launches("forward", "--any-thread") > 300
    if source == "nsys-replayed":
        assert rows(run, "select count(*), sum(end_ns - start_ns) from launches") == [
            (1501, 108_836_980)
        ]
        assert (launches("backward", "--any-thread"), launches("forward")) == (786, 426)
    for command in ("show", "triage", "tree"):
        assert "'backward' leave out" in assay(command, run, "--own-thread").stdout
        assert "leave out" not in assay(command, run).stdout
        assert "leave out" not in assay(command, run, "--range", "step", "--any-thread").stdout
    few = "tree = \"frame('backward', launches) < 100\""
    expect(run, few, "cannot_tell", "other threads' work")
    expect(run, few + '; threads = "any"', "cannot_tell", "other threads' work")
    expect(run, few + '; threads = "own"')
    expect(run, few + '; threads = "helpers"', "failed")
    expect(run, "tree = \"frame('backward', launches) < 2000\"")
    backward = 'range = "step/backward"; launches = 1'
    expect(run, backward, "cannot_tell", 'with threads = "helpers", "any" or "own"')
    expect(run, backward + '; threads = "helpers"', "failed")
    expect(run, backward + '; threads = "own"', says='threads = "any" counts them')


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("device", "explicit"),
        ("stream", "explicit"),
        ("event", "explicit"),
        ("driver", "cuCtxSynchronize"),
        ("blocking copy", "(blocking copy)"),
        ("pageable copy", "pageable memory"),
        ("pinned memset", "memset of host memory"),
        ("free", "release"),
        ("malloc", "allocation"),
    ],
)
def test_each_way_to_synchronise_is_seen(features, path, reason):
    expect(features, f'range = "{path}"; synchronisations = 0', "failed", reason)


@pytest.mark.parametrize(
    "path",
    [
        *(f"default {what}" for what in ("launch", "event", "wait", "synchronise", "pool")),
        "blocking copy",
        "driver",
        "run graph by default",
    ],
)
def test_each_use_of_the_default_stream_is_seen(features, path):
    expect(features, f'range = "{path}"; default_stream_uses = 1')


@pytest.mark.parametrize(
    "path", ["malloc", "malloc host", "pool", "managed", "driver", "define", "run graph"]
)
def test_each_way_to_allocate_is_seen(features, path):
    expect(features, f'range = "{path}"; allocations = 1')


def test_features(features):
    quiet = "synchronisations = 0; default_stream_uses = 0"
    expect(features, f'range = "asynchronous"; {quiet}; allocations = 0; allocated_bytes = 0')
    for path in ("per thread", "pool", "define", "run graph"):
        expect(features, f'range = "{path}"; {quiet}')
    expect(features, 'range = "run graph"; launches = 1; copies = 1; memsets = 1')
    expect(features, 'range = "refused"; launches = 0; calls = ["cudaLaunchKernel"]')
    expect(features, 'range = "gap"; idle_ns = ">= 19000000"; gpu_ns = "< 1000000"')
    expect(features, 'range = "host function"; default_stream_uses = 0', "cannot_tell", "HostFunc")
    expect(features, 'range = "malloc host"; call_count = { cudaMallocHost = 0 }', "cannot_tell")
    assert rows(
        features,
        "select name, grid_x, grid_y, grid_z, block_x, block_y, dynamic_shared_bytes "
        "from launches where block_y > 1",
    ) == [("shaped<float>", 2, 3, 4, 8, 4, 256)]
    assert rows(features, "select grid_x from launches where cooperative") == [(2,)]
    [longest] = assay_json("show", features, "--range", "gap")["idle"]["longest_gaps"]
    assert (longest["next_range"], longest["next_work"]) == ("gap/second", "tick")


def test_managed_memory_moves_there_and_back(source):
    run = run_of("features", source)
    assert rows(run, "select kind, sum(bytes) from migrations group by 1") == [
        ("device_to_host", 1 << 20),
        ("host_to_device", 1 << 20),
    ]
    expect(run, "migrated_bytes = 2097152")
    expect(run, 'range = "managed"; migrated_bytes = 0', "cannot_tell", "whole run")


def test_chatter_is_kept_on_request(source):
    body = 'range = "refused"; call_count = { cudaGetLastError = 1 }'
    expect(run_of("features", source), body, "cannot_tell", "--all-calls")
    run = run_of("all-calls", source)
    expect(run, body)
    expect(run, 'range = "refused"; calls = ["cudaLaunchKernel"]')
    expect(run, 'range = "refused"; calls = ["cudaLaunchKernel", "cudaGetLastError"]')
    assay("diff", run, run_of("features", source))


def test_threads_keep_their_own_launches(source):
    run = run_of("threads", source)
    query = (
        "select count(*) from launches l join ranges r on r.id = range_id and r.tid = l.tid "
        "group by r.id order by 1"
    )
    assert rows(run, query) == [(50 * n,) for n in range(1, 9)]
    late = (
        "select count(*) from calls a join calls b on b.id = a.id + 1 and b.start_ns < a.start_ns"
    )
    assert value(run, late) == 0


def test_child_processes(source):
    run = run_of("children", source)
    assert rows(run, "select * from losses") == []
    assert rows(run, "select count(*), sum(used_cuda) from processes") == [(4, 3)]
    assert rows(run, "select count(*), count(distinct gpu) from devices") == [(3, 1)]
    for path, launches in {"forked": 2, "parent": 3, "ticks": 5, "without CUDA": 0}.items():
        expect(run, f'range = "{path}"; launches = {launches}')


def test_capture_of_a_range(source):
    run = run_of("capture", source)
    expect(run, "copies = 0", "cannot_tell", "only 'diamond' was captured")
    assert value(run, "select count(*) from launches") == 12
    expect(run, 'range = "step/diamond"; instances = 3; launches = 4; default_stream_uses = 0')
    expect(run, 'range = "step"; copies = 0', "cannot_tell", "only a part")
    expect(run, 'range = "read/back"; copies = 0', "cannot_tell", "no range matches")


def test_capture_from_profiler_start(source):
    run = run_of("profiler", source)
    expect(run, 'range = "cudaProfilerStart"; instances = 2; launches = 2')
    expect(run, 'range = "inside"; instances = 2; launches = 2')
    expect(run, 'range = "around"; launches = 2', "cannot_tell", "only a part")


def test_nsys_captures_the_first_instance():
    run = run_of("profiler", "nsys-live")
    expect(run, 'range = "cudaProfilerStart/inside"; instances = 1; launches = 2')
    expect(run_of("capture", "nsys-live"), 'range = "diamond"; instances = 1; launches = 4')


def test_a_crash_keeps_what_was_flushed(source):
    run = run_of("crash", source)
    assert value(run, "select count(*) from launches") == 10
    assert rows(run, "select name, closed from ranges") == [("flushed", 1), ("open", 0)]
    assert rows(run, "select name, count from losses") == [("incomplete", 1)]
    expect(run, 'range = "flushed"; launches = 10', "cannot_tell", "status 139")
    expect(run, 'exit_status = 139; range = "flushed"; launches = 10', "cannot_tell", "killed")


def test_work_without_times_spoils_only_its_range(source):
    run = run_of("still-running", source)
    assert rows(run, "select name, count from losses") == [("invalid_times", 1)]
    expect(run, 'range = "finished"; launches = 2')
    expect(run, 'range = "long"; launches = 0', "cannot_tell", "still running")
    expect(run, "copies = 0", "cannot_tell", "still running")


def test_dropped_records_spoil_only_their_time(source):
    run = run_of("dropped", source)
    assert value(run, "select sum(count) from losses where name = 'dropped'") > 1000
    expect(run, 'range = "flood"; copies = 0', "cannot_tell", "ASSAY_TRACE_MEMORY_MB")
    expect(run, 'range = "calm"; instances = 2; launches = 3')
    assert "warning: records were lost" in assay("show", run).stdout
    assay("diff", run, run, status=2)


@pytest.mark.parametrize("name", ["rival-subscribes", "rival-takes-buffers"])
def test_another_tool_is_named_and_the_program_runs(source, name):
    run = run_of(name, source)
    assert value(run, "select value from provenance where name = 'exit_status'") == "0"
    expect(run, "copies = 0", "cannot_tell", "another tool in the process uses CUPTI")
