"""not() at the start or the end of a sequence."""

import pytest
from support import assay, assay_json, compile_cuda, refusal, require_statuses

LINES = [
    "LDS R2, [R0]",
    "STS [R0], R2",
    "BAR.SYNC 0x0",
    "LDS R3, [R0]",
    "STS [R1], R3",
    "@P0 BRA 0x30",
    "STS [R0], R4",
    "EXIT",
]


def listing(folder, lines):
    path = folder / "k.sass"
    path.write_text("".join(f"/*{16 * at:04x}*/ {line} ;\n" for at, line in enumerate(lines)))
    return path


@pytest.mark.parametrize(
    ("pattern", "lines"),
    [
        ("not(barrier()) ... STS", [[1]]),
        ("STS ... not(barrier())", [[4], [6]]),
        ("not(LDS) ; STS", [[6]]),
        ("STS ; not(BAR | BRA)", [[6]]),
        ("not(LDS) ... LDS ... STS ... not(STS)", [[0, 6]]),
        ("not(_) ... _", [[0]]),
        ("not(LDS $v) ... STS _, $v", [[6]]),
        ("STS [$a] ... not(STS [$a])", [[4], [6]]),
        ("in_loop(STS ... not(STS))", [[4]]),
        ("in_block(not(LDS) ... STS)", [[6]]),
        ("(not(BAR) ... LDS) | (STS ... not(BRA))", [[0], [6]]),
        ("(not(BAR) ... LDS | not(EXIT) ... LDS) ; STS ; BRA", [[3, 4, 5]]),
        ("not(BAR) ... (LDS | STS){1,}", [[0], [0, 1], [1]]),
    ],
)
def test_matches(tmp_path, pattern, lines):
    found = assay_json("match", listing(tmp_path, LINES), pattern)["matches"]
    assert [[offset // 16 for offset in match["offsets"]] for match in found] == lines


@pytest.mark.parametrize(
    "pattern",
    [
        "not(LDS)",
        "not(LDS) -> STS",
        "LDS -> not(STS)",
        "not(LDS) ... not(STS)",
        "LDS ; not(BAR) ; STS",
        "(LDS ... not(BAR)) ... STS",
        "BAR ... (not(LDS) ... STS)",
        "not(LDS ; STS) ... BAR",
        "not(not(LDS) ... STS) ... BAR",
        "not(BAR) ... LDS{0,1}",
        "not(" * 5000,
    ],
    ids=lambda pattern: pattern[:40],
)
def test_other_places_are_refused(tmp_path, pattern):
    assert "pattern '" in refusal("match", listing(tmp_path, LINES), pattern)


def test_a_miss_names_what_is_forbidden(tmp_path):
    for pattern, reason in {
        "not(STS) ... BAR": "STS at 0x10, which not() forbids, comes before it",
        "LDS ... BAR ... not(BRA)": "BRA at 0x50, which not() forbids, comes after it",
    }.items():
        assert reason in assay("match", listing(tmp_path, LINES), pattern, status=1).stdout


def test_a_stand_in_for_what_is_forbidden_leaves_a_doubt(tmp_path):
    path = listing(tmp_path, ["LD.E R2, [R4.64]", "BAR.SYNC 0x0", "EXIT"])
    expected = {
        'contains = "not(load(global)) ... BAR"': "cannot_tell",
        'absent = "not(load(global)) ... BAR"': "cannot_tell",
        'contains = "BAR ... not(load(global))"': "passed",
    }
    require_statuses(tmp_path, path, expected)


def test_a_callee_may_hold_what_is_forbidden(tmp_path):
    source = """__device__ __noinline__ void publish() { __threadfence(); }
    __global__ void k(int* x) { publish(); atomicAdd(x, x[1]); }"""
    path = compile_cuda(tmp_path / "k.cubin", "-cubin", "-rdc=true", source=source)
    expected = {
        'contains = "not(fence()) ... atomic()"': "cannot_tell",
        'contains = "not(barrier()) ... atomic()"': "passed",
    }
    require_statuses(tmp_path, path, expected)
