"""Building and running the programs of tests/programs/runtimes."""

import functools
import os
import subprocess
from pathlib import Path

import pytest
from oracle import ASSAY, output
from recordings import SCRATCH
from support import ROOT, assay, need

SOURCES = ROOT / "tests/programs/runtimes"
MS = 1e6

# These are the suffixes of Debian's commands for each MPI, and their launchers' options.
MPIS = {
    "openmpi": ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"],
    "mpich": [],
}


def need_pocl():
    if not Path("/etc/OpenCL/vendors/pocl.icd").exists():
        pytest.skip("PoCL is not installed")


@functools.cache
def built(compiler, source, *flags):
    need(compiler)
    folder = Path(SCRATCH.name) / f"{compiler}{''.join(flags)}".replace("/", "_")
    folder.mkdir(exist_ok=True)
    target = folder / Path(source).stem
    modules = [f"-J{folder}"] if source.endswith(".F90") else []
    output(compiler, "-O2", "-g", "-w", *modules, SOURCES / source, *flags, "-o", target)
    return target


def launch(mpi, ranks, *command):
    need(launcher := f"mpiexec.{mpi}")
    done = subprocess.run(
        [launcher, *MPIS[mpi], "-n", str(ranks), *map(str, command)],
        env={**os.environ, "OMPI_MCA_mpi_yield_when_idle": "1"},
        capture_output=True,
        text=True,
        check=False,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    return done


def trace_ranks(folder, mpi, ranks, *command, options=()):
    """Returns the launcher's result. The ranks' runs are in `folder`."""
    return launch(mpi, ranks, ASSAY, "trace", "--mpi", *options, "-o", folder, "--", *command)


def merged(folder):
    assay("merge", folder, "-o", run := folder.with_suffix(".assay"))
    return run
