"""Time questions about a huge trace, and the merging of many ranks, beside release 0.1."""

import argparse
import functools
import os
import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import paths
from convert import write_chunks
from gpu import ASSAY, BUILD, ROOT, Command, Outcome, interleaved, row, run

sys.path.insert(0, str(ROOT / "tests/support"))
from long_runs import sealed  # type: ignore[import-not-found]

VARIANTS = 16
NO_RANK = "0000000000"

# Plays the collector under storm.cu: a flush every 0.1 s, and no time to tear down after the last.
STORM = """
import os, sys, time
content, flushes = open(sys.argv[1], "rb").read(), int(sys.argv[2])
size = len(content) // flushes + 1
for at in range(0, len(content), size):
    time.sleep(0.1)
    with open(os.environ["ASSAY_RECORDING_FOLDER"] + "/100-0.chunks", "ab") as file:
        file.write(content[at : at + size])
print(time.monotonic(), "at the end", flush=True)
os._exit(0)
"""


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.release = options.release.resolve() / "bin/assay"
        self.release_python = options.release_python and options.release_python.absolute()
        self.scale: float = options.scale
        self.launches = 10_000 * max(round(500 * self.scale), 1)

    @functools.cached_property
    def conversions(self) -> tuple[Outcome, Outcome]:
        """Each release reads the run that it wrote itself."""
        write_chunks(Path("chunks"), self.launches)
        ours = run([ASSAY, "import", "chunks", "-o", "new.assay"])
        theirs = run([self.release, "import", "chunks", "-o", "old.assay"])
        shutil.rmtree("chunks")
        return ours, theirs

    def ask(self, words: str, target: str) -> None:
        assert self.conversions
        ours = best_of(3, [ASSAY, *words.replace("RUN", "new.assay").split()])
        theirs = run([self.release, *words.replace("RUN", "old.assay").split()])
        compare(f"`{words}`, {self.launches:,} launches", ours, theirs, target)

    def convert(self) -> None:
        compare(f"`import` of {self.launches:,} launches, with summaries", *self.conversions, "")

    def tail(self) -> None:
        write_chunks(Path("storm"), 200_000)
        program = [sys.executable, "-c", STORM, "storm/100-0.chunks", "10"]

        def after_end(assay: Path) -> float:
            # The program mostly sleeps, so two cores are enough here.
            outcome = run([assay, "trace", "--", *program], {**os.environ, "ASSAY_JOBS": "4"})
            return time.monotonic() - outcome.figure("at the end")

        each = interleaved(5, ours=lambda: after_end(ASSAY), theirs=lambda: after_end(self.release))
        row(
            "From the end of a program with 200,000 launches to its run file",
            *(f"{seconds:.2f} s" for seconds in each.values()),
            f"{each['theirs'] / each['ours']:.1f}x",
            "",
        )

    def whole(self) -> None:
        for words in ("show RUN", "triage RUN", "diff RUN RUN"):
            self.ask(words, "30x")

    def selected(self) -> None:
        for command in ("show RUN", "triage RUN", "diff RUN RUN"):
            self.ask(f"{command} --range batch", "10x")
        self.ask("triage RUN --range batch --any-thread", "10x")  # no verdict is stored for this
        self.ask("triage RUN -k nothing", "10x")

    def report(self) -> None:
        self.ask("report RUN", "5x")

    def pandas(self) -> None:
        if not self.release_python:
            row("A DataFrame", "needs --release-python", "", "", "")
            return
        assert self.conversions
        script = f"import assay; assert len(assay.Run('{{}}').{{}}.index) == {self.launches}"
        ours = best_of(3, [sys.executable, "-c", script.format("new.assay", "to_pandas()")])
        listing = script.format("old.assay", "launches().to_pandas()")
        theirs = run([self.release_python, "-c", listing])
        compare(f"A DataFrame of {self.launches:,} launches", ours, theirs, "20x, 10x less memory")

    def merge(self) -> None:
        ranks = round(2048 * self.scale)
        folder = write_ranks(ranks, 10_000)
        ours, theirs = (paths.merged([assay, "merge"], folder) for assay in (ASSAY, self.release))
        compare(f"Merging {ranks:,} ranks of 10,000 nodes", ours, theirs, "3x")
        shutil.rmtree(folder)

    def many_ranks(self) -> None:
        import page

        os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
        few, many = round(2048 * self.scale), round(65_536 * self.scale)
        folders = [write_ranks(ranks, 1_000) for ranks in (few, many)]
        ways: dict[str, Command] = {
            "threads": [ASSAY, "merge"],
            "2 MPI ranks": [*paths.MPIEXEC, "2", BUILD / "bin/assay-merge-mpi"],
        }
        for way, command in ways.items():
            small, large = (paths.merged(command, folder) for folder in folders)
            row(
                f"Merging {many:,} ranks of 1,000 nodes, with {way}",
                figures(large),
                f"(Assay, {few:,} ranks: {figures(small)})",
                f"{large.seconds / small.seconds:.1f} times the time",
                "32 times, under 1 GiB",
            )
        for folder in folders:
            shutil.rmtree(folder)
        page.measure(f"The page of {many:,} ranks", "merged.assay", "summary", "tree", "timeline")


