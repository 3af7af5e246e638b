"""Time the tracing of a launch-bound PyTorch program beside torch.profiler, on a GPU."""

import json
import sys
from collections.abc import Callable
from functools import partial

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


def step_ms(*command: str | object) -> float:
    return run([sys.executable, *map(str, command), *ARGUMENTS]).figure("ms per step")


def overhead() -> None:
    estimates: dict[str, float] = {}

    def ours(name: str, options: Command) -> float:
        took = traced(sys.executable, LLAMA, *ARGUMENTS, options=options).figure("ms per step")
        time = json.loads(run([ASSAY, "triage", "run.assay", "--json"]).printed)["time"]
        cost = sum(idle["ns"] for idle in time["idle"] if idle["cause"] == "recording")
        estimates[name] = cost / (time["wall_ns"] - cost)
        return took

    def peer(settings: str) -> Callable[[], float]:
        return partial(step_ms, "-c", UNDER_PROFILER.format(settings), LLAMA)

    pairs = {
        "plain": ([], "activities=[Activity.CUDA]", "half of the peer's"),
        "operators": (["--operators"], "", ""),
        "shapes": (["--shapes"], "record_shapes=True", ""),
        "stacks": (["--stacks"], "with_stack=True", "below the peer's"),
    }
    each = interleaved(
        ROUNDS,
        alone=partial(step_ms, LLAMA),
        **{name: partial(ours, name, options) for name, (options, _, _) in pairs.items()},
        **{f"peer_{name}": peer(settings) for name, (_, settings, _) in pairs.items()},
    )
    for name, (options, settings, target) in pairs.items():
        added, theirs = (each[way] / each["alone"] - 1 for way in (name, f"peer_{name}"))
        row(
            f"`assay trace {' '.join(options)}` ({each['alone']:.1f} ms alone)",
            f"{added:+.0%}, estimated as {estimates[name]:+.0%}",
            f"`profile({settings})` {theirs:+.0%}",
            f"{added / theirs:.2f}",
            target,
        )


if __name__ == "__main__":
    run_parts(__doc__, "Work Assay Peer Ratio Target", overhead)
