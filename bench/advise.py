"""Measure `assay advise`: against a GPU's counts, beside cuxray, and on all of cuBLAS.

python bench/advise.py counts FOLDER...      NAME.source.csv, NAME.raw.csv and NAME*.cubin in each
python bench/advise.py peer CUXRAY FILE...   cubins for sm_90, such as those of cuRAND
python bench/advise.py scale LIBRARY
"""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

from compare import BIN, Command, measure

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/support"))
from ncu_counts import compare, read_counts  # type: ignore[import-not-found]

ASSAY = BIN / "assay"


def advised(file: Path, block: str) -> list[Any]:
    done = subprocess.run(
        [ASSAY, "advise", file, "--json", "--block", block], capture_output=True, check=True
    )
    return list(json.loads(done.stdout)["kernels"])


def against_counts(folders: list[Path]) -> None:
    print("| Kernels | Accesses | Right | Wrong | Partial | Data | Parameter | Other null |")
    for page in sorted(page for folder in folders for page in folder.glob("*.source.csv")):
        name = page.name.removesuffix(".source.csv")
        counts = read_counts(page.read_text(), page.with_name(f"{name}.raw.csv").read_text())
        cubins = list(page.parent.glob(f"{name}*.cubin"))

        def advise(block: str, cubins: list[Path] = cubins) -> list[Any]:
            return [kernel for cubin in cubins for kernel in advised(cubin, block)]

        seen = Counter(verdict for _, _, verdict in compare(counts, advise))
        cells = [seen.pop(verdict, 0) for verdict in ("right", "wrong", "partial", "data")]
        cells += [seen.pop("stride", 0) + seen.pop("alignment", 0), seen.total()]
        print(f"| {name} | {len(counts)} | {' | '.join(map(str, cells))} |")


def beside_peer(cuxray: Path, files: list[Path], block: str) -> None:
    ours = theirs = 0.0
    for file in files:
        advised(file, block)
        start = time.perf_counter()
        advised(file, block)
        middle = time.perf_counter()
        command: Command = [cuxray, "advise", file, "--threads", block, "--no-cache", "--json"]
        subprocess.run(command, capture_output=True, check=True)
        ours, theirs = ours + middle - start, theirs + time.perf_counter() - middle
    print(f"Assay, warm, {ours:.3g} s; cuxray {theirs:.3g} s; {theirs / ours:.1f}x (target: 10x)")


def at_scale(library: Path) -> None:
    # Lint exits with 1 on its findings.
    lint: Command = ["sh", "-c", '"$0" lint "$1" --arch sm_90; [ $? -lt 2 ]', ASSAY, library]
    measure(lint, 1)
    base = measure(lint, 3)
    for options in ([], ["--json"]):
        ours = measure([ASSAY, "advise", library, "--arch", "sm_90", *options], 3)
        print(
            f"{' '.join(['advise', *options])}: {ours.seconds:.3g} s, {ours.mebibytes:.0f} MiB; "
            f"lint {base.seconds:.3g} s; {ours.seconds / base.seconds:.1f}x (target: 10x, 1 GiB)"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["counts", "peer", "scale"])
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--block", default="256", help="for the peer")
    arguments = parser.parse_args()
    if arguments.what == "counts":
        against_counts(arguments.paths)
    elif arguments.what == "peer":
        beside_peer(arguments.paths[0], arguments.paths[1:], arguments.block)
    else:
        at_scale(arguments.paths[0])


if __name__ == "__main__":
    main()
