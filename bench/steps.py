"""Time the tracing of a launch-bound PyTorch program beside torch.profiler, on a GPU."""

import json
import sys

from gpu import ASSAY, ROOT, Command, interleaved, row, run, run_parts, traced

LLAMA = ROOT / "tests/programs/llama.py"
ARGUMENTS = ["decode", "eager", "--steps", "20"]
ROUNDS = 3

# This runs a script under torch.profiler, and leaves before the profiler works through its events.
UNDER_PROFILER = """
import os, runpy, sys
from torch.profiler import ProfilerActivity as Activity, profile
with profile({}):
    sys.argv.pop(0)
    runpy.run_path(sys.argv[0], run_name="__main__")
    sys.stdout.flush()
    os._exit(0)
"""


def step_ms(*command: object) -> float:
    return run([sys.executable, *map(str, command), *ARGUMENTS]).figure("ms per step")


def measure(options: Command, settings: str, target: str) -> None:
    def ours() -> float:
        return traced(sys.executable, LLAMA, *ARGUMENTS, options=options).figure("ms per step")

    each = interleaved(
        ROUNDS,
        alone=lambda: step_ms(LLAMA),
        ours=ours,
        peer=lambda: step_ms("-c", UNDER_PROFILER.format(settings), LLAMA),
    )
    time = json.loads(run([ASSAY, "triage", "run.assay", "--json"]).printed)["time"]
    cost = sum(idle["ns"] for idle in time["idle"] if idle["cause"] == "recording")
    added, theirs = (each[way] / each["alone"] - 1 for way in ("ours", "peer"))
    row(
        f"`{' '.join(['assay trace', *map(str, options)])}` ({each['alone']:.1f} ms alone)",
        f"{added:+.0%}, estimated as {cost / (time['wall_ns'] - cost):+.0%}",
        f"`profile({settings})` {theirs:+.0%}",
        f"{added / theirs:.2f}",
        target,
    )


def plain() -> None:
    measure([], "activities=[Activity.CUDA]", "at most 0.5")


def operators() -> None:
    measure(["--operators"], "", "")


def stacks() -> None:
    measure(["--stacks"], "with_stack=True", "below 1")


if __name__ == "__main__":
    run_parts(__doc__, "Work Assay Peer Ratio Target", plain, operators, stacks)
