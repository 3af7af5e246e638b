"""Nsight Systems exports of other versions, and damaged runs of every kind."""

import random
import shutil
import sqlite3

import pytest
from recordings import RECORDINGS, chunks_in, edited, expect, rows, run_of, value
from support import assay, assay_json, refusal

KIND = "CUPTI_ACTIVITY_KIND_"


@pytest.fixture
def export(tmp_path):
    return lambda script: edited(run_of("timeline", "nsys-replayed"), tmp_path, script)


def duplicated(table, changes):
    return f"""create temp table more as select * from {table}; update more set {changes};
               insert into {table} select * from more; drop table more;"""


def test_the_export_of_2022(export):
    run = export(
        "alter table META_DATA_EXPORT rename to EXPORT_META_DATA; drop table META_DATA_CAPTURE;"
        "update EXPORT_META_DATA set value = '2.9.1' where name = 'EXPORT_SCHEMA_VERSION';"
        "alter table CUDA_GRAPH_NODE_EVENTS rename to CUDA_GRAPH_EVENTS;"
        "alter table TARGET_INFO_CUDA_CONTEXT_INFO rename column nullStreamId to streamId;"
        "alter table TARGET_INFO_CUDA_CONTEXT_INFO rename to TARGET_INFO_CUDA_NULL_STREAM;"
        "drop table TARGET_INFO_CUDA_DEVICE; drop table ENUM_NSYS_EVENT_TYPE;"
        + duplicated(f"{KIND}RUNTIME", "start = start + 1, end = end - 1")
    )
    assay("diff", run_of("timeline"), run)
    expect(run, "default_stream_uses = 2")


def test_processes_share_correlation_ids(export):
    script = "".join(
        duplicated(table, f"{column} = {column} + (1 << 24)")
        for table, column in [(f"{KIND}RUNTIME", "globalTid"), (f"{KIND}KERNEL", "globalPid")]
    )
    run = export(script)
    query = "select l.pid = c.pid, count(*), count(l.range_id) from launches l join calls c"
    assert rows(run, query + " on c.id = call_id group by l.pid") == [(1, 17, 17), (1, 17, 0)]
    expect(run, 'range = "diamond"; launches = 4')


def test_missing_tables_are_empty_and_prove_nothing(export):
    run = export(
        "drop table NVTX_EVENTS; drop table TARGET_INFO_GPU; drop table TARGET_INFO_CUDA_STREAM;"
        f"drop table TARGET_INFO_CUDA_CONTEXT_INFO; alter table {KIND}KERNEL drop mangledName"
    )
    expect(run, 'kernel = "fill"; launches = 6')
    assert rows(run, "select distinct name from launches") == [("fill",), ("scale",), ("add",)]
    expect(run, 'range = "step"; copies = 0', "cannot_tell", "holds no NVTX range")
    expect(run, "default_stream_uses = 0", "cannot_tell", "which stream is the default")
    run = export(f"drop table {KIND}CUDA_EVENT")
    expect(run, 'range = "diamond"; default_stream_uses = 0', "cannot_tell", "cudaEventRecord")
    run = export(f"drop table {KIND}RUNTIME")
    assert value(run, "select count(*) from launches") == 17
    expect(run, 'range = "step"; launches = 0', "cannot_tell", "no calls")


@pytest.mark.parametrize(
    ("script", "loss"),
    [
        (f"update {KIND}KERNEL set start = 0, end = 0 where correlationId = 146", "invalid_times"),
        (f"update {KIND}KERNEL set end = start - 1 where correlationId = 146", "invalid_times"),
        (f"delete from {KIND}KERNEL where correlationId = 146", "call_without_work"),
        (f"delete from {KIND}RUNTIME where correlationId = 146", "work_without_call"),
    ],
)
def test_a_lost_record_spoils_its_range_alone(export, script, loss):
    run = export(script)
    assert rows(run, "select name, count from losses") == [(loss, 1)]
    expect(run, 'range = "step[1]"; launches = 3', "cannot_tell", loss)
    expect(run, 'range = "step"; copies = 1', "cannot_tell", loss)
    expect(run, 'range = "step[2]"; launches = 4')


def test_other_work_without_a_record_cannot_be_told(export):
    run = export(f"delete from {KIND}MEMCPY; delete from {KIND}KERNEL where graphNodeId")
    expect(run, 'range = "step"; launches = 4')
    for body in ("copies = 0", "synchronisations = 1", 'gpu_ns = "< 100000"'):
        expect(run, f'range = "step"; {body}', "cannot_tell", "cudaMemcpyAsync")
    expect(run, 'range = "replay"; launches = 0', "cannot_tell", "cudaGraphLaunch")
    run = export(f"drop table CUDA_GRAPH_NODE_EVENTS; delete from {KIND}KERNEL")
    expect(run, 'range = "step"; launches = 0', "cannot_tell", "call_without_work")
    expect(run, 'range = "capture"; launches = 0')


