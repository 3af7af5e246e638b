"""Templates give nvdisasm's text for any values of their fields, or else are not used."""

import re
import shlex
import subprocess

import oracle
import pytest
from support import BUILD, KERNELS, TOOLS, assay, compile_cuda, cubin

COUNTS = re.compile(r"(\d+) (compared|by template|illegal|declined|differ)")


def compare_words(*arguments, env=None):
    command = [BUILD / "bin/assay_word_oracle", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
    counts = {name: int(count) for count, name in COUNTS.findall(done.stdout)}
    assert done.returncode == (1 if counts.get("differ") else 0), done.stderr
    return counts, done.stdout


def fixtures(arch):
    return [cubin(path.stem, arch) for path in sorted(KERNELS.glob("*.cu"))]


def rewriting(folder, expression):
    """The environment in which sed rewrites what nvdisasm prints."""
    tool = folder / "nvdisasm"
    real = shlex.quote(TOOLS["nvdisasm"])
    tool.write_text(f'#!/bin/bash\nset -o pipefail\n{real} "$@" | sed {shlex.quote(expression)}\n')
    tool.chmod(0o755)
    return {"ASSAY_NVDISASM": str(tool), "ASSAY_CACHE_DIR": str(folder / "cache")}


# The layouts change at sm_90 and at sm_100.
@pytest.mark.parametrize("arch", ["sm_80", "sm_90a", "sm_120"])
def test_random_fields(arch):
    counts, report = compare_words(*fixtures(arch), "--random", 12_000, "--seed", 20)
    assert counts["differ"] == 0, report
    assert counts["illegal"] > 0
    assert counts["by template"] > 0.8 * counts["compared"]
    assert counts["declined"] < 0.01 * counts["compared"]


def test_the_comparison_notices_a_special_value_that_no_probe_has(tmp_path):
    env = rewriting(tmp_path, r"s/ R77,/ SEVENTY_SEVEN,/")
    counts, report = compare_words(cubin("memory"), "--random", 3000, env=env)
    assert counts["differ"] > 0
    assert "SEVENTY_SEVEN" in report


def test_a_shape_that_fails_its_probes_is_decoded_word_by_word(tmp_path):
    env = rewriting(tmp_path, r"s/ R0,/ FIRST,/")
    expected = assay("sass", cubin("memory")).stdout
    expected = re.sub(r"(?m)^(.*?) R0,", r"\1 FIRST,", expected)
    assert "FIRST" in expected
    for _ in ("cold", "warm"):
        assert assay("sass", cubin("memory"), env=env).stdout == expected


def test_special_values_in_compiled_code(tmp_path):
    factors = [0, 1, 2, 3, 0x8000, 0x10000, 0x20000, -1, -(2**31)]
    reals = ["-0.f", "1e-45f", "999999936.f", "1e9f", "-1e9f", "INFINITY", "-INFINITY", "NAN"]
    source = (
        "__global__ void k(volatile int* n, volatile float* x, volatile double* y) {\n"
        + "".join(f"n[{at}] = n[{at}] * {factor}u;\n" for at, factor in enumerate(factors))
        + "".join(f"x[-{at}] *= {real}; y[{at}] *= {real};\n" for at, real in enumerate(reals))
        + "}"
    )
    path = compile_cuda(tmp_path / "a.cubin", "-cubin", "-w", "-arch=sm_90", source=source)
    assert "+INF" in assay("sass", path).stdout
    assert oracle.compare_text(path).differences == []


def test_a_jump_far_beyond_any_function_is_not_read_at_another_address(tmp_path):
    path = compile_cuda(tmp_path / "a.cubin", "-cubin", "-arch=sm_80")
    to_itself = bytes.fromhex("47790000f0ffffffffff8303")
    assert path.read_bytes().count(to_itself) == 1
    path.write_bytes(
        path.read_bytes().replace(to_itself, bytes.fromhex("477900000000000000018003"))
    )
    assert re.search(r"BRA 0x100000[0-9a-f]{5} ;", assay("sass", path).stdout)
    assert oracle.compare_text(path).differences == []