def best_of(runs: int, command: Command) -> Outcome:
    return min((run(command) for _ in range(runs)), key=lambda outcome: outcome.seconds)


def figures(outcome: Outcome) -> str:
    return f"{outcome.seconds:.2f} s ({outcome.cpu_seconds:.2f} CPU), {outcome.mebibytes:.0f} MiB"


def compare(work: str, ours: Outcome, theirs: Outcome, target: str) -> None:
    ratios = (
        f"{theirs.seconds / ours.seconds:.1f}x ({theirs.cpu_seconds / ours.cpu_seconds:.1f}x CPU), "
        f"memory {theirs.mebibytes / ours.mebibytes:.1f}x"
    )
    row(work, figures(ours), figures(theirs), ratios, target)


def write_ranks(ranks: int, nodes: int) -> Path:
    """Sealed runs, as a recording leaves them. Each is one of a few, with its own rank."""
    run([ASSAY, "trace", "--cpu", "-o", "template.assay", "--", "true"])
    variants = []
    for variant in range(VARIANTS):
        paths.write_rank(path := Path("variant.assay"), variant, ranks, nodes, nodes // 5)
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute("UPDATE provenance SET value = ? WHERE name = 'rank'", [NO_RANK])
            # Most tables are empty, and smaller pages halve the disk that 65,536 ranks take.
            database.executescript(f"PRAGMA page_size = {1024 if nodes < 5000 else 4096}; VACUUM")
        run([ASSAY, "import", path, "-o", path])
        variants.append(path.read_bytes())
    folder = Path(f"ranks-{ranks}-{nodes}")
    folder.mkdir()
    for rank in range(ranks):
        content = variants[rank % VARIANTS].replace(f"rank{NO_RANK}".encode(), b"rank%010d" % rank)
        (folder / f"rank-{rank}.assay").write_bytes(sealed(content))
    os.sync()
    return folder


def main() -> None:
    names = ["convert", "tail", "whole", "selected", "report", "pandas", "merge", "many_ranks"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="the prefix that holds release 0.1's bin/assay")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(names)} (default: all)")
    parser.add_argument("--release-python", type=Path, help="a Python with 0.1's wheel and pandas")
    parser.add_argument("--scale", type=float, default=1, help="a factor for every size")
    options = parser.parse_args()
    bench = Bench(options)
    parts: list[Callable[[], None]] = [getattr(bench, name) for name in options.parts or names]
    row("Work", "Assay", "Release 0.1", "Ratio", "Target")
    row(*["---"] * 5)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in parts:
            part()


if __name__ == "__main__":
    main()
