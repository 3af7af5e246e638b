"""The cache keeps what a large file holds, and never answers for a file that has changed."""

import mmap
import os
import time

import pytest
from oracle import ASSAY
from support import assay, compile_cuda, gencode

SOURCE = """
__device__ int table[4];
__noinline__ __device__ int deep(int n) { return n < 2 ? table[n] : deep(n - 1) * deep(n - 2) + n; }
__global__ void first(int* x) { __shared__ int s[64]; s[x[1]] = x[2]; x[0] = deep(s[x[3]]); }
__global__ void other(int* x) { volatile int a[40]; a[x[1]] = 1; x[0] = a[x[2]] / x[3]; }
"""
COMMANDS = [["cubins"], ["kernels", "--arch", "sm_90"], ["show"], ["size"], ["lint"], ["sass"]]


def settle(*paths):
    """Nothing is cached about a file that changed in the last three seconds."""
    time.sleep(max(0, max(path.stat().st_ctime for path in paths) + 3.1 - time.time()))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    variants = {
        "unlinked": ["-rdc=true", "-Xfatbin=-compress-all"],
        "plain": ["-Xfatbin=-compress=false"],
    }
    paths = {}
    for name, flags in variants.items():
        path = compile_cuda(folder / f"{name}.o", "-c", *gencode(80, 90), *flags, source=SOURCE)
        os.truncate(path, 5 << 20)
        paths[name] = path
    paths["edited"] = folder / "edited.o"
    paths["edited"].write_bytes(paths["plain"].read_bytes())
    settle(ASSAY, *paths.values())
    return paths


def indexes(cache):
    return sorted(cache.glob("*/index/*/*.entry"))


def answer(path, command, **env):
    done = assay(command[0], path, *command[1:], "--json", status=None, env=env)
    assert done.returncode in (0, 1), done.stderr
    return done.stdout


@pytest.mark.parametrize("name", ["unlinked", "plain"])
def test_answers_from_the_index_are_the_same(large, name, tmp_path):
    for command in COMMANDS:
        expected = answer(large[name], command, ASSAY_CACHE_LIMIT_MB=0)
        for _ in ("cold", "warm"):
            assert answer(large[name], command, ASSAY_CACHE_DIR=tmp_path) == expected
    # There is one entry for the images, and one for the functions of each architecture.
    written = {entry: entry.stat().st_ino for entry in indexes(tmp_path)}
    assert len(written) == 3
    for entry in written:
        os.utime(entry, (1, 1))
    answer(large[name], ["show"], ASSAY_CACHE_DIR=tmp_path)
    assert {entry: entry.stat().st_ino for entry in indexes(tmp_path)} == written
    assert all(entry.stat().st_mtime > 1 for entry in written)


def test_a_damaged_index_heals(large, tmp_path):
    expected = answer(large["plain"], ["show"], ASSAY_CACHE_DIR=tmp_path)
    sound = {entry: entry.read_bytes() for entry in indexes(tmp_path)}
    for entry, content in sound.items():
        entry.write_bytes(content.replace(b"first", b"wrong").replace(b"plain", b"wrong"))
        assert entry.read_bytes() != content
    assert answer(large["plain"], ["show"], ASSAY_CACHE_DIR=tmp_path) == expected
    assert {entry: entry.read_bytes() for entry in indexes(tmp_path)} == sound


def test_a_change_that_keeps_the_size_and_the_time_is_seen(large, tmp_path):
    path = large["edited"]
    assert "_Z5other" in answer(path, ["kernels"], ASSAY_CACHE_DIR=tmp_path)
    entries = indexes(tmp_path)
    assert entries
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"_Z5other", b"_Z5newer"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "_Z5newer" in answer(path, ["kernels"], ASSAY_CACHE_DIR=tmp_path)
    settle(path)
    assert "_Z5newer" in answer(path, ["kernels"], ASSAY_CACHE_DIR=tmp_path)
    assert len(indexes(tmp_path)) > len(entries)


def test_a_write_through_an_open_mapping_is_seen(large, tmp_path):
    path = tmp_path / "mapped.o"
    path.write_bytes(large["plain"].read_bytes())
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:] = mapped[:]  # only the first write to a page changes the file's times
        settle(path)
        assert "_Z5other" in answer(path, ["kernels"], ASSAY_CACHE_DIR=tmp_path)
        mapped[:] = mapped[:].replace(b"_Z5other", b"_Z5newer")
        assert "_Z5newer" in answer(path, ["kernels"], ASSAY_CACHE_DIR=tmp_path)
