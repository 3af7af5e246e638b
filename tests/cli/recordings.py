"""Runs for the tests: replayed from tests/recordings, or made afresh where there is a GPU.

As a program, on a machine with a GPU and PyTorch, it records the replayed ones into a new folder:
`recordings.py FOLDER [NAME...]`.
"""

import functools
import lzma
import os
import shutil
import sqlite3
import struct
import sys
import tempfile
from pathlib import Path

import pytest
from oracle import BUILD
from support import ROOT, assay, assay_json

PROGRAMS = BUILD / "programs"
RECORDINGS = ROOT / "tests/recordings"
SCRATCH = tempfile.TemporaryDirectory()

# The options and the command of each recording.
COMMANDS = {
    "timeline": "-- ./timeline",
    "capture": "--capture diamond -- ./timeline",
    "all-calls": "--all-calls -- ./scenarios features",
    "profiler": "--capture cudaProfilerStart -- ./scenarios profiler",
    "dropped": "-- ./scenarios flood",
    "train": "-- python train.py",
    **{
        name: f"-- ./scenarios {name}"
        for name in ("features", "threads", "children", "crash", "still-running")
    },
    **{name: f"-- ./scenarios {name}" for name in ("rival-subscribes", "rival-takes-buffers")},
}
PROFILES = {
    "profile-bottlenecks": "-- ./bottlenecks",
    "profile-planted": "-- ./planted",
    "profile-timeline": "--metrics instructions -- ./timeline",
}


@functools.cache
def why_no_gpu():
    return assay_json("devices")["reason"]


def diagnosis(subject):
    found = assay_json("doctor", status=None)["findings"]
    return next(entry["detail"] for entry in found if entry["subject"] == subject)


def need_gpu():
    if why_no_gpu():
        pytest.skip(why_no_gpu())


def need_nsys():
    if diagnosis("nsys").startswith("none"):
        pytest.skip("there is no nsys")


def record(name, output, *options):
    env = {}
    if name.startswith("rival"):
        env["ASSAY_CUPTI"] = diagnosis("collector").split(", or ")[1]
    if name == "dropped":
        env["ASSAY_TRACE_MEMORY_MB"] = 0.04
    folder = ROOT / "tests/programs" if name == "train" else PROGRAMS
    words = (COMMANDS | PROFILES).get(name, f"-- ./scenarios {name}").split()
    command = "profile" if name in PROFILES else "trace"
    return assay(command, "-o", output, *options, *words, cwd=folder, env=env, status=None)


@functools.cache
def run_of(name, source="replayed"):
    """`source` is "replayed" or "live" for our collector, and those after "nsys-" for nsys."""
    path = Path(SCRATCH.name) / f"{name}.{source}.assay"
    if source == "replayed":
        assay("import", RECORDINGS / name, "-o", path)
    elif source == "nsys-replayed":
        path = path.with_suffix(".sqlite")
        path.write_bytes(lzma.decompress((RECORDINGS / f"nsys/{name}.sqlite.xz").read_bytes()))
    else:
        need_gpu()
        if name == "train":
            pytest.importorskip("torch")
        if source == "nsys-live":
            need_nsys()
        record(name, path, "--tool", "nsys" if source == "nsys-live" else "assay")
    return path


def rows(run, query):
    return [tuple(row.values()) for row in assay_json("sql", run, query)["rows"]]


def value(run, query):
    [(only,)] = rows(run, query)
    return only


def judge(run, body):
    """The verdict of one check on this run, and all that it says."""
    with tempfile.NamedTemporaryFile("w", suffix=".toml", encoding="utf-8") as file:
        file.write(f"[[check]]\n{body}\n")
        file.flush()
        [check] = assay_json("check", file.name, "--run", run, status=None)["checks"]
    return check["status"], "\n".join([p["message"] for p in check["problems"]] + check["notes"])


def expect(run, body, status="passed", says=""):
    verdict, text = judge(run, body.replace("; ", "\n"))
    assert verdict == status and says in text, (verdict, text)


def edited(run, folder, script):
    """A copy of a database, changed by SQL."""
    copy = Path(shutil.copy(run, folder))
    with sqlite3.connect(copy) as database:
        database.executescript(script)
    database.close()
    return copy


def chunks_in(data):
    """The offset, type and size of each chunk of a collector's file."""
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from("<3xBI", data, at)
        yield at, kind, 8 + size
        at += 8 + size


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    target.mkdir()
    for recording in sys.argv[2:] or COMMANDS | PROFILES:
        done = record(recording, Path(SCRATCH.name) / "run", "--keep-chunks", target / recording)
        os.write(2, done.stderr.encode())
