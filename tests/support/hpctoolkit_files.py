"""Small databases in the format of HPCToolkit, version 4."""

import struct
from collections import Counter
from dataclasses import dataclass, field

FUNCTION, LOOP, LINE, INSTRUCTION = range(4)
NESTED, CALL, INLINED = range(3)
ID_KINDS = ["SUMMARY", "NODE", "RANK", "THREAD", "GPUDEVICE", "GPUCONTEXT", "GPUSTREAM"]
CPU = "CPUTIME (sec)"
EPOCH = 1_700_000_000_000_000_000


@dataclass(eq=False)
class Context:
    kind: int
    relation: int
    name: str = ""
    line: int = 0
    children: tuple = ()


def function(name, *children, relation=CALL):
    return Context(FUNCTION, relation, name, children=children)


def line(number, *children):
    return Context(LINE, NESTED, line=number, children=children)


def loop(number, *children):
    return Context(LOOP, NESTED, line=number, children=children)


def entry(kind, name, *children):
    return Context(kind, NESTED, name, children=children)


@dataclass
class Profile:
    """`values` has each context's own metrics. `trace` has times, each with a context or None."""

    ids: dict
    values: dict = field(default_factory=dict)
    trace: list = field(default_factory=list)


class File:
    def __init__(self, tag, sections):
        self.bytes = bytearray(b"HPCTOOLKIT" + tag + b"\4\0" + bytes(16 * sections))

    def put(self, content):
        self.bytes += bytes(-len(self.bytes) % 8)
        self.bytes += content
        return len(self.bytes) - len(content)

    def text(self, text):
        return self.put(text.encode() + b"\0")

    def section(self, number, layout, *fields):
        content = struct.pack(layout, *fields)
        struct.pack_into("<QQ", self.bytes, 16 + 16 * number, len(content), self.put(content))

    def save(self, path, footer):
        self.put(footer)
        path.write_bytes(self.bytes)


