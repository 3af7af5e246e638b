"""One small recording, written in each of rocprofv3's three formats."""

import csv
import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field

BOOT = 9_100_000_000_000_001  # a double cannot hold times as large as this
HIP, HSA, MARKER = "HIP_RUNTIME_API_EXT", "HSA_AMD_EXT_API", "MARKER_CORE_RANGE_API"
TO_DEVICE = "MEMORY_COPY_HOST_TO_DEVICE"
SIGNATURES = {
    "_Z5scaleIfLi2EEvPT_i": "void scale<float, 2>(float*, int)",
    "_Z6reducePf": "reduce(float*)",
}
SCALE, REDUCE = SIGNATURES
GPU = {"name": "gfx942", "product_name": "AMD Instinct MI300X", "cu_count": 304}
COUNTERS = """\
"Dispatch_Id","Agent_Id","Process_Id","Kernel_Name","Counter_Name","Counter_Value","Start_Timestamp","End_Timestamp"
1,"Agent 2",7,"reduce(float*)","FETCH_SIZE",10.625000,1000,4000
1,"Agent 2",7,"reduce(float*)","SQ_WAVES",64.000000,1000,4000
3,"Agent 2",7,"reduce(float*)","FETCH_SIZE",20.500000,5000,9000
3,"Agent 2",7,"reduce(float*)","SQ_WAVES",64.000000,5000,9000
"""

# A database has views over tables whose names end in an id. These have the columns that are read.
SCHEMA = """
PRAGMA page_size = 512;
CREATE TABLE rocpd_kernel_dispatch_a1(guid, pid, stack_id, start, end, name, agent_abs_index,
  queue_id, stream_id, dispatch_id, grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z,
  lds_size, scratch_size, vgpr_count);
CREATE TABLE rocpd_memory_copy(guid, pid, stack_id, start, end, name, src_agent_abs_index,
  dst_agent_abs_index, stream_id, size);
CREATE TABLE rocpd_region(guid, pid, stack_id, start, end, tid, category, name, extdata);
CREATE TABLE samples(guid, pid, stack_id, timestamp, tid, category, name, extdata);
CREATE TABLE rocpd_info_agent(guid, absolute_index, type, product_name, name, extdata);
CREATE VIEW rocpd_kernel_dispatch AS SELECT * FROM rocpd_kernel_dispatch_a1;
CREATE VIEW kernels AS SELECT * FROM rocpd_kernel_dispatch WHERE name IS NOT NULL;
CREATE VIEW memory_copies AS SELECT * FROM rocpd_memory_copy;
CREATE VIEW regions AS SELECT * FROM rocpd_region;
"""


@dataclass
class Event:
    domain: str
    name: str
    id: int
    start: int
    end: int
    dispatch: int = 0

    @property
    def operation(self):
        if self.domain != MARKER:
            return self.name
        return "roctxMarkA" if self.start == self.end else "roctxThreadRangeA"


