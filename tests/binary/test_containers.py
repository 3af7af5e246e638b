"""Every kind of file that holds device code, whole and damaged."""

import random
import re
import shutil
from pathlib import Path

import fatbins
import oracle
import pytest
from oracle import output
from support import (
    SMALL_KERNEL,
    TOOLS,
    assay,
    assay_json,
    compile_cuda,
    count,
    cubin,
    gencode,
    refusal,
)

MAIN = "int main() { twice<<<1, 1>>>(nullptr); }\n"


def kernels_in(path, *flags):
    return [(k["name"], k["arch"]) for k in assay_json("kernels", path, *flags)["kernels"]]


def fatbin(folder, mode, *archs):
    flags = ["-fatbin", f"--compress-mode={mode}", "-Xfatbin=-compress-all", *gencode(*archs)]
    return compile_cuda(folder / f"{mode}.fatbin", *flags)


def embed(folder, blob, section):
    (folder / "blob").write_bytes(blob)
    (folder / "embed.s").write_text(f'.section {section},"a"\n.incbin "{folder}/blob"\n')
    output("g++", "-c", folder / "embed.s", "-o", folder / "embed.o")
    return folder / "embed.o"


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("program", []),
        ("rdc-program", ["-rdc=true"]),
        ("libtwice.so", ["-shared", "-Xcompiler=-fPIC"]),
        ("my kernel-é.o", ["-c"]),
        ("rdc.o", ["-dc"]),
        ("libtwice.a", ["-lib"]),
    ],
)
def test_host_files(name, flags, tmp_path):
    built = compile_cuda(
        tmp_path / f"built{Path(name).suffix}",
        *flags,
        *gencode(80, "90a"),
        source=SMALL_KERNEL + MAIN,
    )
    assert oracle.compare_resources(built).differences == []
    assert oracle.compare_text(built).differences == []
    assert kernels_in(built.rename(tmp_path / name)) == [("twice", "sm_80"), ("twice", "sm_90a")]


def test_mixed_compression(tmp_path):
    parts = [
        fatbin(tmp_path, "none", 75),
        fatbin(tmp_path, "speed", 80),
        fatbin(tmp_path, "size", 90),
    ]
    entries = b"".join(part.read_bytes()[16:] for part in parts)
    mixed = tmp_path / "mixed"
    mixed.write_bytes(parts[0].read_bytes()[:8] + len(entries).to_bytes(8, "little") + entries)
    assert [i["compression"] for i in assay_json("cubins", mixed)["images"]] == [
        "none",
        "lz4",
        "zstd",
    ]
    assert count(mixed, "store(global)") == 3


def test_a_fatbin_outside_the_usual_section(tmp_path):
    blob = fatbin(tmp_path, "size", 90).read_bytes()
    lookalike = blob[:8] + b"\xff" * 40
    path = embed(tmp_path, lookalike + b"odd" + blob + b"more data", ".rodata")
    assert kernels_in(path) == [("twice", "sm_90")]
    assert assay_json("cubins", path)["images"][0]["section"] == ".rodata"


def test_equal_names_in_over_a_hundred_cubins_all_stay(tmp_path):
    path = embed(tmp_path, fatbin(tmp_path, "size", 90).read_bytes() * 120, ".nv_fatbin")
    kernels = assay_json("kernels", path, "--kernel", "twice")["kernels"]
    assert len({kernel["cubin"] for kernel in kernels}) == 120


def test_an_archive_with_long_names_and_host_objects(tmp_path):
    device = compile_cuda(tmp_path / "a_member_with_a_very_long_name.o", "-c", *gencode(90))
    archive = tmp_path / "lib.a"
    output("ar", "rcs", archive, embed(tmp_path, b"host", ".rodata"), device)
    assert assay_json("cubins", archive)["images"][0]["member"] == device.name
    data = archive.read_bytes()
    archive.write_bytes(data[: len(data) - len(device.read_bytes()) - 60])
    assert "truncated" in refusal("kernels", archive)


def test_variants_of_architectures(tmp_path):
    path = fatbin(tmp_path, "size", 90, "90a", "100f", "120a")
    assert [arch for _, arch in kernels_in(path)] == ["sm_90", "sm_90a", "sm_100f", "sm_120a"]
    for spelling in ("sm_90", "SM90", "90", "9.0", "compute_90"):
        assert [arch for _, arch in kernels_in(path, "--arch", spelling)] == ["sm_90", "sm_90a"]
    assert kernels_in(path, "--arch", "sm_90a") == [("twice", "sm_90a")]
    assert "it has sm_90, sm_90a, sm_100f, sm_120a" in refusal("kernels", path, "--arch", "90,80")
    for arch in ("sm_100f", "sm_103a", "sm_110"):
        assert kernels_in(cubin("control", arch))[0][1] == arch


