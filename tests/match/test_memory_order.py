"""The order of atomics, loads and stores, against the order that their PTX asked for."""

import random

import pytest
from support import assembled, judged, refusal, require_statuses

ORDERS = {
    "load": ["relaxed", "acquire", "seq_cst"],
    "store": ["relaxed", "release", "seq_cst"],
    "atomic": ["relaxed", "acquire", "release", "acq_rel", "seq_cst"],
}
SCOPES = {"block": "cta", "device": "gpu", "system": "sys"}
ARCHS = ["sm_75", "sm_80", "sm_90", "sm_120"]


def access(intent, order, scope, offset, guard="", space=""):
    """The PTX that libcu++ has for this access."""
    fence = ""
    if order == "seq_cst":
        fence = f"{guard} fence.sc.{SCOPES[scope]}; "
        order = "relaxed" if intent == "store" else "acquire"
    kind = f"{order}.{SCOPES[scope]}{space}"
    place = f"[%{'s' if space == '.shared' else 'p'}+{offset}]"
    if intent == "store":
        return f"{fence}{guard} st.{kind}.b32 {place}, %x;"
    start = (
        f"ld.{kind}.b32 %y, {place}"
        if intent == "load"
        else f"atom.{kind}.exch.b32 %y, {place}, %x"
    )
    return f"{fence}{guard} {start}; add.s32 %sum, %sum, %y;"


def module(bodies):
    start = """(.param .u64 a, .param .u64 b) {
        .reg .b64 %p, %q, %t; .reg .b32 %x, %y, %s, %sum; .reg .pred %c;
        ld.param.u64 %p, [a]; ld.param.u64 %q, [b]; mov.b32 %x, %tid.x; mov.b32 %sum, 0;
        mov.b32 %y, 0; shl.b32 %s, %x, 2; cvt.u64.u32 %t, %s; add.s64 %p, %p, %t;
        setp.lt.u32 %c, %x, 7;"""
    kernels = [
        f".entry {name}{start}\n{body}\nst.global.b32 [%q], %sum; ret; }}\n"
        for name, body in bodies.items()
    ]
    return ".version 7.8\n.target sm_75\n.address_size 64\n" + "".join(kernels)


def expected_alone(intent, order, scope, asked):
    """At block scope an acquire leaves no instruction, so some orders look alike."""
    alike = {order}
    if scope == "block" and intent != "store":
        groups = [{"relaxed", "acquire"}, {"release", "acq_rel"}]
        alike = next((group for group in groups if order in group), {"seq_cst", "relaxed"})
    if asked not in alike:
        return "failed"
    return "passed" if len(alike) == 1 else "cannot_tell"


@pytest.mark.parametrize("arch", ARCHS)
def test_each_order_and_scope(tmp_path, arch):
    cases = [
        (intent, order, scope) for intent in ORDERS for order in ORDERS[intent] for scope in SCOPES
    ]
    ptx = module({"_".join(case): access(*case, 0) for case in cases})
    expected = {
        f'kernel = "{"_".join(case)}"\ncontains = "{case[0]}({asked}, {case[2]})"': expected_alone(
            *case, asked
        )
        for case in cases
        for asked in ORDERS[case[0]]
    }
    require_statuses(tmp_path, assembled(tmp_path / "k.cubin", ptx, arch), expected)


def random_body(chance):
    """Accesses among fences, plain accesses, guards and loops, and the truth about each."""
    lines, truths, follows_fence = [], [], False
    for step in range(chance.randint(2, 6)):
        scope, offset = chance.choice(list(SCOPES)), 16 * 3**step
        if chance.random() < 0.4:
            other = chance.choice(
                [
                    f"fence.sc.{SCOPES[scope]};",
                    f"fence.acq_rel.{SCOPES[scope]};",
                    f"st.global.b32 [%q+{offset}], %x;",
                    f"ld.global.b32 %y, [%q+{offset}]; add.s32 %sum, %sum, %y;",
                    "bar.sync 0;",
                ]
            )
            lines.append(other)
            follows_fence = follows_fence or "fence" in other
            continue
        intent = chance.choice(list(ORDERS))
        order = chance.choice(ORDERS[intent])
        space = chance.choice(["", ".global", ".global", ".shared"])
        line = access(intent, order, scope, offset, chance.choice(["", "", "@%c"]), space)
        if chance.random() < 0.2 and intent != "store":
            line = f"L{step}: {line} setp.eq.u32 %c, %y, 5; @%c bra L{step};"
        lines.append(line)
        # After another fence, an access can be the very code of a stronger one.
        truths.append((intent, order, offset, follows_fence))
        follows_fence = follows_fence or order not in ("relaxed", "acquire")
    return "\n".join(lines), truths