@dataclass
class Recording:
    pid: int = 7
    stream: int = 3
    events: list = field(default_factory=list)
    dispatches: int = 0

    def add(self, domain, name, start, end, starts=None):
        """`starts` is the id of the call that started this work. Returns the event's id."""
        number = starts or len(self.events) + 1
        self.dispatches += domain == "KERNEL_DISPATCH"
        self.events.append(Event(domain, name, number, BOOT + start, BOOT + end, self.dispatches))
        return number

    def of(self, *domains):
        """Real files are not in order of time."""
        return [event for event in reversed(self.events) if event.domain in domains]

    def without(self, *domains):
        kept = [event for event in self.events if event.domain not in domains]
        return Recording(self.pid, self.stream, kept, self.dispatches)

    def json(self):
        kinds = {}
        for event in self.events:
            kinds.setdefault(event.domain, []).append(event.operation)

        def records(domain, more=lambda event: {}):
            return [
                {
                    "kind": list(kinds).index(domain),
                    "operation": kinds[domain].index(event.operation),
                    "thread_id": self.pid,
                    "correlation_id": {"internal": event.id, "external": 0},
                    "start_timestamp": event.start,
                    "end_timestamp": event.end,
                    "stream_id": {"handle": self.stream},
                    **more(event),
                }
                for event in self.of(domain)
            ]

        def dispatch(event):
            info = {
                "agent_id": {"handle": 2**63 + 2},
                "queue_id": {"handle": 1},
                "kernel_id": list(SIGNATURES).index(event.name),
                "dispatch_id": event.dispatch,
                "group_segment_size": 512,
                "workgroup_size": {"x": 256, "y": 1, "z": 1},
                "grid_size": {"x": 1000, "y": 2, "z": 1},
            }
            return {"dispatch_info": info}

        copy = {"src_agent_id": {"handle": 5}, "dst_agent_id": {"handle": 2**63 + 2}, "bytes": 4096}
        process = {
            "metadata": {"pid": self.pid, "command": ["./app"]},
            "buffer_records": {
                "kernel_dispatch": records("KERNEL_DISPATCH", dispatch),
                "memory_copy": records("MEMORY_COPY", lambda _: copy),
                "hip_api": records(HIP),
                "hsa_api": records(HSA),
                "marker_api": records(MARKER) + records("MARKER_CONTROL_API"),
            },
            "agents": [
                {"id": {"handle": 5}, "logical_node_id": 0, "name": "AMD EPYC"},
                {"id": {"handle": 2**63 + 2}, "logical_node_id": 2, **GPU},
            ],
            "strings": {
                "buffer_records": [{"kind": kind, "operations": kinds[kind]} for kind in kinds],
                "marker_api": [{"key": event.id, "value": event.name} for event in self.of(MARKER)],
            },
            "kernel_symbols": [
                {"kernel_id": number, "kernel_name": f"{name}.kd", "arch_vgpr_count": 24}
                for number, name in enumerate(SIGNATURES)
            ],
        }
        return {"rocprofiler-sdk-tool": [process]}

    def save_json(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(self.json()))
        return path

    def save_csv(self, folder):
        folder.mkdir(parents=True, exist_ok=True)

        def save(name, headings, rows):
            if rows:
                with (folder / f"{self.pid}_{name}.csv").open("w", newline="") as file:
                    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
                    writer.writerows([headings.split(), *rows])

        times = "Correlation_Id Start_Timestamp End_Timestamp"
        sizes = " ".join(f"{what}_Size_{axis}" for what in ("Workgroup", "Grid") for axis in "XYZ")
        shape = (512, 24, 256, 1, 1, 1000, 2, 1)
        save(
            "kernel_trace",
            f"Agent_Id Queue_Id Stream_Id Dispatch_Id Kernel_Name {times} "
            f"LDS_Block_Size VGPR_Count {sizes}",
            [
                (
                    "Agent 2",
                    1,
                    self.stream,
                    e.dispatch,
                    SIGNATURES[e.name],
                    e.id,
                    e.start,
                    e.end,
                    *shape,
                )
                for e in self.of("KERNEL_DISPATCH")
            ],
        )
        save(
            "memory_copy_trace",
            f"Direction Stream_Id Source_Agent_Id Destination_Agent_Id {times}",
            [
                (e.name, self.stream, "Agent 0", "Agent 2", e.id, e.start, e.end)
                for e in self.of("MEMORY_COPY")
            ],
        )
        for name, domains in {
            "hip": [HIP],
            "hsa": [HSA],
            "marker": [MARKER, "MARKER_CONTROL_API"],
        }.items():
            save(
                f"{name}_api_trace",
                f"Domain Function Process_Id Thread_Id {times}",
                [
                    (e.domain, e.name, self.pid, self.pid, e.id, e.start, e.end)
                    for e in self.of(*domains)
                ],
            )
        agents = [(0, "CPU", "AMD EPYC", "AMD EPYC", 96), (2, "GPU", *GPU.values())]
        save("agent_info", "Logical_Node_Id Agent_Type Name Product_Name Cu_Count", agents)
        return folder

    def save_database(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as database:
            database.executescript(SCHEMA)

            def add(table, *row):
                database.execute(f"INSERT INTO {table} VALUES ('a1'{', ?' * len(row)})", row)

            add("rocpd_info_agent", 2, "GPU", GPU["product_name"], GPU["name"], json.dumps(GPU))
            for e in reversed(self.events):
                head = (self.pid, e.id, e.start, e.end)
                text = json.dumps({"message": e.name} if e.domain == MARKER else {})
                if e.domain == "KERNEL_DISPATCH":
                    ids = (2, 1, self.stream, e.dispatch)
                    shape = (1000, 2, 1, 256, 1, 1, 512, 0, 24)
                    add("rocpd_kernel_dispatch_a1", *head, SIGNATURES[e.name], *ids, *shape)
                elif e.domain == "MEMORY_COPY":
                    add("rocpd_memory_copy", *head, e.name, 0, 2, self.stream, 4096)
                elif e.start == e.end:
                    add("samples", *head[:3], self.pid, e.domain, e.domain, text)
                else:
                    add("rocpd_region", *head, self.pid, e.domain, e.operation, text)
            database.commit()
        return path


def two_steps(pid=7, steps=2):
    """A copy, and then steps of two kernels that take 3 and 1 microseconds."""
    made = Recording(pid)
    made.add(HIP, "hipMalloc", 0, 500)
    made.add(HIP, "hipMemcpyAsync", 1000, 2000)
    inner = made.add(HSA, "hsa_amd_memory_async_copy", 1200, 1800)
    made.add("MEMORY_COPY", TO_DEVICE, 2100, 2600, starts=inner)
    made.add(MARKER, "ready", 2700, 2700)
    for start in range(10_000, 10_000 * (steps + 1), 10_000):
        made.add(MARKER, "step", start, start + 9000)
        call = made.add(HIP, "hipLaunchKernel", start + 100, start + 600)
        made.add("KERNEL_DISPATCH", SCALE, start + 1001, start + 4001, starts=call)
        call = made.add(HIP, "hipLaunchKernel", start + 700, start + 900)
        made.add("KERNEL_DISPATCH", REDUCE, start + 5000, start + 6000, starts=call)
        made.add(HIP, "hipDeviceSynchronize", start + 950, start + 7000)
    return made
