"""The ranges of PyTorch's emit_nvtx and of NCCL, planted in a real export."""

import struct

import pytest
from recordings import edited, expect, rows, run_of
from support import assay_json

GROUP = 2**63 + 5
INIT, REDUCE = 101, 102
SCHEMAS = f"""
    DROP TABLE IF EXISTS NVTX_PAYLOAD_SCHEMA_ENTRIES;
    CREATE TABLE NVTX_PAYLOAD_SCHEMA_ENTRIES(domainId, schemaId, idx, flags, type, name, offset);
    INSERT INTO NVTX_PAYLOAD_SCHEMA_ENTRIES VALUES
      (1, {INIT}, 0, NULL, 18, 'NCCL communicator ID', NULL),
      (1, {INIT}, 1, NULL, 5, 'No. of ranks', 8),
      (1, {REDUCE}, 0, NULL, 18, 'NCCL communicator ID', NULL),
      (1, {REDUCE}, 1, NULL, 22, 'Message size [bytes]', 8);"""


def pushed(name, start, end, schema=None, number=0):
    """SQL for a range on the thread that launches. Times may be expressions."""
    data = struct.pack("<6Q", 1, schema or 0, 16, 48, GROUP, number).hex()
    return f"""INSERT INTO NVTX_EVENTS(start, end, eventType, text, globalTid, binaryData)
        SELECT {start}, {end}, 59, '{name}', globalTid, {f"x'{data}'" if schema else "NULL"}
        FROM launching;"""


@pytest.fixture
def export(tmp_path):
    """The first launch becomes one of NCCL. In the ranges' times, `start` is that of its call."""
    opening = """
        CREATE TEMP TABLE launching AS SELECT r.start, r.globalTid, r.correlationId
          FROM CUPTI_ACTIVITY_KIND_RUNTIME r JOIN CUPTI_ACTIVITY_KIND_KERNEL USING (correlationId)
          ORDER BY r.start LIMIT 1;
        INSERT INTO StringIds VALUES (999999, 'ncclDevKernel_AllReduce_Sum_f32_RING_LL');
        UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET mangledName = 999999
          WHERE correlationId = (SELECT correlationId FROM launching);"""
    source = run_of("timeline", "nsys-replayed")
    return lambda *parts: edited(source, tmp_path, opening + SCHEMAS + "".join(parts))


def test_the_ranges_of_emit_nvtx_sum_by_name_and_become_operators(export):
    node = "autograd::engine::evaluate_function: MmBackward0"
    sizes = "sizes = [[8, 16], [], [[2], [3]]], input_op_ids = [(4,0), (0,-1)]"
    run = export(
        pushed(f"aten::mm, seq = 5, op_id = 9, {sizes}", 10, 20),
        pushed("aten::mm, seq = 6, op_id = 10", 30, 40),
        pushed(f"{node}, seq = 5, op_id = 11", 50, 70),
        pushed("MmBackward0, seq = 5, op_id = 12", 55, 65),
        pushed("my_region, op_id = 13", 80, 90),
        pushed("prefill, seq = 128", 91, 95),
    )
    counts = {row["name"]: row["instances"] for row in assay_json("show", run)["ranges"]}
    assert [counts[name] for name in ("aten::mm", "my_region", "prefill, seq = 128")] == [2, 1, 1]
    assert rows(run, "select name, inputs, parent_id, forward_id from operators") == [
        ("aten::mm", "_[8,16], _, [_[2], _[3]]", None, None),
        ("aten::mm", None, None, None),
        (node, None, None, 1),
        ("MmBackward0", None, 3, 1),
    ]
    expect(run, 'range = "my_region"; operator_count = { "aten::mm" = 0 }', "cannot_tell", "emit_")


@pytest.mark.parametrize(
    ("calls", "wanted"),
    [
        (["ncclAllReduce"], ("all_reduce", 4096)),
        (["ncclAllReduce", "ncclAllReduce"], ("all_reduce", 8192)),
        (["ncclAllGather"], ("all_gather", 8 * 4096)),
        (["ncclSend", "ncclRecv", "ncclSend", "ncclRecv"], ("send_recv", 8192)),
        (["ncclAllReduce", "ncclBroadcast"], ("grouped", None)),
    ],
)
def test_the_calls_of_a_group_describe_its_kernel(export, calls, wanted):
    run = export(
        pushed("ncclCommInitRankConfig", 10, 20, INIT, 8),
        pushed("ncclGroupStart", "start - 30", "start - 29"),
        *(
            pushed(name, f"start - {20 - 2 * at}", f"start - {19 - 2 * at}", REDUCE, 4096)
            for at, name in enumerate(calls)
        ),
        pushed("ncclGroupEnd", "start - 1", "start + 1"),
    )
    assert rows(run, "select kind, bytes from collectives where launch_id = 1") == [wanted]
    assert rows(run, "select count(*) from collectives") == [(1,)]


def test_a_call_outside_a_group(export):
    run = export(
        pushed("ncclCommInitRank", 10, 20, INIT, 8),
        pushed("ncclBroadcast", 30, 40, REDUCE, 16),
        pushed("ncclAllReduce", "start - 1", "start + 1", REDUCE, 4096),
    )
    assert rows(run, "select launch_id, kind, type, bytes, ranks, group_name from collectives") == [
        (1, "all_reduce", "f32", 4096, 8, str(GROUP)),
        (None, "broadcast", None, 16, 8, str(GROUP)),
    ]