def test_clang_output(tmp_path):
    source = tmp_path / "k.cu"
    source.write_text("__attribute__((global)) void twice(float* x) { *x *= 3; }\n")
    ptx = tmp_path / "k.ptx"
    flags = ["--cuda-device-only", "--cuda-gpu-arch=sm_70", "-nocudainc", "-nocudalib", "-O2", "-S"]
    output(
        "clang++",
        *flags,
        "--cuda-path=/nonexistent",
        "-Xclang",
        "-target-feature",
        "-Xclang",
        "+ptx63",
        source,
        "-o",
        ptx,
    )
    for arch in ("sm_70", "sm_80"):
        output(TOOLS["ptxas12"], f"-arch={arch}", ptx, "-o", tmp_path / f"{arch}.cubin")
        assert kernels_in(tmp_path / f"{arch}.cubin") == [("twice", arch)]
    assert count(tmp_path / "sm_80.cubin", "load(global) -> mul(f32) -> store(global)") == 1
    only_13 = {"ASSAY_NVDISASM": TOOLS["nvdisasm"]}
    assert "too new for sm_70" in refusal("sass", tmp_path / "sm_70.cubin", env=only_13)


def test_an_architecture_newer_than_nvdisasm(tmp_path):
    data = bytearray(cubin("control", "sm_120").read_bytes())
    data[0x31] = 190
    (tmp_path / "future.cubin").write_bytes(data)
    assert kernels_in(tmp_path / "future.cubin")[0][1] == "sm_190"
    assert "too old for sm_190" in refusal("sass", tmp_path / "future.cubin")


def test_an_unknown_occupancy_spoils_no_other(tmp_path):
    future = bytearray(cubin("memory", "sm_120").read_bytes())
    future[0x31] = 137
    parts = [fatbins.entry(fatbins.CUBIN, 80, cubin("memory", "sm_80").read_bytes())]
    parts.append(fatbins.entry(fatbins.CUBIN, 137, bytes(future)))
    (tmp_path / "k.fatbin").write_bytes(fatbins.fatbin(*parts))
    kernels = assay_json("kernels", tmp_path / "k.fatbin", "--block-size", 128)["kernels"]
    known = {(kernel["arch"], kernel["occupancy"] is not None) for kernel in kernels}
    assert known == {("sm_80", True), ("sm_137", False)}
    page = tmp_path / "page.html"
    assert "too old for sm_137" in assay("report", tmp_path / "k.fatbin", "-o", page).stderr
    assert "EXIT" in page.read_text()


def newest_nvcc(*arguments):
    if not TOOLS["newest_nvcc"]:
        pytest.skip("there is no nvcc of CUDA 13.5")
    oracle.output(TOOLS["newest_nvcc"], *arguments)


@pytest.mark.parametrize("flags", [[], ["-lineinfo", "--compress-mode=speed"]])
def test_concatenated_entries_are_the_plain_ones(tmp_path, flags):
    targets = [*gencode(80, 86, "90a", "100f", 107), "-gencode=arch=compute_80,code=compute_80"]
    (tmp_path / "k.cu").write_text(SMALL_KERNEL)
    listed = []
    for option in ([], ["--concat"]):
        newest_nvcc("-fatbin", *option, *flags, *targets, tmp_path / "k.cu", "-o", tmp_path / "k")
        images = assay_json("cubins", tmp_path / "k")["images"]
        kernels = assay_json("kernels", tmp_path / "k", "--block-size", 64)["kernels"]
        listed.append((sorted((image["kind"], image["arch"]) for image in images), kernels))
    assert listed[0] == listed[1]
    assert len(listed[0][1]) == 5
    if "SM107" not in oracle.output(TOOLS["nvdisasm"], "--help"):
        assert "needs nvdisasm 13.4 or later" in refusal("sass", tmp_path / "k", "--arch", 107)


def test_link_time_code_is_named_and_extracted_as_stored(tmp_path):
    with_ptx = compile_cuda(tmp_path / "dlto.o", "-dc", "-dlto", "-arch=sm_80")
    assert "link-time (LTO) code; name the linked" in refusal("kernels", with_ptx)
    mixed = compile_cuda(
        tmp_path / "mixed.o", "-dc", "-gencode=arch=compute_80,code=[sm_80,lto_80]"
    )
    files = assay_json("extract", mixed, "-o", tmp_path / "out")["files"]
    assert sorted(Path(file).suffix for file in files) == [".cubin", ".other"]
    formats = {image["format"] for image in assay_json("cubins", mixed)["images"]}
    assert formats == {"machine code", "link-time (LTO) code"}