def write_meta(path, entries, metrics):
    """Returns each context's id, and then those of its ancestors."""
    file = File(b"meta", 8)
    file.section(0, "<QQ", file.text("solver"), 0)
    kinds = b"".join(struct.pack("<Q", file.text(kind)) for kind in ID_KINDS)
    file.section(1, "<QB", file.put(kinds), len(ID_KINDS))
    point = file.put(struct.pack("<QBB", file.text("point"), 1, 0))
    execution = file.put(struct.pack("<QBB", file.text("execution"), 2, 0))
    records = b""
    for number, name in enumerate(metrics):
        instances = struct.pack("<QH6xQH6x", point, 2 * number, execution, 2 * number + 1)
        records += struct.pack("<QQQHH4x", file.text(name), file.put(instances), 0, 2, 0)
    file.section(2, "<QIBBB", file.put(records), len(metrics), 32, 16, 24)
    module = file.put(struct.pack("<I4xQ", 0, file.text("/build/app")))
    source = file.put(struct.pack("<I4xQ", 0, file.text("/src/app.c")))
    chains = {}

    def start_of(context, above):
        chain = chains[context] = [len(chains) + 1, *above]
        children = b"".join(record_of(child, chain) for child in context.children)
        return struct.pack("<QQI", len(children), file.put(children), chain[0])

    def record_of(context, above):
        flags, words = 2, struct.pack("<QQ", source, context.line)
        if context.kind == FUNCTION:
            name = file.text(context.name) if context.name else 0
            flags, words = (
                1,
                struct.pack("<Q", file.put(struct.pack("<5Q", name, module, 64, 0, 0))),
            )
        fields = struct.pack("<4B8x", flags, context.relation, context.kind, len(words) // 8)
        return start_of(context, above) + fields + words

    records = b"".join(
        start_of(one, [0]) + struct.pack("<H2xQ", one.kind, file.text(one.name)) for one in entries
    )
    file.section(3, "<QHB", file.put(records), len(entries), 32)
    file.save(path, b"_meta.db")
    return chains


def profile_record(file, profile, chains, metrics):
    amounts = Counter()
    for context, own in profile.values.items():
        for name, amount in own.items():
            # As in real files, what was measured sits on an instruction that the tree lacks.
            amounts[1000 + chains[context][0], 2 * metrics.index(name)] += amount
            for number in chains[context]:
                amounts[number, 2 * metrics.index(name) + 1] += amount
    values, firsts = b"", {}
    for (number, metric), amount in sorted(amounts.items()):
        firsts.setdefault(number, len(values) // 10)
        values += struct.pack("<Hd", metric, amount)
    index = b"".join(struct.pack("<IQ", *pair) for pair in firsts.items())
    ids = struct.pack("<H6x", len(profile.ids)) + b"".join(
        struct.pack("<BxHIQ", ID_KINDS.index(kind), 0, number, number)
        for kind, number in profile.ids.items()
    )
    fields = (len(amounts), file.put(values), len(firsts), file.put(index), file.put(ids), 0)
    return struct.pack("<QQI4xQQI4x", *fields)


def write_database(folder, entries, metrics, profiles):
    folder.mkdir(parents=True, exist_ok=True)
    chains = write_meta(folder / "meta.db", entries, metrics)
    file = File(b"prof", 2)
    summary = struct.pack("<40xI4x", 1)
    records = summary + b"".join(profile_record(file, one, chains, metrics) for one in profiles)
    file.section(0, "<QIB", file.put(records), len(profiles) + 1, 48)
    file.save(folder / "profile.db", b"_prof.db")
    if any(profile.trace for profile in profiles):
        file, records = File(b"trce", 1), b""
        for number, profile in enumerate(profiles, 1):
            samples = b"".join(
                struct.pack("<QI", EPOCH + time, chains[context][0] if context else 0)
                for time, context in profile.trace
            )
            start = file.put(samples)
            records += struct.pack("<I4xQQ", number, start, start + len(samples))
        file.section(0, "<QIB3xQQ", file.put(records), len(profiles), 24, 0, 0)
        file.save(folder / "trace.db", b"trace.db")
    return folder


def solver(folder, ranks=(0, 1), compute=8.0, wait=1.0, late=0.0, metric=CPU):
    """Each rank reads for a second, computes, and waits. Rank 0 computes for `late` seconds more.

    The ranks are stored last first, as real files may have them.
    """
    reading, computing, waiting = line(3), line(21), line(90)
    solve = function("solve(int)", loop(20, computing))
    wait_for_all = function("MPI_Allreduce [libmpi.so.12]", waiting)
    main = function(
        "main", line(10, function("read_input", reading)), line(11, solve, wait_for_all)
    )
    profiles = []
    for rank in reversed(ranks):
        seconds = {reading: 1.0, computing: compute + late * (rank == 0), waiting: wait}
        trace, time = [], 0
        for context, length in seconds.items():
            trace.append((time, context))
            time += round(length * 1e9)
        values = {context: {metric: length} for context, length in seconds.items()}
        profiles.append(Profile({"RANK": rank, "THREAD": 0}, values, [*trace, (time, None)]))
    return write_database(folder, [entry(1, "main thread", main)], [metric], profiles)


def gpu_program(folder, counts=True):
    """As in real files, the trace names other contexts than the values do."""
    in_helper = line(7)
    helper = function("helper(float*)", in_helper)
    kernel, traced = function("scale(float*)", line(5, helper)), function("scale(float*)")
    copy, sync = function("<gpu copyin>"), function("<gpu sync>")
    launch = function("launch", function("<gpu kernel>", kernel), function("<gpu kernel>", traced))
    main = function("main", line(30, copy), line(31, launch), line(32, sync))
    values = {
        kernel: {
            "GKER (sec)": 0.003,
            "GPUOP (sec)": 0.003,
            **({"GKER:COUNT": 2} if counts else {}),
        },
        in_helper: {"GINS:STL_GMEM": 4096},
        copy: {
            "GXCOPY (sec)": 0.001,
            "GPUOP (sec)": 0.001,
            "GXCOPY:H2D (B)": 512,
            "GXCOPY:COUNT": 1,
        },
        sync: {"GSYNC (sec)": 0.0025, "GPUOP (sec)": 0.0025},
    }
    metrics = [*{name: 0 for own in values.values() for name in own}, "GMSET (sec)", "GMEM:COUNT"]
    trace = [(0, traced), (1_000_000, None), (2_000_000, traced), (4_000_000, None)]
    profiles = [
        Profile({"NODE": 0, "GPUCONTEXT": 1, "GPUSTREAM": 7}, trace=trace),
        Profile({"NODE": 0, "THREAD": 0}, values),
    ]
    return write_database(folder, [entry(1, "main thread", main)], metrics, profiles)
