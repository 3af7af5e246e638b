"""Converting while the program runs gives the run that converting afterwards does."""

import signal
import sqlite3
import sys
from contextlib import closing

import pytest
from recordings import value
from support import ROOT, assay

# It plays the collector. It stops with most chunks written until Assay has converted some.
PROGRAM = """
import os, signal, sys, time
from pathlib import Path
from long_runs import CALLS, busy_program

folder, ending = Path(os.environ["ASSAY_RECORDING_FOLDER"]), sys.argv[1]
chunks = busy_program(100, time.monotonic_ns(), 50)
if ending == "late":
    chunks.insert(-1, chunks.pop(next(at for at, one in enumerate(chunks) if one[3] == CALLS)))
whole, draft = b"".join(chunks), folder / "unfinished-run"
cut = len(whole) - 200_001
(folder / "100-0.chunks").write_bytes(whole[:cut])
for _ in range(6000):
    if draft.exists() and draft.stat().st_size > 10**6:
        break
    time.sleep(0.01)
else:
    sys.exit("nothing was converted")
with (folder / "100-0.chunks").open("ab") as file:
    file.write(whole[cut:])
if ending == "new process":
    (folder / "99-0.chunks").write_bytes(b"".join(busy_program(99, time.monotonic_ns(), 1)))
if ending == "killed":
    os.kill(os.getpid(), signal.SIGKILL)
if ending == "kills assay":
    os.kill(os.getppid(), signal.SIGKILL)
"""


def trace(folder, ending, status=0):
    env = {"ASSAY_JOBS": 4, "PYTHONPATH": ROOT / "tests/support"}
    command = [sys.executable, "-B", "-c", PROGRAM, ending]
    assay("trace", "--keep-chunks", "kept", "--", *command, cwd=folder, env=env, status=status)


def contents(run):
    with closing(sqlite3.connect(run)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: database.execute(f"SELECT * FROM {name}").fetchall() for (name,) in tables}


@pytest.mark.parametrize("ending", ["in order", "late", "new process", "killed"])
def test_the_run_is_that_of_a_conversion_afterwards(tmp_path, ending):
    trace(tmp_path, ending, -signal.SIGKILL if ending == "killed" else 0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept", "run.assay"]
    assert not (tmp_path / "kept/unfinished-run").exists()
    assay("import", "kept", "-o", "later.assay", cwd=tmp_path)
    early = contents(tmp_path / "run.assay")
    assert len(early["call_rows"]) >= 20_000
    assert early == contents(tmp_path / "later.assay")


def test_nothing_is_lost_if_assay_is_killed_meanwhile(tmp_path):
    trace(tmp_path, "kills assay", -signal.SIGKILL)
    assert [path.name for path in tmp_path.iterdir()] == ["run.assay.chunks"]
    assay("import", "run.assay", "-o", "run.assay", cwd=tmp_path)
    assert value(tmp_path / "run.assay", "SELECT count(*) FROM calls") == 20_000
    assert [path.name for path in tmp_path.iterdir()] == ["run.assay"]
