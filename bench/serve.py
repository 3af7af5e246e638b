"""Time a zoom in `assay serve`, at ten thousand events and at ten million."""

import http.client
import json
import random
import shutil
import statistics
import subprocess
import time
from contextlib import closing
from pathlib import Path

from convert import time_of, write_chunks
from gpu import ASSAY, row, run, run_parts

SHARES = (1, 0.1, 0.01, 0.001)
REPEATS = 200


def seconds_to_zoom(port: int, token: str, length: int, share: float) -> float:
    """The median, over random places, from connecting until the whole answer has arrived."""
    chance = random.Random(1)
    times = []
    for _ in range(REPEATS):
        start = int(chance.uniform(0, length * (1 - share)))
        target = f"/timeline?token={token}&from={start}&to={start + int(length * share)}"
        before = time.perf_counter()
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", target)
            body = connection.getresponse().read()
        times.append(time.perf_counter() - before)
        if not any(one["length"] for one in json.loads(body)):
            raise SystemExit(f"{target} gave no event")
    return statistics.median(times)


def measure(events: int) -> tuple[list[float], str]:
    """Returns the time of each zoom, and what it took to start."""
    launches = events // 2
    write_chunks(Path("chunks"), launches)
    run([ASSAY, "import", "chunks", "-o", "run.assay"])
    shutil.rmtree("chunks")
    before = time.perf_counter()
    command = [str(ASSAY), "serve", "run.assay", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            about = json.loads(server.stdout.readline())
            seconds = time.perf_counter() - before
            status = Path(f"/proc/{server.pid}/status").read_text()
            peak = int(status.split("VmHWM:")[1].split()[0]) / 1024
            length = time_of(launches) - time_of(0)
            zooms = [seconds_to_zoom(about["port"], about["token"], length, one) for one in SHARES]
        finally:
            server.terminate()
    return zooms, f"{seconds:.1f} s, {peak:.0f} MiB"


def zoom() -> None:
    (small, small_start), (large, large_start) = measure(10_000), measure(10_000_000)
    row("Starting", small_start, large_start, "", "")
    for share, few, many in zip(SHARES, small, large, strict=True):
        times = (f"{seconds * 1e3:.2f} ms" for seconds in (few, many))
        row(f"A zoom to {share:.1%} of the run", *times, f"{many / few:.1f}", "under 10")


if __name__ == "__main__":
    run_parts(__doc__, "Work 10,000 10,000,000 Ratio Target", zoom)