def misjudged(folder, path, programs):
    """Return the wrong answers, and the share of the accesses whose order was told."""

    def absence(name, intent, offset, order=""):
        return f'kernel = "{name}"\nabsent = "{intent}({order}address=[_+{offset:#x}])"'

    accesses = [(name, *truth) for name, (_, truths) in programs.items() for truth in truths]
    questions = [
        absence(name, intent, offset, order)
        for name, intent, _, offset, _ in accesses
        for order in ["", *(f"{order}, " for order in ORDERS[intent])]
    ]
    results = judged(folder, path, questions)
    wrong, told = [], []
    for name, intent, order, offset, follows_fence in accesses:
        # ptxas drops some accesses, and moves the offsets of others into a register.
        if results[absence(name, intent, offset)]["status"] != "failed":
            continue
        statuses = {
            o: results[absence(name, intent, offset, f"{o}, ")]["status"] for o in ORDERS[intent]
        }
        certain = [asked for asked, status in statuses.items() if status == "failed"]
        told.append(bool(certain))
        is_right = statuses[order] != "passed" and certain in ([], [order])
        possible = [asked for asked, status in statuses.items() if status != "passed"]
        is_stronger = possible and ORDERS[intent].index(possible[-1]) > ORDERS[intent].index(order)
        if not is_right and not (follows_fence and is_stronger):
            wrong.append((name, hex(offset), statuses, programs[name][0]))
    return wrong, sum(told) / len(told)


@pytest.mark.parametrize("arch", ARCHS)
def test_no_order_is_told_wrongly_among_other_code(tmp_path, arch):
    chance = random.Random(arch)
    programs = {f"k{number}": random_body(chance) for number in range(30)}
    ptx = module({name: body for name, (body, _) in programs.items()})
    wrong, told = misjudged(tmp_path, assembled(tmp_path / "k.cubin", ptx, arch), programs)
    assert wrong == [] and told > 0.25


def test_a_fence_of_its_own_is_not_the_order_of_an_access(tmp_path):
    relaxed = access("atomic", "relaxed", "device", 0)
    bodies = {
        "fenced": f"fence.sc.gpu; {relaxed} fence.sc.gpu;",
        "plain": "ld.global.b32 %sum, [%p];",
        "volatile": "fence.sc.gpu; st.volatile.global.b32 [%p], %x;",
        "in_shared": "ld.shared.b32 %sum, [%s];",
    }
    expected = {
        'kernel = "fenced"\ncontains = "fence(seq_cst) ... atomic(relaxed) ... fence()"': "passed",
        'kernel = "plain"\nabsent = "load(relaxed) | load(acquire) | store(relaxed)"': "passed",
        'kernel = "volatile"\ncontains = "store(relaxed, system)"': "passed",
        'kernel = "in_shared"\nabsent = "load(acquire)"': "cannot_tell",
        'kernel = "in_shared"\nabsent = "load(acquire, device)"': "passed",
        'kernel = "fenced"\nabsent = "load(acquire)"': "passed",
        'kernel = "fenced"\nabsent = "load(relaxed)"': "cannot_tell",
    }
    path = assembled(tmp_path / "k.cubin", module(bodies), "sm_90")
    require_statuses(tmp_path, path, expected)
    for pattern in (
        "load(release)",
        "store(acquire)",
        "load(local, relaxed)",
        "load(readonly, acquire)",
    ):
        refusal("match", path, pattern)
