"""Time programs alone and under `assay trace --mpi`, `--openmp` and `--opencl`."""

import argparse
import os
import re
import shutil
import tempfile
from pathlib import Path

from gpu import ASSAY, BUILD, Command, Outcome, interleaved, row, run, traced

OPENCL = BUILD / "programs/opencl"


def ranks(count: int, *command: str | Path) -> Outcome:
    shutil.rmtree("runs", ignore_errors=True)
    options = [
        "--allow-run-as-root",
        "--use-hwthread-cpus",
        "--map-by",
        "slot:PE=2",
        "-n",
        str(count),
    ]
    outcome = run(["mpiexec", *options, *command], {**os.environ, "OMP_NUM_THREADS": "2"})
    if "records were lost" in outcome.printed or "missing_" in outcome.printed:
        raise SystemExit(outcome.printed)
    return outcome


def lulesh(program: Path, arguments: Command) -> None:
    """LULESH times itself from after MPI_Init to its last step."""
    recorder: Command = [ASSAY, "trace", "--cpu", "--mpi", "--openmp", "-o", "runs", "--"]
    whole: dict[bool, list[float]] = {False: [], True: []}

    def own_time(prefix: Command) -> float:
        outcome = ranks(8, *prefix, program, *arguments)
        whole[bool(prefix)].append(outcome.seconds)
        return float(re.findall(r"\(\s*([\d.e+-]+) overall\)", outcome.printed)[0])

    times = interleaved(7, alone=lambda: own_time([]), ours=lambda: own_time(recorder))
    work = f"LULESH {' '.join(map(str, arguments))}, 8 ranks of 2 threads"
    compare(work, times["ours"], times["alone"], "at most 3%")
    compare("The same, until the runs are written", min(whole[True]), min(whole[False]), "")


def opencl() -> None:
    def seconds(outcome: Outcome) -> float:
        return float(re.findall(r"^(\d+)$", outcome.printed, re.MULTILINE)[0]) * 100_000 / 1e9

    times = interleaved(
        7,
        alone=lambda: seconds(run([OPENCL, "storm"])),
        floor=lambda: seconds(run([OPENCL, "storm-of-events"])),
        ours=lambda: seconds(traced(OPENCL, "storm", options=["--opencl"])),
    )
    compare("100,000 tiny launches of OpenCL", times["ours"], times["alone"], "at most 15%")
    compare("The same unrecorded, with an event for each", times["floor"], times["alone"], "")


def compare(work: str, ours: float, alone: float, target: str) -> None:
    row(work, f"{ours:.3f} s", f"{alone:.3f} s", f"{ours / alone - 1:+.1%}", target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("opencl", help="on the platform whose name holds ASSAY_TEST_PLATFORM")
    of_lulesh = commands.add_parser("lulesh", help="further options go to LULESH")
    of_lulesh.add_argument("program", type=Path, help="built with Open MPI and LLVM's libomp")
    arguments, rest = parser.parse_known_args()
    program = arguments.program.resolve() if arguments.command == "lulesh" else None
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        row("Work", "Recorded", "Alone", "Change", "Target")
        if program:
            lulesh(program, rest or ["-i", "300"])
        else:
            opencl()


if __name__ == "__main__":
    main()
