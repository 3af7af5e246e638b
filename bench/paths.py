"""Time CPU sampling, and the merging of generated ranks. Neither needs a GPU."""

import os
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from gpu import ASSAY, BUILD, Command, Outcome, interleaved, row, run, run_parts

HOT_SPOTS = BUILD / "programs/hot_spots"
FUNCTIONS = 2_000
MPIEXEC = ["mpiexec", "--bind-to", "none", "-n"]


def sampling() -> None:
    command: Command = [HOT_SPOTS, "sort"]
    times = interleaved(
        31,
        alone=lambda: run(command).figure("s to sort"),
        sampled=lambda: run([ASSAY, "trace", "--cpu", "--", *command]).figure("s to sort"),
    )
    slowdown = f"{times['sampled'] / times['alone'] - 1:+.1%}"
    row(f"CPU sampling at 200 Hz ({times['alone']:.2f} s alone)", slowdown, "at most 2%")


def write_rank(
    path: Path, rank: int, ranks: int, nodes: int = 10_000, functions: int = FUNCTIONS
) -> None:
    """Nine tenths of the tree are the same in every rank; the rest is one of 16 variants."""
    shared, own, weights = random.Random(0), random.Random(1 + rank % 16), random.Random(rank)
    steps: dict[tuple[int, int], int] = {}
    while len(steps) < nodes:
        source = shared if len(steps) < 0.9 * nodes else own
        parent = source.randrange(len(steps) // 2, len(steps) + 1)
        steps.setdefault((parent, source.randrange(functions) + 1), len(steps) + 1)
    shutil.copy("template.assay", path)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        for table in ("frame_rows", "path_rows", "cpu_samples"):
            database.execute(f"DELETE FROM {table}")
        database.executemany(
            "INSERT INTO frame_rows VALUES (?, 'function', ?, 'app', '/src/solver.cpp', ?, 0)",
            ((n, f"solver::Operator<double>::apply_{n}", n) for n in range(1, functions + 1)),
        )
        database.executemany(
            "INSERT INTO path_rows VALUES (?, ?, ?)", ((n, *step) for step, n in steps.items())
        )
        database.executemany(
            "INSERT INTO cpu_samples VALUES (1, 1, ?, 'cpu', ?, ?, NULL)",
            (
                (time * 5_000_000, weights.randrange(4_000_000, 6_000_000), node)
                for time, node in enumerate(weights.sample(range(1, nodes + 1), nodes), 1)
            ),
        )
        database.executemany(
            "INSERT OR REPLACE INTO provenance VALUES (?, ?)", [("rank", rank), ("ranks", ranks)]
        )


def generate(ranks: int) -> Path:
    run([ASSAY, "trace", "--cpu", "-o", "template.assay", "--", "true"])
    folder = Path(f"ranks-{ranks}")
    folder.mkdir()
    for rank in range(ranks):
        write_rank(folder / f"rank-{rank}.assay", rank, ranks)
    return folder


def merged(command: Command, folder: Path) -> Outcome:
    outcome = run([*command, folder])
    if "lost" in outcome.printed:
        raise SystemExit(outcome.printed)
    return outcome


def merging() -> None:
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    few, many = generate(256), generate(2048)
    os.sync()
    small, large = (merged([ASSAY, "merge"], folder) for folder in (few, many))
    row(
        "Merging 2,048 ranks of 10,000 nodes, with threads",
        f"{large.seconds:.1f} s, {large.seconds / small.seconds:.1f} times that of 256; "
        f"{large.mebibytes:.0f} MiB; writes {Path('merged.assay').stat().st_size >> 20} MiB",
        "8 times; under 1 GiB",
    )
    row("`assay tree` on that run", f"{run([ASSAY, 'tree', 'merged.assay']).seconds:.1f} s", "")
    program = BUILD / "bin/assay-merge-mpi"
    times = interleaved(
        3,
        one=lambda: merged([*MPIEXEC, "1", program], many).seconds,
        two=lambda: merged([*MPIEXEC, "2", program], many).seconds,
    )
    row(
        "The same merge, with 2 MPI ranks against 1",
        f"{times['two']:.1f} s against {times['one']:.1f} s: {times['one'] / times['two']:.2f}x",
        "1.6x",
    )


if __name__ == "__main__":
    run_parts(__doc__, "Work Assay Target", sampling, merging)
