"""The predicted cost of each access, against a GPU's counts and against plain arithmetic."""

import lzma
import os
import random
import shutil
from collections import Counter

import pytest
from ncu_counts import CSV_OPTIONS, NCU_OPTIONS, compare, read_counts
from oracle import output
from recordings import PROGRAMS, RECORDINGS, need_gpu
from support import assay_json, compile_cuda, gencode


def require_agreement(binary, source_page, raw_page):
    def advise(block):
        wanted = {f"-k{counted.kernel}" for counted in counts if counted.block == block}
        return assay_json("advise", binary, "--arch=sm_90", "--block", block, *wanted)["kernels"]

    counts = read_counts(source_page, raw_page)
    judged = list(compare(counts, advise))
    assert [entry for entry in judged if entry[2] in ("wrong", "missing")] == []
    verdicts = Counter(verdict for _, _, verdict in judged)
    assert verdicts["right"] > 200 and verdicts["right"] > 0.9 * len(judged), verdicts


def test_costs_are_those_that_an_h100_counted(tmp_path):
    cubin, *pages = (
        lzma.decompress((RECORDINGS / f"accesses/{name}.xz").read_bytes())
        for name in ("accesses.cubin", "source.csv", "raw.csv")
    )
    (tmp_path / "accesses.cubin").write_bytes(cubin)
    require_agreement(tmp_path / "accesses.cubin", *(page.decode() for page in pages))


def test_costs_are_those_that_this_gpu_counts(tmp_path):
    need_gpu()
    if not shutil.which("ncu") or assay_json("devices")["devices"][0]["arch"] != "sm_90":
        pytest.skip("this needs ncu, and a GPU that runs the program's sm_90 code")
    report = tmp_path / "counts.ncu-rep"
    output("ncu", *NCU_OPTIONS, "-o", report, PROGRAMS / "accesses")
    pages = [
        output("ncu", "--import", next(tmp_path.glob("counts.*")), *CSV_OPTIONS, "--page", *page)
        for page in (["source", "--print-source", "sass"], ["raw"])
    ]
    require_agreement(PROGRAMS / "accesses", *pages)


WORD = 2**32


def signed(value):
    return (value + WORD // 2) % WORD - WORD // 2


def truncated(a, b):
    return abs(a) // b * (1 if a >= 0 else -1)


# Each form is C++ on unsigned values a and b and a literal k, beside the same in Python.
FORMS = [
    ("({a} + {b})", lambda a, b, k: a + b),
    ("({a} - {b})", lambda a, b, k: a - b),
    ("({a} * {k})", lambda a, b, k: a * k),
    ("({a} * {b})", lambda a, b, k: a * b),
    ("({a} ^ {b})", lambda a, b, k: a ^ b),
    ("({a} | ~{b} & {k})", lambda a, b, k: a | ~b & k),
    ("({a} / {k})", lambda a, b, k: a // k),
    ("({a} % {k})", lambda a, b, k: a % k),
    ("({a} / ({b} % 8 + 1))", lambda a, b, k: a // (b % 8 + 1)),
    ("({a} << {b} % 5)", lambda a, b, k: a << b % 5),
    ("({a} >> {k} % 4)", lambda a, b, k: a >> k % 4),
    ("unsigned(int({a} - 9) / {k})", lambda a, b, k: truncated(signed(a - 9), k)),
    ("unsigned(int({a} - 9) >> 2)", lambda a, b, k: signed(a - 9) >> 2),
    ("unsigned(abs(int({a} % 64) - {k}))", lambda a, b, k: abs(a % 64 - k)),
    ("min({a}, {b} + {k})", lambda a, b, k: min(a, (b + k) % WORD)),
    ("unsigned(max(int({a} - 9), int({b})))", lambda a, b, k: max(signed(a - 9), signed(b))),
    ("({a} % 4 < 2 ? {b} : {k}U)", lambda a, b, k: b if a % 4 < 2 else k),
    ("unsigned(__popc({a}))", lambda a, b, k: a.bit_count()),
    ("unsigned(__clz({a}))", lambda a, b, k: 32 - a.bit_length()),
    ("(__brev({a}) >> 26)", lambda a, b, k: int(f"{a:032b}"[::-1], 2) >> 26),
    ("unsigned((signed char)({a} * 9))", lambda a, b, k: (a * 9 + 128) % 256 - 128),
    ("unsigned((0x123456789ULL * {a} + {b}) >> 30)", lambda a, b, k: (0x123456789 * a + b) >> 30),
    (
        "unsigned(((1ULL << 33) + {a} * 77ULL) / ({b} % 16 + 3ULL))",
        lambda a, b, k: (2**33 + a * 77) // (b % 16 + 3),
    ),
]


def expression(choose, depth):
    """Returns an index as C++ text, and its value in each lane."""
    if depth == 0:
        return "threadIdx.x", list(range(32))
    text, compute = choose.choice(FORMS)
    (a, left), (b, right) = expression(choose, depth - 1), expression(choose, depth // 2)
    k = choose.choice([2, 3, 4, 5, 7, 8, 12, 16, 33])
    values = [compute(x, y, k) % WORD for x, y in zip(left, right, strict=True)]
    return text.format(a=a, b=b, k=k), values


def test_random_indices_cost_what_arithmetic_says(tmp_path):
    choose = random.Random(int(os.environ.get("ASSAY_SEED", 1)))
    indices = [expression(choose, 1 + number % 3) for number in range(60)]
    source = "extern __shared__ volatile int words[];\n" + "".join(
        f'extern "C" __global__ void k{number}(int* x) {{'
        f" unsigned i = {text} % 4096; x[i] = words[i]; }}\n"
        for number, (text, _) in enumerate(indices)
    )
    binary = compile_cuda(tmp_path / "k.fatbin", "-fatbin", *gencode(75, 90, 120), source=source)
    kernels = assay_json("advise", binary, "--block=32")["kernels"]
    assert len(kernels) == 3 * len(indices)
    wrong, unknown = [], 0
    for kernel in kernels:
        text, values = indices[int(kernel["name"][1:])]
        words = {value % 4096 for value in values}
        expected = {
            "global": len({word // 8 for word in words}),
            "shared": max(Counter(word % 32 for word in words).values()),
        }
        assert len(kernel["accesses"]) == 2
        for access in kernel["accesses"]:
            unknown += access["cost"] is None
            if access["cost"] not in (None, expected[access["space"]]):
                wrong.append((kernel["name"], kernel["arch"], text, access, expected))
    assert wrong == []
    # The compiler divides 16-bit integers in floating point, which is not followed.
    assert unknown <= 0.05 * 2 * len(kernels)
