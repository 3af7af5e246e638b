"""The cache is bounded, safe under parallel runs and kills, and heals."""

import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from oracle import ASSAY, listed_functions, output
from support import TOOLS, assay, assay_json, compile_cuda, cubin


@pytest.fixture
def expected():
    return assay("sass", cubin("control")).stdout


def wrapper(folder, before):
    """The real nvdisasm, after a line of shell."""
    script = folder / "nvdisasm"
    script.write_text(f'#!/bin/sh\n{before}\nexec "{TOOLS["nvdisasm"]}" "$@"\n')
    script.chmod(0o755)
    return script


class Cache:
    def __init__(self, folder):
        self.log = folder / "calls"
        self.folder = folder / "cache"
        tool = wrapper(folder, f'echo "$1" >> "{self.log}"')
        self.env = {"ASSAY_CACHE_DIR": self.folder, "ASSAY_NVDISASM": tool}

    def sass(self, path, *flags, **env):
        """The listing, and whether nvdisasm had to decode anything."""
        self.log.write_text("")
        text = assay("sass", path, *flags, env={**self.env, **env}).stdout
        return text, "--binary" in self.log.read_text() or "-pb" in self.log.read_text()

    def files(self):
        return sorted(self.folder.rglob("*.entry"))


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path)


def test_a_warm_run_decodes_nothing(cache, expected):
    assert cache.sass(cubin("control")) == (expected, True)
    assert cache.sass(cubin("control")) == (expected, False)


def test_an_edited_kernel_is_filled_into_the_cached_templates(cache, tmp_path):
    source = """__global__ void k(float* x) {{
      if (threadIdx.x < {limit}) x[threadIdx.x + {shift}] = x[threadIdx.x] * {factor};
    }}"""
    edits = [
        {"limit": 100, "shift": 3, "factor": "1.5f"},
        {"limit": 333, "shift": 77, "factor": "-3e12f"},
    ]
    for edit, needs_nvdisasm in zip(edits, (True, False), strict=True):
        path = tmp_path / "k.cubin"
        compile_cuda(path, "-cubin", "-arch=sm_90", source=source.format(**edit))
        text, has_decoded = cache.sass(path)
        assert has_decoded == needs_nvdisasm
        assert listed_functions(text) == listed_functions(output("cuobjdump", "-sass", path))


def flip_bytes(data):
    rng = random.Random(1)
    damaged = bytearray(data)
    for _ in range(50):
        damaged[rng.randrange(24, len(data))] ^= 1 << rng.randrange(8)
    return damaged


@pytest.mark.parametrize(
    "damage",
    [
        flip_bytes,
        lambda data: data.replace(b"LDG", b"STL"),
        lambda data: data[: len(data) // 2],
        lambda data: b"",
        lambda data: data[:24] + b"\xff" * (len(data) - 24),
    ],
)
def test_damage_heals(cache, expected, damage):
    cache.sass(cubin("control"))
    [file] = cache.files()
    damaged = bytes(damage(file.read_bytes()))
    file.write_bytes(damaged)
    assert cache.sass(cubin("control")) == (expected, True)
    assert cache.sass(cubin("control")) == (expected, False)
    assert damaged not in [file.read_bytes() for file in cache.files()]


def test_a_table_of_another_architecture_is_not_believed(cache, expected):
    cache.sass(cubin("control"))
    [ours] = cache.files()
    cache.sass(cubin("control", "sm_120"))
    [other] = set(cache.files()) - {ours}
    ours.write_bytes(other.read_bytes())
    assert cache.sass(cubin("control")) == (expected, True)


def test_parallel_runs_merge_without_loss(cache):
    kernels = [kernel["mangled"] for kernel in assay_json("kernels", cubin("control"))["kernels"]]
    right = [assay("sass", cubin("control"), "-k", kernel).stdout for kernel in kernels]
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda kernel: cache.sass(cubin("control"), "-k", kernel)[0], kernels)
        assert list(results) == right
    cache.sass(cubin("memory"))
    assert len(cache.files()) < len(kernels)
    assert cache.sass(cubin("control"))[1] is False


def test_a_kill_at_any_moment_is_harmless(cache, expected):
    env = {**os.environ, "ASSAY_CACHE_DIR": str(cache.folder)}
    for step in range(1, 9):
        with subprocess.Popen(
            [ASSAY, "sass", cubin("control")], stdout=subprocess.DEVNULL, env=env
        ) as process:
            time.sleep(step * 0.06)
            process.kill()
    assert cache.sass(cubin("control"))[0] == expected


def test_the_limit_evicts_the_oldest_and_stale_drafts(cache):
    cache.sass(cubin("control"))
    old = cache.files()[0].parent.parent / "older-version/big.entry"
    old.parent.mkdir()
    old.write_bytes(bytes(1 << 20))
    draft = old.with_suffix(".tmp")
    draft.touch()
    for file in (old, draft):
        os.utime(file, (1, 1))
    cache.sass(cubin("memory"), ASSAY_CACHE_LIMIT_MB=1)
    assert not old.exists()
    assert not draft.exists()
    assert 0 < assay_json("cache", env=cache.env)["bytes"] <= 1 << 20
    assert cache.sass(cubin("control"))[1] is False


def test_no_usable_cache_only_costs_time(cache, expected):
    assert cache.sass(cubin("control"), ASSAY_CACHE_DIR="/dev/null/cache") == (expected, True)
    assert cache.sass(cubin("control"), ASSAY_CACHE_LIMIT_MB=0) == (expected, True)
    assert cache.files() == []


def test_clear_removes_only_its_own_files(cache):
    cache.sass(cubin("control"))
    (cache.folder / "mine.entry").write_text("keep")
    assert assay_json("cache", "clear", env=cache.env)["files"] == 0
    assert cache.files() == [cache.folder / "mine.entry"]


def test_whole_cubins_are_listed_when_raw_decoding_fails(tmp_path, expected):
    tool = wrapper(tmp_path, '[ "$1" = --binary ] && exit 1')
    env = {"ASSAY_CACHE_DIR": tmp_path, "ASSAY_NVDISASM": tool}
    assert assay("sass", cubin("control"), env=env).stdout == expected
