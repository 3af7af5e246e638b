"""Small traces in the format of PyTorch's profiler, and a real one."""

import gzip
import json

from support import ROOT

# One step of a Llama-like model on an H100, without the Python calls of the module random.
LLAMA = ROOT / "tests/recordings/kineto/llama.json.gz"
PID, MAIN, AUTOGRAD = 41, 41, 42
RING = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)"


class Trace:
    """Times are microseconds. The profiler is active from 0 to `end`, and then synchronises."""

    def __init__(self, end=1000, api="cuda", synchronises=True, **properties):
        self.api = api
        self.properties = {"schemaVersion": 1, "baseTimeNanoseconds": 10**18, **properties}
        self.events = []
        self.correlation = 100
        self.span("Trace", "PyTorch Profiler (0)", 0, end, pid="Spans", tid="PyTorch Profiler")
        if synchronises:
            self.correlation = 10**6
            self.call("DeviceSynchronize", end - 10)
            self.correlation = 100

    def span(self, category, name, start, end, pid=PID, tid=MAIN, args=None):
        event = {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid}
        self.events.append({**event, "ts": start, "dur": end - start, "args": args or {}})
        return self

    def range(self, name, start, end, **more):
        return self.span("user_annotation", name, start, end, **more)

    def operator(self, name, start, end, tid=MAIN, args=None):
        return self.span("cpu_op", name, start, end, tid=tid, args=args)

    def call(self, name, start, tid=MAIN, args=None):
        self.correlation += 1
        args = {"correlation": self.correlation, **(args or {})}
        return self.span("cuda_runtime", self.api + name, start, start + 2, tid=tid, args=args)

    def work(self, name, start, end, category="kernel", stream=7, args=None):
        """Work of the latest call, unless `args` has another correlation."""
        args = {"device": 0, "stream": stream, "correlation": self.correlation, **(args or {})}
        return self.span(category, name, start, end, pid=0, tid=stream, args=args)

    def launch(self, name, start, length=10, stream=7, args=None):
        """A call at `start`, whose kernel begins 5 us later."""
        self.call("LaunchKernel", start)
        return self.work(name, start + 5, start + 5 + length, stream=stream, args=args)

    def text(self):
        return json.dumps({**self.properties, "traceEvents": self.events}, indent=1)

    def write(self, path):
        path.parent.mkdir(exist_ok=True)
        content = self.text().encode()
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
        return path


def two_steps(**options):
    """Each step launches `scale` and then `add`."""
    trace = Trace(**options)
    for number, start in ((1, 100), (2, 300)):
        trace.range(f"ProfilerStep#{number}", start, start + 100)
        trace.launch("void scale<float>(float*)", start + 10).launch("add", start + 30)
    return trace


def collective(name, count, ranks, dtype="BFloat16", group="0", received=None):
    return {
        "Collective name": name,
        "dtype": dtype,
        "In msg nelems": count,
        "Out msg nelems": received or count,
        "Group size": ranks,
        "Process Group Name": group,
    }


def job(folder, lateness=(0, 0, 300, 0)):
    """Each rank computes, joins an all_reduce of 2 MiB so many us late, and computes beside it."""
    for rank, late in enumerate(lateness):
        trace = Trace(5000, distributedInfo={"rank": rank, "world_size": len(lateness)})
        for number, start in enumerate((100, 2000)):
            trace.range(f"ProfilerStep#{number}", start, start + 1500)
            trace.launch("gemm", start + 10, 390 + late)
            facts = collective("allreduce", 1 << 20, len(lateness))
            trace.launch(RING, start + 400 + late, 100 + max(lateness) - late, 20, facts)
            trace.launch("gemm", start + 401 + late, 40)
        trace.write(folder / f"worker{rank}.pt.trace.json")
    return folder


def proton_node(name, *children, **metrics):
    spelt = {key.replace("_ns", " (ns)"): value for key, value in metrics.items()}
    return {"children": list(children), "frame": {"name": name}, "metrics": spelt}


def proton_profile():
    matmul = proton_node("_Z6matmulPf", count=3, time_ns=1000, device_id="0", flops16=6e9)
    softmax = proton_node("softmax", count=1, time_ns=50, device_id="0")
    attention = proton_node("attention", matmul, softmax, cpu_time_ns=700)
    step = proton_node("step", attention, {**matmul}, cpu_time_ns=900)
    devices = {"CUDA": {"0": {"arch": "90", "num_sms": 132}}}
    return [proton_node("ROOT", step, count=0, time_ns=0), devices]