def test_tile_ir_is_named(tmp_path):
    (tmp_path / "tile").write_bytes(
        fatbins.fatbin(fatbins.entry(fatbins.TILE_IR, 100, b"bytecode"))
    )
    assert "only Tile IR; compile it with -arch=sm_100" in refusal("kernels", tmp_path / "tile")


def test_a_bare_cubin_in_data_is_found_whole(tmp_path):
    original = cubin("memory", "sm_80").read_bytes()
    holder = fatbins.embedded(tmp_path / "holder.o", original)
    [file] = assay_json("extract", holder, "-o", tmp_path)["files"]
    assert Path(file).read_bytes() == original


def test_extract_equals_cuobjdump(tmp_path):
    path = compile_cuda(tmp_path / "k.o", "-c", "-arch=sm_90")
    files = assay_json("extract", path, "-o", tmp_path / "ours")["files"]
    oracle.subprocess.run(["cuobjdump", "-xelf", "all", path], cwd=tmp_path, check=True)
    ours = {Path(file).suffix: Path(file) for file in files}
    assert ours[".cubin"].read_bytes() == (tmp_path / ours[".cubin"].name).read_bytes()
    assert ".entry _Z5twicePf" in ours[".ptx"].read_text()
    assert "\0" not in ours[".ptx"].read_text()


def test_extract_a_constant_bank(tmp_path):
    [file] = assay_json("extract", cubin("memory"), "-o", tmp_path, "--section", ".nv.constant3")[
        "files"
    ]
    assert list(memoryview(Path(file).read_bytes()).cast("i")[:5]) == [2, 3, 5, 7, 0]
    assert ".nv.constant3" in refusal(
        "extract", cubin("memory"), "-o", tmp_path, "--section", ".nv.constant9"
    )


def test_files_without_machine_code(tmp_path):
    ptx_only = compile_cuda(tmp_path / "ptx.o", "-c", "-gencode=arch=compute_90,code=compute_90")
    lto = compile_cuda(tmp_path / "lto.o", "-dc", "-gencode=arch=compute_90,code=lto_90")
    (tmp_path / "empty").touch()
    for path, cause in [
        (ptx_only, "only PTX"),
        (compile_cuda(tmp_path / "k.ptx", "-ptx"), "only PTX"),
        (lto, "LTO"),
        (shutil.which("sh"), "no CUDA device code"),
        (tmp_path / "k.cu", "not a CUDA binary"),
        (tmp_path / "empty", "empty"),
        (tmp_path / "missing", "No such file"),
    ]:
        for command in (["kernels", path], ["sass", path], ["match", path, "STL"]):
            assert re.search(f"{re.escape(str(path))}: .*{cause}", refusal(*command))
    assert list(assay_json("kernels", ptx_only, status=2)) == ["error"]


def test_a_cut_file_never_reads_as_whole(tmp_path):
    originals = [
        cubin("control"),
        fatbin(tmp_path, "size", 80, 90),
        compile_cuda(tmp_path / "k.o", "-c"),
    ]
    for original in originals:
        data = original.read_bytes()
        for size in [*range(4, len(data), len(data) // 23), len(data) - 1]:
            (tmp_path / "cut").write_bytes(data[:size])
            assert "truncated" in refusal("kernels", tmp_path / "cut")


def test_damaged_bytes_never_crash(tmp_path):
    rng = random.Random(1)
    for original in (cubin("control"), fatbin(tmp_path, "speed", 90)):
        for _ in range(60):
            data = bytearray(original.read_bytes())
            for _ in range(20):
                data[rng.randrange(len(data))] = rng.randrange(256)
            (tmp_path / "damaged").write_bytes(data)
            for command in (["show"], ["cubins", "--details"]):
                assert assay(*command, tmp_path / "damaged", status=None).returncode in (0, 2)


def test_an_illegal_instruction_shows_what_nvdisasm_said(tmp_path):
    path = cubin("memory")
    code = assay_json("sass", path, "-k", "copy32")["functions"][0]["instructions"]
    words = b"".join(bytes.fromhex(i["encoding"])[::-1] for i in code)
    broken = tmp_path / "broken.cubin"
    broken.write_bytes(path.read_bytes().replace(words, b"\0" * 16 + words[16:]))
    assert "nvdisasm error" in refusal("match", broken, "STL", "-k", "copy32")
    assert count(broken, "load(global)", "copy64") == 1
    assert "error" in assay_json("sass", broken, status=2)
    assert ("copy32", "sm_90a") in kernels_in(broken)
