"""Time recording beside the Nsight tools, on a machine with a GPU, and print the ratios."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("ASSAY_BUILD_DIR", ROOT / "build")).resolve()
ASSAY = BUILD / "bin/assay"
STORM = BUILD / "programs/storm"
BOTTLENECKS = BUILD / "programs/bottlenecks"
WORKLOAD = BUILD / "programs/workload"

Command = Sequence[str | Path]


@dataclass
class Outcome:
    seconds: float
    mebibytes: float
    printed: str
    cpu_seconds: float = 0

    def figure(self, unit: str) -> float:
        found = re.search(rf"([\d.]+) {unit}", self.printed)
        if found is None:
            sys.exit(f"no '{unit}' in: {self.printed}")
        return float(found[1])


def run(command: Command, env: dict[str, str] | None = None) -> Outcome:
    with tempfile.TemporaryFile("w+", errors="replace") as printed:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=printed, stderr=printed, env=env)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        printed.seek(0)
        outcome = Outcome(seconds, usage.ru_maxrss / 1024, printed.read())
        outcome.cpu_seconds = usage.ru_utime + usage.ru_stime
    if status != 0:
        sys.exit(f"failed: {command}\n{outcome.printed[-2000:]}")
    return outcome


def interleaved(runs: int, **ways: Callable[[], float]) -> dict[str, float]:
    """The median of each way. They take turns, so that a drift of the machine hits all alike."""
    runs = int(os.environ.get("ASSAY_BENCH_RUNS", runs))
    rounds = [{name: way() for name, way in ways.items()} for _ in range(runs)]
    return {name: statistics.median(one[name] for one in rounds) for name in ways}


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def tool_path(subject: str) -> Path:
    found = json.loads(run([ASSAY, "doctor", "--json"]).printed)["findings"]
    detail = next(entry["detail"] for entry in found if entry["subject"] == subject)
    if detail.startswith("none"):
        sys.exit(f"the benchmark needs {subject}")
    return Path(detail[detail.rindex("(") + 1 : -1]).resolve()


def traced(*command: str | Path, options: Command = ()) -> Outcome:
    outcome = run([ASSAY, "trace", *options, "-o", "run.assay", "--", *command])
    if "records were lost" in outcome.printed or "missing_" in outcome.printed:
        sys.exit(outcome.printed)
    return outcome


class Nsys:
    def __init__(self) -> None:
        self.path = tool_path("nsys")

    def profile(self, *command: str | Path) -> Outcome:
        for old in Path().glob("peer.*"):
            old.unlink()
        options = ["--trace=cuda,nvtx", "--sample=none", "--cpuctxsw=none", "-o", "peer"]
        return run([self.path, "profile", *options, *command])

    def until_sqlite(self, *command: str | Path) -> float:
        seconds = self.profile(*command).seconds
        # The nsys inside Nsight Compute leaves this step to its user.
        if not Path("peer.nsys-rep").exists():
            importer = next(self.path.parents[1].glob("*/QdstrmImporter"))
            env = {**os.environ, "LD_LIBRARY_PATH": str(BUILD / "lib/assay")}
            seconds += run([importer, "-i", "peer.qdstrm", "-o", "peer.nsys-rep"], env).seconds
        return seconds + run([self.path, "export", "-t", "sqlite", "peer.nsys-rep"]).seconds


def storm() -> None:
    nsys = Nsys()
    each = interleaved(
        9,
        alone=lambda: run([STORM]).figure("us per launch"),
        ours=lambda: traced(STORM).figure("us per launch"),
        peer=lambda: nsys.profile(STORM).figure("us per launch"),
    )
    row(
        f"`storm.cu`: time per launch ({each['alone']:.2f} µs alone)",
        f"{each['ours']:.2f} µs",
        f"nsys {each['peer']:.2f} µs",
        f"{each['ours'] / each['peer'] - 1:+.1%}",
        "no more, nothing dropped",
    )
    whole = interleaved(
        3,
        alone=lambda: run([STORM]).seconds,
        ours=lambda: traced(STORM).seconds,
        peer=lambda: nsys.until_sqlite(STORM),
    )
    ours, peer = whole["ours"] - whole["alone"], whole["peer"] - whole["alone"]
    work = "`storm.cu`: time added until a queryable file exists"
    row(work, f"{ours:.2f} s", f"nsys {peer:.2f} s", f"{peer / ours:.1f}x", "15x")
    stats: Command = [nsys.path, "stats", "--report=nvtx_kern_sum", "peer.sqlite"]
    if "nothing" not in run(stats).printed:
        sys.exit("nsys stats did not list the kernel")
    query = interleaved(
        3,
        ours=lambda: run([ASSAY, "show", "run.assay", "--section", "ranges"]).seconds,
        peer=lambda: run(stats).seconds,
    )
    row(
        "Kernel time by range, on that run",
        f"{query['ours']:.3f} s",
        f"`nsys stats` {query['peer']:.2f} s",
        f"{query['peer'] / query['ours']:.1f}x",
        "5x",
    )


def train() -> None:
    nsys = Nsys()
    command: Command = [sys.executable, ROOT / "tests/programs/train.py", "100"]
    each = interleaved(
        3,
        alone=lambda: run(command).figure("ms per step"),
        ours=lambda: traced(*command).figure("ms per step"),
        peer=lambda: nsys.profile(*command).figure("ms per step"),
    )
    ours, peer = (f"{each[way] / each['alone'] - 1:+.1%}" for way in ("ours", "peer"))
    work = f"`train.py`: slowdown per step ({each['alone']:.1f} ms alone)"
    row(work, ours, f"nsys {peer}", "", "at most 2%")


def ratio_row(work: str, peer: str, times: dict[str, float], target: str) -> None:
    ours, theirs = times["ours"], times["peer"]
    row(work, f"{ours:.2f} s", f"{peer} {theirs:.2f} s", f"{theirs / ours:.1f}x", target)


def counts_in(file: str) -> list[object]:
    command: Command = [ASSAY, "metrics", file, "-m", "instructions", "-m", "load_sectors"]
    return [one["metrics"] for one in json.loads(run([*command, "--json"]).printed)["launches"]]


def profile() -> None:
    ncu: Command = [tool_path("ncu"), "--clock-control", "none", "-f", "-o", "peer"]
    five = (
        "gpu__time_duration.sum,smsp__inst_executed.sum,"
        "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum,"
        "sm__throughput.avg.pct_of_peak_sustained_elapsed,"
        "dram__throughput.avg.pct_of_peak_sustained_elapsed"
    )
    times = interleaved(
        3,
        ours=lambda: run([ASSAY, "profile", "--metrics", five, "--", BOTTLENECKS]).seconds,
        peer=lambda: run([*ncu, "--metrics", five, BOTTLENECKS]).seconds,
    )
    if counts_in("run.assay") != counts_in("peer.ncu-rep"):
        sys.exit("the counts differ from ncu's")
    ratio_row("Five metrics of `bottlenecks.cu`", "ncu", times, "2x, with equal counts")

    def verdict() -> float:
        seconds = run([ASSAY, "profile", "--", BOTTLENECKS]).seconds
        triage = run([ASSAY, "triage", "run.assay", "--range", "cases", "--json"])
        causes = [launch["causes"][0] for launch in json.loads(triage.printed)["launches"]]
        if not all(cause["places"] and cause["places"][0]["line"] for cause in causes):
            sys.exit(f"a first cause has no source line: {causes}")
        first = " ".join(sorted(cause["id"] for cause in causes))
        if first != "bandwidth bank_conflicts compute local_memory memory_latency uncoalesced":
            sys.exit(f"wrong first causes: {first}")
        return seconds + triage.seconds

    times = interleaved(
        3, ours=verdict, peer=lambda: run([*ncu, "--set", "full", BOTTLENECKS]).seconds
    )
    ratio_row(
        "From program to verdict", "`--set full`", times, "7x, six first causes right, with lines"
    )

    def triage_afresh() -> float:
        with tempfile.TemporaryDirectory() as cache:
            env = {**os.environ, "ASSAY_CACHE_DIR": cache}
            return run([ASSAY, "triage", "peer.ncu-rep"], env).seconds

    dump: Command = [ncu[0], "--import", "peer.ncu-rep", "--page", "raw"]
    times = interleaved(3, ours=triage_afresh, peer=lambda: run(dump).seconds)
    ratio_row("Triage of that full report, empty cache", "`--import --page raw`", times, "5x")


def step() -> None:
    """Nsight Compute would take many minutes for a step, so it gets a sample of the launches."""
    sample = 16
    program: Command = [sys.executable, ROOT / "tests/programs/llama.py", "train", "eager"]
    ncu = ["--tool=ncu", "--tool-option=--section=SourceCounters"]

    def verdict(*options: str) -> tuple[float, int]:
        chosen: Command = ["--include=step", *options, "--", *program, "--steps=1"]
        seconds = run([ASSAY, "profile", *chosen]).seconds
        triage = run([ASSAY, "triage", "run.assay", "--json"])
        launches = json.loads(triage.printed)["launches"]
        return seconds + triage.seconds, sum(launch["count"] for launch in launches)

    ours, launches = verdict("--distinct")
    one, some = (verdict(*ncu, f"--count={count}")[0] for count in (1, sample))
    estimate = one + (some - one) / (sample - 1) * (launches - 1)
    work = f"A step of `llama.py train eager`, {launches} launches, with `--distinct`"
    ratio_row(work, "ncu, extrapolated,", {"ours": ours, "peer": estimate}, "10x")
    times = {"ours": verdict(f"--count={sample}")[0], "peer": some}
    ratio_row(f"Its first {sample} launches", "ncu", times, "")


def compare() -> None:
    def verdict(percent: int) -> str:
        both: Command = [WORKLOAD, "2000", "--versus", WORKLOAD, "2000", str(percent)]
        done = subprocess.run(
            [ASSAY, "compare", "--json", "--no-explain", "--rounds", "4", "--", *both],
            capture_output=True,
            check=False,
        )
        return str(json.loads(done.stdout)["verdict"])

    for work, percent, trials, target in (
        ("A program compared with itself", 0, 20, "at most 1 faster or slower"),
        ("With a planted slowdown of 5%", 5, 3, "slower"),
    ):
        verdicts = Counter(verdict(percent) for _ in range(trials))
        row(work, ", ".join(f"{count} {name}" for name, count in verdicts.items()), "", "", target)


def paths() -> None:
    def cost_row(work: str, unit: str, times: dict[str, float], target: str) -> None:
        (_, ours), (peer, theirs) = times.items()
        row(
            work,
            f"{ours:.2f} {unit}",
            f"{peer} {theirs:.2f} {unit}",
            f"{ours / theirs:.2f}x",
            target,
        )

    def stacks(runs: int, unit: str, *command: str | Path) -> dict[str, float]:
        return interleaved(
            runs,
            ours=lambda: traced(*command, options=["--stacks"]).figure(unit),
            trace=lambda: traced(*command).figure(unit),
        )

    cost_row("`--stacks`: `storm.cu`, per launch", "µs", stacks(9, "us per launch", STORM), "1.25x")
    times = stacks(3, "ms per step", sys.executable, ROOT / "tests/programs/train.py", "100")
    cost_row("`--stacks`: `train.py`, per step", "ms", times, "1.1x")
    times = interleaved(
        5,
        ours=lambda: traced(BOTTLENECKS, options=["--pc"]).seconds,
        alone=lambda: run([BOTTLENECKS]).seconds,
    )
    cost_row("`--pc`: `bottlenecks.cu`, until the run is written", "s", times, "3x")


def samples() -> None:
    command: Command = [sys.executable, ROOT / "tests/programs/llama.py", "train", "graph"]

    def step_ms(*options: str) -> float:
        return traced(*command, "--steps", "40", options=options).figure("ms per step")

    each = interleaved(
        3,
        plain=step_ms,
        counters=lambda: step_ms("--counters"),
        continuous=lambda: step_ms("--pc", "--pc-mode", "continuous"),
    )
    for way, options, target in (
        ("counters", "--counters", "at most 5%"),
        ("continuous", "--pc --pc-mode continuous", "at most 3%"),
    ):
        row(
            f"`{options}`: `llama.py train graph`, per step",
            f"{each[way]:.2f} ms",
            f"a plain trace, {each['plain']:.2f} ms",
            f"{each[way] / each['plain'] - 1:+.1%}",
            target,
        )


def run_parts(purpose: str | None, headings: str, *all_parts: Callable[[], None]) -> None:
    """Print one table, of the parts that the command line names."""
    parts = {part.__name__: part for part in all_parts}
    parser = argparse.ArgumentParser(description=purpose)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)} (default: all)")
    chosen = parser.parse_args().parts or parts
    row(*headings.split())
    row(*["---"] * len(headings.split()))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in chosen:
            parts[name]()


if __name__ == "__main__":
    run_parts(
        __doc__,
        "Work Assay Peer Ratio Target",
        storm,
        train,
        profile,
        step,
        compare,
        paths,
        samples,
    )
