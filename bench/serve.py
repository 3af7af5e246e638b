"""Time a zoom in `assay serve`, at ten thousand events and at ten million."""

import http.client
import json
import random
import shutil
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from convert import write_chunks
from gpu import ASSAY, row, run, run_parts

SHARES = (1, 0.1, 0.01, 0.001)
REPEATS = 300


@dataclass
class Server:
    port: int
    token: str
    times: range
    starting: str

    def zoom(self, place: float, share: float) -> float:
        """Returns the seconds from connecting until the whole answer has arrived."""
        length = int(len(self.times) * share)
        start = self.times.start + int((len(self.times) - length) * place)
        before = time.perf_counter()
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(
                "GET", f"/timeline?token={self.token}&from={start}&to={start + length}"
            )
            body = connection.getresponse().read()
        seconds = time.perf_counter() - before
        if body.count(b'"length":[') == body.count(b'"length":[]'):
            raise SystemExit(f"a zoom from {start} gave no event")
        return seconds


@contextmanager
def serving(events: int) -> Iterator[Server]:
    file = f"{events}.assay"
    write_chunks(Path("chunks"), events // 2)
    run([ASSAY, "import", "chunks", "-o", file])
    shutil.rmtree("chunks")
    with closing(sqlite3.connect(file)) as database:
        times = range(*database.execute("SELECT min(start_ns), max(end_ns) FROM calls").fetchone())
    before = time.perf_counter()
    command = [str(ASSAY), "serve", file, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert process.stdout
            about = json.loads(process.stdout.readline())
            seconds = time.perf_counter() - before
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = int(status.split("VmHWM:")[1].split()[0]) / 1024
            yield Server(about["port"], about["token"], times, f"{seconds:.1f} s, {peak:.0f} MiB")
        finally:
            process.terminate()


def zoom() -> None:
    """The two servers take turns at the same random places. A time is the median."""
    chance = random.Random(1)
    with serving(10_000) as small, serving(10_000_000) as large:
        row("Starting", small.starting, large.starting, "", "")
        for share in SHARES:
            places = [chance.random() for _ in range(REPEATS)]
            pairs = [(small.zoom(place, share), large.zoom(place, share)) for place in places]
            few, many = map(statistics.median, zip(*pairs, strict=True))
            times = (f"{seconds * 1e3:.2f} ms" for seconds in (few, many))
            row(f"A zoom to {share:.1%} of the run", *times, f"{many / few:.1f}", "under 10")


if __name__ == "__main__":
    run_parts(__doc__, "Work 10,000 10,000,000 Ratio Target", zoom)