def test_warnings_of_nsys(export):
    def warned(*texts):
        return export(
            "".join(
                f"insert into DIAGNOSTIC_EVENT select 0,1,1,2, '{text}', globalPid from PROCESSES;"
                for text in texts
            )
        )

    doubt = "Not all CUDA events might have been collected."
    expect(warned(doubt), "launches = 17", "cannot_tell", doubt)
    expect(warned("CUPTI dropped 7 records."), "launches = 17", "cannot_tell", "dropped 7")
    expect(warned("CPU sampling is not supported."), "launches = 17")
    captured = warned(doubt, "Stopping the profiling session using NVTX trigger.")
    expect(captured, 'range = "step"; launches = 4')
    expect(captured, 'range = "never closed"; launches = 0', "cannot_tell", "only a part")


def test_an_import_leaves_the_machine_behind(export, tmp_path):
    source = export(
        "insert into META_DATA_CAPTURE values ('PROCESS_0:ENVIRONMENT_VARIABLE', 'KEY=hunter2');"
        "insert into TARGET_INFO_SYSTEM_ENV (globalVid, devStateName, name, nameEnum, value)"
        "  values (0, '', 'DeviceEnvironment', 0, 'KEY=hunter2');"
        "insert into StringIds values (99999, 'hunter2');"
        "insert into PROCESSES values (5 << 24, 5, 'hunter2')"
    )
    before = source.read_bytes()
    assay("import", source, "-o", tmp_path / "run.assay")
    assert b"hunter2" not in (tmp_path / "run.assay").read_bytes()
    assert "not a run file" in refusal("import", tmp_path / "run.assay", "-o", source)
    assert source.read_bytes() == before


def test_foreign_and_damaged_databases(export, tmp_path):
    def complaint(path):
        message = refusal("show", path)
        assert str(path) in message
        return message

    assert "schema 2 and 3, not 4.0.0" in complaint(
        export("update META_DATA_EXPORT set value = '4.0.0' where name = 'EXPORT_SCHEMA_VERSION'")
    )
    assert "no column 'streamId'" in complaint(
        export(f"alter table {KIND}KERNEL rename streamId to queue")
    )
    assert "version 1, not 2" in complaint(
        edited(run_of("timeline"), tmp_path, "pragma user_version = 2")
    )
    assert "damaged" in complaint(edited(run_of("timeline"), tmp_path, "delete from kernel_names"))
    assert "damaged" in complaint(
        edited(run_of("timeline"), tmp_path, "update ranges set parent_id = id")
    )
    sqlite3.connect(tmp_path / "other.db").executescript("create table t(x)").connection.close()
    assert "a database, but not of Assay" in complaint(tmp_path / "other.db")
    for source in ("replayed", "nsys-replayed"):
        whole = run_of("timeline", source).read_bytes()
        for size in (50, len(whole) // 2, len(whole) - 4096, len(whole) - 1):
            (tmp_path / "cut").write_bytes(whole[:size])
            assert "truncated or damaged" in complaint(tmp_path / "cut")


def test_a_report_needs_nsys(tmp_path):
    report = tmp_path / "report"
    report.write_text("NVIDIA Tegra Profiler Report 1.\n")
    assert "report: cannot run" in refusal("show", report, env={"ASSAY_NSYS": "/missing/nsys"})


@pytest.fixture
def chunks(tmp_path):
    [file] = shutil.copytree(RECORDINGS / "timeline", tmp_path / "copy").glob("*.chunks")
    return file


def test_the_newer_of_a_run_and_its_chunks_is_read(tmp_path):
    run = tmp_path / "run.assay"
    shutil.copytree(RECORDINGS / "threads", f"{run}.chunks")
    assert value(run, "select count(*) from launches") == 1800
    shutil.copy(run_of("timeline"), run)
    assert value(run, "select count(*) from launches") == 17
    assay("import", RECORDINGS / "crash", "-o", run)
    assert list(tmp_path.iterdir()) == [run]


def test_a_cut_chunk_file_is_never_whole(chunks):
    whole = chunks.read_bytes()
    for at, _, size in chunks_in(whole):
        for cut in (at, at + size // 2):
            chunks.write_bytes(whole[:cut])
            verdict = assay_json("show", chunks.parent)
            assert verdict["doubts"], cut
    chunks.write_bytes(whole)
    assert assay_json("show", chunks.parent)["doubts"] == []


def test_damaged_chunks_never_crash(chunks):
    whole = chunks.read_bytes()
    rng = random.Random(1)
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(4):
            damaged[rng.randrange(len(whole))] = rng.choice([0, 0x80, 0xFF, rng.randrange(256)])
        chunks.write_bytes(damaged)
        assert assay("show", chunks.parent, status=None).returncode in (0, 2)
