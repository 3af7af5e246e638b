"""A file of a format that Assay does not read is named, with the way to get a run."""

import bz2
import gzip
import io
import json
import lzma
import sqlite3
import tarfile
import zipfile

import pytest
from ncu_files import written
from recordings import run_of
from support import assay, refusal

CHROME = json.dumps({"traceEvents": [{"ph": "X", "cat": "blink"}]}).encode()


def archived(kind):
    content = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr("run.assay", "")
    else:
        with tarfile.open(fileobj=content, mode=kind) as archive:
            archive.addfile(tarfile.TarInfo("run.assay"))
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "name", "remedy"),
    [
        (CHROME, "Chrome", "assay trace"),
        (gzip.compress(CHROME), "Chrome", "assay trace"),
        (b'[{"name": "k", "ph": "X"}]', "Chrome", "assay trace"),
        (b"[41] app@host\n  k() (1, 1, 1)x(1, 1, 1), Context 1\n", "text that ncu", "--csv"),
        (b"hello\n==PROF== Connected to process 41\n", "text that ncu", "--csv"),
        (b'"Kernel Name","Invocations","Metric Name","Minimum"\n', "summary of ncu", "--csv"),
        (b'"Kernel Name","k",\n"Address","Source"\n', "source page", "--csv"),
        (b'Launch Settings\n"Launch Attribute","Value"\n', "session page", "--csv"),
        (b"Time (%),Total Time (ns),Instances,Name\n", "nsys stats", "nsys export"),
        (" Time(%)  Total Time (ns)  Calls\n".encode("utf-16"), "nsys stats", "nsys export"),
        (b"Start (ns),Duration (ns),CorrId,GrdX\n", "nsys stats", "nsys export"),
        (b"==41== NVPROF is profiling process 41\n", "nvprof", "assay trace"),
        (b'{"rocprofiler-sdk-tool":[]}', "rocprof", "--runtime-trace"),
        (b'"Kind","Agent_Id","Dispatch_Id","Kernel_Name"\n', "rocprof", "--runtime-trace"),
        (b'[\n {"children": [], "frame": {}}]', "Hatchet", "assay trace"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS", "git lfs pull"),
        (gzip.compress(b"anything"), "gzip", "gunzip"),
        (lzma.compress(b"anything"), "xz", "xz -d"),
        (bz2.compress(b"anything"), "bzip2", "bzip2 -d"),
        (b"\x28\xb5\x2f\xfd\x20\x04\x21\0\0text", "zstd", "zstd -d"),
        (archived("zip"), "zip", "unzip"),
        (archived("w:gz"), "tar", "tar xf"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_is_known_by_its_content(tmp_path, content, name, remedy):
    message = refusal("show", written(tmp_path, "input", content)).split("input: ")[1]
    assert name in message and remedy in message


def test_every_command_names_the_format(tmp_path):
    file = written(tmp_path, "input", CHROME)
    checks = written(tmp_path, "assay.toml", b"[[check]]\nlaunches = 1\n")
    output = ["-o", tmp_path / "out.csv"]
    for command in (
        *([name, file] for name in ("show", "triage", "metrics", "tree", "kernels")),
        *([name, file, *output] for name in ("import", "export", "report", "merge")),
        ["show", file, "--range", "step"],
        ["sql", file, "select 1"],
        ["diff", file, file],
        ["diff", run_of("timeline"), file],
        ["check", checks, "--run", file],
    ):
        assert "Chrome" in refusal(*command), command


def test_databases_folders_and_names(tmp_path):
    sqlite3.connect(tmp_path / "db").executescript("CREATE TABLE StringTable(x)").connection.close()
    assert "nvprof" in refusal("show", tmp_path / "db")
    assert "QdstrmImporter" in refusal("show", written(tmp_path, "a.qdstrm", b"\1\2\3"))
    assert "hpcprof" in refusal("show", written(tmp_path, "a.hpcrun", b"HPCRUN-profile"))
    for command in ("show", "tree"):
        assert "HPCToolkit" in refusal(command, tmp_path)


@pytest.mark.parametrize(("form", "name"), [("perfetto", "Perfetto"), ("chrome", "Chrome")])
def test_an_export_is_named_and_can_be_written_again(tmp_path, form, name):
    for _ in range(2):
        assay("export", run_of("timeline"), "--format", form, "-o", tmp_path / "out")
    assert name in refusal("show", tmp_path / "out")


def test_other_text_is_not_taken_for_a_format(tmp_path):
    file = written(tmp_path, "input", b"\n\nName,Time\nkernel,3\n")
    assert "not a CUDA binary" in refusal("show", file)
    assert "is not a run" in refusal("triage", file)
