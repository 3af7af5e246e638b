"""Compares the costs that `assay advise` predicts with Nsight Compute's counts by instruction."""

import csv
import io
import re
from dataclasses import dataclass

COLUMNS = {"global": "L2 Theoretical Sectors Global", "shared": "L1 Wavefronts Shared"}
NCU_OPTIONS = ["--clock-control", "none", "--section", "SourceCounters", "--section", "LaunchStats"]
CSV_OPTIONS = ["--csv", "--print-kernel-base", "mangled"]


@dataclass
class Counted:
    """One access, with its mean counts for each time that a warp ran it."""

    kernel: str
    offset: int
    space: str
    cost: float
    ideal: float
    threads: float
    block: str
    text: str


def read_counts(source_page, raw_page):
    """Returns the accesses that ran in each kernel's first launch, from two CSV pages of ncu."""
    blocks = {}
    for launch in csv.DictReader(io.StringIO(raw_page)):
        blocks.setdefault(launch["Kernel Name"], launch["Block Size"].strip("()").replace(" ", ""))
    counted, seen = [], set()
    for row in csv.reader(io.StringIO(source_page)):
        if row[0] == "Kernel Name":
            kernel, start, is_first = row[1], None, row[1] not in seen
            seen.add(kernel)
        elif row[0] == "Address":
            header = row
        elif is_first:
            cells = dict(zip(header, row, strict=False))
            start = start or int(row[0], 16)
            runs = int(cells["Instructions Executed"])
            for space, column in COLUMNS.items():
                # The threads of a warpgroup product or of a barrier give no addresses.
                has_addresses = not re.search(r"GMMA|SYNCS", cells["Source"])
                if has_addresses and (cost := int(cells.get(column, 0))):
                    totals = cost, cells[column + " Ideal"]
                    totals += (cells["Predicated-On Thread Instructions Executed"],)
                    means = (int(total) / runs for total in totals)
                    place = kernel, int(row[0], 16) - start, space
                    counted.append(Counted(*place, *means, blocks[kernel], cells["Source"]))
    return counted


def judge(counted, access):
    """Returns "right", "wrong", "partial", or the reason why `access` has no cost.

    ncu also counts the runs in which a predicate turned off some threads, or all. A mean over those
    is lower than the cost of a warp that does run, and is "partial".
    """
    if access is None:
        return "missing"
    # ncu's count of threads ignores the predicate that turns off the source of a copy.
    is_full = counted.threads == 32 and not re.search(r"LDGSTS.*\], !?P", counted.text)
    if access["cost"] is None:
        if is_full and access["least"] and not access["least"] <= counted.cost <= access["most"]:
            return "wrong"
        return access["unknown"]
    if (access["cost"], access["ideal"]) == (counted.cost, counted.ideal):
        return "right"
    return "partial" if not is_full and counted.cost < access["cost"] else "wrong"


def compare(counts, advise):
    """Yields (counted, access, verdict). advise(block) returns the JSON's "kernels"."""
    for block in sorted({counted.block for counted in counts}):
        accesses = {
            (kernel["mangled"], access["offset"], access["space"]): access
            for kernel in advise(block)
            for access in kernel["accesses"]
        }
        for counted in counts:
            if counted.block == block:
                access = accesses.get((counted.kernel, counted.offset, counted.space))
                yield counted, access, judge(counted, access)
