"""Time the way from a PyTorch trace of 500 MB to its time breakdown, beside
HolisticTraceAnalysis. Give it a Python that has that package. It needs no GPU.
"""

import argparse
import gzip
import json
import re
import resource
import statistics
import sys
import tempfile
from pathlib import Path

from gpu import ASSAY, ROOT, Command, Outcome, row, run

STEP = ROOT / "tests/recordings/kineto/llama.json.gz"
STEP_US = 40_000
IDS_PER_STEP = 20_000
NUMBERED = re.compile(r'("(?:ts|id|correlation|External id|Sequence number)": |ProfilerStep#)(\d+)')
PEER = """
import sys
from hta.trace_analysis import TraceAnalysis
times = TraceAnalysis(trace_dir=sys.argv[1]).get_temporal_breakdown(visualize=False).iloc[0]
print(times["kernel_time(us)"] - times["idle_time(us)"], "us busy")
"""


def write_trace(path: Path, size: int) -> int:
    """Repeat the events of a real step, as Kineto wrote them. Returns the number of steps."""
    text = gzip.decompress(STEP.read_bytes()).decode()
    first = text.index("{", text.index('"traceEvents"'))
    last = text.rindex("{", 0, text.index('"ph": "M"'))
    parts = NUMBERED.split(text[first:last])
    steps = round(size / (last - first))
    strides = {'"ts": ': STEP_US, "ProfilerStep#": 1}
    with path.open("w") as file:
        file.write(text[:first].replace("{", '{"distributedInfo": {"rank": 0},', 1))
        for step in range(steps):
            moved = parts.copy()
            for at in range(2, len(parts), 3):
                moved[at] = str(int(parts[at]) + step * strides.get(parts[at - 1], IDS_PER_STEP))
            file.write("".join(moved))
        window = r'("cat": "Trace", "ts": [\d.]+, "dur": )[\d.]+'
        file.write(re.sub(window, rf"\g<1>{steps * STEP_US}", text[last:]))
    return steps


def run_counting_cpu(command: Command) -> Outcome:
    """Gives the time on the CPU, which a busy machine does not stretch."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    outcome = run(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    outcome.seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="a Python with HolisticTraceAnalysis")
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.json")
        steps = write_trace(trace, options.megabytes * 10**6)
        commands: tuple[Command, Command] = (
            [ASSAY, "triage", trace, "--json"],
            [options.python, "-c", PEER, folder],
        )
        rounds = [
            [run_counting_cpu(command) for command in commands] for _ in range(options.rounds)
        ]
        size = trace.stat().st_size
    ours, peers = rounds[0]
    busy_us = json.loads(ours.printed)["time"]["gpu_busy_ns"] / 1000
    # The peer rounds each time to a microsecond, and leaves out the last step.
    if abs(busy_us / peers.figure("us busy") - 1) > 0.03 + 2 / steps:
        sys.exit(f"the GPU's busy time differs: {busy_us} us, and {peers.printed}")
    seconds = [statistics.median(pair[side].seconds for pair in rounds) for side in (0, 1)]
    memory = [max(pair[side].mebibytes for pair in rounds) for side in (0, 1)]
    row(
        f"A trace of {size / 1e6:.0f} MB, with {steps} steps",
        *(f"{seconds[side]:.1f} s, {memory[side]:.0f} MiB" for side in (0, 1)),
        f"{seconds[1] / seconds[0]:.1f}x, in 1/{memory[1] / memory[0]:.0f} of the memory",
        "10x, in 1/10",
    )


if __name__ == "__main__":
    main()
