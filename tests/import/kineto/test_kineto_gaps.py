"""No check may pass on what a trace of PyTorch does not record, and its edges spoil only
themselves."""

import pytest
from recordings import judge, run_of
from support import refusal
from torch_traces import Trace, two_steps

STEPS = 'range = "ProfilerStep#*"\n'
FIRST, SECOND = 'range = "ProfilerStep#1"\n', 'range = "ProfilerStep#2"\n'


@pytest.fixture
def verdicts(tmp_path):
    def of(trace, *bodies):
        file = trace.write(tmp_path / "t.json")
        return " ".join(judge(file, body)[0] for body in bodies)

    return of


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("synchronisations = 0", "CUDA's driver"),
        ("allocations = 0", "CUDA's driver"),
        ("allocated_bytes = 0", "not recorded"),
        ("default_stream_uses = 0", "default"),
        ("grid = 1", "not recorded"),
        ("call_count = { cuMemAlloc = 0 }", "CUDA's driver"),
        ('call_count = { "cu*Synchronize" = 0 }', "CUDA's driver"),
        ("call_count = { cudaEventCreate = 0 }", "calls on events"),
        ("call_count = { cudaGetDevice = 0 }", "left out"),
        ("call_count = { hipMalloc = 0 }", "CUDA has no call"),
        ('calls = ["cudaLaunchKernel", "cudaLaunchKernel"]', "sequence of calls"),
        ('tree = ["calls <= 4"]', "may be higher"),
        ('metrics = ["duration > 0"]', "profile"),
    ],
)
def test_what_is_not_recorded_cannot_be_told(tmp_path, body, reason):
    status, why = judge(two_steps().write(tmp_path / "t.json"), STEPS + body)
    assert status == "cannot_tell" and reason in why


def test_what_is_recorded_is_decided(verdicts):
    body = """instances = 2\nlaunches = 2\nkernels = ["scale", "add"]\nstreams = 1\ncopies = 0
        idle_ns = 10000\nwall_ns = 100000
        call_count = { "cuda*Synchronize" = 0, cudaMalloc = 0 }"""
    assert verdicts(two_steps(), STEPS + body, "migrated_bytes = 0") == "passed cannot_tell"


def test_a_count_that_may_be_short_still_decides_what_it_can(verdicts):
    trace = two_steps().call("StreamSynchronize", 350)
    claims = [STEPS + "synchronisations = 0"]
    claims += [f"{SECOND}synchronisations = {bound}" for bound in ('">= 1"', 1, '">= 2"')]
    assert verdicts(trace, *claims) == "failed passed cannot_tell cannot_tell"


def test_old_and_filtered_traces_may_lack_more_calls(verdicts):
    old = two_steps()
    del old.properties["baseTimeNanoseconds"]
    waits, frees = (
        f"call_count = {{ {name} = 0 }}" for name in ("cudaEventSynchronize", "cudaFree")
    )
    assert verdicts(old, waits, frees) == "cannot_tell passed"
    assert verdicts(old.call("EventRecord", 150), waits) == "passed"
    assert verdicts(two_steps(synchronises=False), frees) == "cannot_tell"


def test_hip(verdicts):
    def amd():
        return two_steps(api="hip")

    waits, memory = SECOND + "synchronisations = 0", SECOND + "allocations = 0"
    cuda_name = "call_count = { cudaMalloc = 0 }"
    assert verdicts(amd(), waits, memory, cuda_name, "streams = 1") == (
        "passed passed cannot_tell cannot_tell"
    )
    assert verdicts(amd().call("HostMalloc", 350), waits, memory) == "failed failed"
    assert verdicts(amd().call("Novelty", 350), waits, memory) == "cannot_tell cannot_tell"
    copy = amd().call("MemcpyAsync", 350)
    copy.work("Memcpy HtoD (Host -> Device)", 355, 356, "gpu_memcpy")
    assert verdicts(copy, waits, 'copy_bytes = "< 9"', "copies = 1") == (
        "cannot_tell cannot_tell passed"
    )
    fill = amd().call("MemsetAsync", 350).work("__amd_rocclr_fillBuffer", 355, 356)
    assert verdicts(fill, "memsets = 0") == "cannot_tell"
    assert judge(run_of("timeline"), "call_count = { hipMalloc = 0 }")[0] == "cannot_tell"


def test_work_from_before_the_trace_spoils_no_step(verdicts):
    trace = two_steps().work("late", 90, 112, args={"correlation": 3})
    assert verdicts(trace, STEPS + "launches = 2\nidle_ns = 10000", "launches = 4") == (
        "passed cannot_tell"
    )


@pytest.mark.parametrize(
    ("start", "args"),
    [
        (160, {"correlation": 3}),
        (105, {"correlation": 3, "External id": 8}),
        (105, {"correlation": 0}),
    ],
    ids=["after called work", "of an operator in the trace", "without an id"],
)
def test_work_of_an_unrecorded_call_is_not_taken_for_that(verdicts, start, args):
    trace = two_steps().operator("triton_", 101, 104, args={"External id": 8})
    trace.work("triton_", start, start + 1, args=args)
    assert verdicts(trace, FIRST + "launches = 2", SECOND + "launches = 2") == "cannot_tell passed"


