"""Time the conversion of one and ten million launches. It generates them, and needs no GPU."""

import json
import shutil
import struct
import sys
import tempfile
from pathlib import Path

from gpu import ASSAY, ROOT, Outcome, row, run

# The layouts and numbers of collector/chunk_format.hpp.
NOTES, CALLS, KERNELS = 1, 2, 3
PROCESS, FINISHED, CUDA, NAME, PUSH, POP = 1, 3, 4, 10, 17, 18
NOTE = struct.Struct("<IIqqqII")
CALL = struct.Struct("<qqIIII")
KERNEL = struct.Struct("<qqQ4I13I2H")
PID = 100
PER_RANGE = 100
PER_CHUNK = 10_000


def chunk(kind: int, records: list[bytes]) -> bytes:
    body = b"".join(records)
    return struct.pack("<2sBBI", b"Ay", 1, kind, len(body)) + body


def note(kind: int, time: int, a: int = 0, text: bytes = b"") -> bytes:
    return NOTE.pack(kind, PID, time, a, 0, len(text), 0) + text


def time_of(launch: int) -> int:
    return 10**12 + 5000 * launch


def records_of(launches: range) -> bytes:
    """As storm.cu makes them: a call and a kernel each, and a range around every hundred."""
    calls, kernels, ranges = [], [], []
    for i in launches:
        time = time_of(i)
        calls.append(CALL.pack(time, time + 3000, i + 1, PID, 0, 0))
        work = (time + 4000, time + 4900, 0, i + 1, 0, 1, 7)
        kernels.append(KERNEL.pack(*work, 1, 1, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 0, 16, 0))
    for i in launches[::PER_RANGE]:
        ranges += [note(PUSH, time_of(i) - 1, 0, b"batch"), note(POP, time_of(i + PER_RANGE) - 2)]
    return chunk(NOTES, ranges) + chunk(CALLS, calls) + chunk(KERNELS, kernels)


def write_chunks(folder: Path, launches: int) -> None:
    without_records = shutil.ignore_patterns("*.chunks")
    shutil.copytree(ROOT / "tests/recordings/timeline", folder, ignore=without_records)
    start = time_of(-1)
    opening = [note(PROCESS, start, PID, b"storm"), note(CUDA, start, 13000)]
    names = [note(NAME, start, 0, b"cudaLaunchKernel"), note(NAME, start, 1, b"_Z7nothingv")]
    with (folder / f"{PID}-0.chunks").open("wb") as file:
        file.write(chunk(NOTES, opening + names))
        for first in range(0, launches, PER_CHUNK):
            file.write(records_of(range(first, min(first + PER_CHUNK, launches))))
        file.write(chunk(NOTES, [note(FINISHED, time_of(launches))]))


def convert(launches: int) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        folder, output = Path(scratch, "chunks"), Path(scratch, "run.assay")
        write_chunks(folder, launches)
        outcome = run([ASSAY, "import", folder, "-o", output])
        query = "SELECT count(range_id) AS n FROM launches"
        counted = json.loads(run([ASSAY, "sql", output, query, "--json"]).printed)["rows"]
        if counted != [{"n": launches}]:
            sys.exit(f"launches are missing: {counted}")
        return outcome


if __name__ == "__main__":
    small, large = convert(1_000_000), convert(10_000_000)
    row(
        "Converting ten million launches",
        f"{large.seconds:.1f} s, {large.mebibytes:.0f} MiB",
        f"one million {small.seconds:.2f} s, {small.mebibytes:.0f} MiB",
        f"{large.seconds / small.seconds:.1f} times the time",
        "linear, under 512 MiB",
    )