def test_work_after_the_trace_spoils_only_its_step(verdicts):
    claims = [step + "launches = 2\nidle_ns = 10000" for step in (FIRST, SECOND)]
    assert verdicts(two_steps().call("LaunchKernel", 390), *claims) == "passed cannot_tell"


def test_a_graph_may_be_cut_unless_something_waited_for_it(verdicts):
    for synchronises, wanted in ((False, "cannot_tell"), (True, "passed")):
        trace = two_steps(synchronises=synchronises).call("GraphLaunch", 390)
        trace.work("first", 395, 400).work("second", 400, 405)
        assert (
            verdicts(trace, SECOND + "launches = 4", FIRST + "launches = 2") == f"{wanted} passed"
        )


def test_a_profiler_that_stopped_recording_the_gpu(verdicts):
    third = 'range = "ProfilerStep#3"\nlaunches = "<= 2"'
    for synchronises in (False, True):
        trace = two_steps(synchronises=synchronises).range("ProfilerStep#3", 500, 600)
        trace.operator("aten::mm", 510, 520)
        assert verdicts(trace, third, FIRST + "launches = 2") == "cannot_tell passed"
    logged = two_steps(INFO=["Record counts: CUPTI stopped early? = 1"])
    assert verdicts(logged, FIRST + "launches = 2") == "cannot_tell"
    only_cpu = Trace(synchronises=False).range("ProfilerStep#3", 10, 20)
    assert verdicts(only_cpu, third) == "cannot_tell"


@pytest.mark.parametrize(
    "more", [{"end": 1000}, {"end": 9000}, {"end": -1}, {"end": 600, "args": {"finished": False}}]
)
def test_a_range_that_the_trace_cuts_off(verdicts, more):
    assert verdicts(two_steps().range("cut", 500, **more), 'range = "cut"\nlaunches = 0') == (
        "cannot_tell"
    )


@pytest.mark.parametrize(
    "spoil",
    [
        lambda trace: trace.span("mtia_ccp_events", "work", 120, 130),
        lambda trace: trace.events.append({"ph": "B", "cat": "kernel", "name": "k", "ts": 120}),
        lambda trace: trace.events.append(7),
        lambda trace: trace.events[-1].update(dur="N/A") or trace.events[4].update(dur=-1),
        lambda trace: trace.events[3].pop("ts"),
        lambda trace: trace.span("cuda_runtime", "cudaFree", 9, 10, args={"correlation": 101}),
        lambda trace: trace.span("cuda_runtime", "cudaFree", 150, 151, pid=99),
    ],
)
def test_events_that_are_not_understood(verdicts, spoil):
    trace = two_steps()
    spoil(trace)
    assert verdicts(trace, FIRST + 'launches = "<= 2"') == "cannot_tell"


def test_operators_and_tensors_that_the_profiler_could_not_see(verdicts):
    def profiled():
        trace = two_steps().operator("aten::mm", 305, 320)
        change = {"Device Type": 1, "Bytes": 8, "Total Allocated": 8}
        memory = {"ph": "i", "name": "[memory]", "pid": 41, "tid": 41, "ts": 306, "args": change}
        trace.events.append(memory)
        return trace

    claims = [
        SECOND + 'threads = "any"\n' + body
        for body in (
            'operator_count = { "aten::item" = 0 }',
            'operator_ns = { "aten::mm" = "<= 10000" }',
            "peak_tensor_bytes = 8",
            'peak_bytes = "< 99"',
        )
    ]
    assert verdicts(profiled(), *claims) == "passed passed passed cannot_tell"
    other_thread = profiled().call("LaunchKernel", 350, tid=77).work("k", 355, 360)
    assert set(verdicts(other_thread, *claims).split()) == {"cannot_tell"}
    graph = profiled().call("GraphLaunch", 350).work("k", 355, 360)
    assert verdicts(graph, *claims[:2]) == "cannot_tell cannot_tell"
    assert set(verdicts(two_steps(), *claims).split()) == {"cannot_tell"}


@pytest.mark.parametrize("key", ["operator_count", "operator_ns"])
def test_a_filtered_trace_may_lack_operators(tmp_path, key):
    def verdict(synchronises):
        trace = two_steps(synchronises=synchronises).operator("aten::mm", 105, 120)
        return judge(trace.write(tmp_path / "t.json"), f'{FIRST}{key} = {{ "aten::item" = 0 }}')

    assert verdict(synchronises=True)[0] == "passed"
    status, why = verdict(synchronises=False)
    assert status == "cannot_tell" and "may lack operators" in why


def test_a_trace_is_not_compared_with_a_fuller_recording(tmp_path):
    assert "CUDA's driver" in refusal("diff", two_steps().write(tmp_path / "t"), run_of("timeline"))
