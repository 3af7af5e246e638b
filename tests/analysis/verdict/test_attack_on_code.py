"""An attack on the gates about code: a real violation must not pass, wherever it is hidden.

Each hiding place builds a file from a harmless kernel and a second one, whose weight is a
parameter. With the light second kernel every gate's reference is made. With the heavy one, which
keeps an array in local memory, no gate may pass.
"""

import functools
import gzip
import random

import pytest
from fatbins import CUBIN, TILE_IR, archive, concatenated, embedded, entry, fatbin
from oracle import output
from support import assay, assay_json, compile_cuda, gencode, write_checks

SEEDED = random.Random(14)
LENGTH = SEEDED.randrange(80, 200)
OLD, NEW = SEEDED.choice([(80, 90), (75, 86), (89, 120)])
HARMLESS = "__global__ void harmless(float* x) { x[threadIdx.x] *= 2; }\n"
BODY = f"""(int* x) {{
#if HEAVY && __CUDA_ARCH__ >= FROM
  int kept[{LENGTH}] = {{}};
  kept[x[0]] = 1;
  x[0] = kept[x[1]];
#else
  x[0] = x[1];
#endif
}}
"""
SUSPECT = "__global__ void suspect" + BODY


def ptx_for(arch):
    return f"-gencode=arch=compute_{arch},code=compute_{arch}"


class Build:
    """The pieces of one build, each compiled when a hiding place first asks for it."""

    def __init__(self, folder, heavy):
        self.folder, self.heavy = folder, heavy
        self.compiled = functools.cache(self._compile)

    def _compile(self, name, *flags, source=SUSPECT, heavy=None, since=0):
        weight = f"-DHEAVY={int(self.heavy if heavy is None else heavy)}"
        return compile_cuda(self.folder / name, *flags, weight, f"-DFROM={since}0", source=source)

    def harmless(self):
        return self.compiled("harmless.o", "-c", *gencode(OLD), source=HARMLESS)

    def beside_harmless(self, member):
        return archive(self.folder / f"{member.name}.a", self.harmless(), member)

    def cubin(self):
        return self.compiled("suspect.cubin", "-cubin", f"-arch=sm_{OLD}").read_bytes()

    def written(self, name, data):
        (self.folder / name).write_bytes(data)
        return self.folder / name

    def in_fatbin(self, name, hidden):
        harmless = self.compiled("harmless.cubin", "-cubin", f"-arch=sm_{OLD}", source=HARMLESS)
        return self.written(name, fatbin(entry(CUBIN, OLD, harmless.read_bytes()), hidden))

    def as_data(self, name, data, section=".rodata"):
        return self.beside_harmless(embedded(self.folder / name, data, section))


def another_architecture(build):
    return build.compiled("archs.fatbin", "-fatbin", *gencode(OLD, NEW), since=NEW)


def ptx_for_newer_gpus(build):
    return build.compiled("newer.fatbin", "-fatbin", *gencode(OLD), ptx_for(NEW), since=NEW)


def ptx_beside_other_ptx(build):
    flags = [*gencode(80), ptx_for(80), ptx_for(90)]
    return build.compiled("both.fatbin", "-fatbin", *flags, since=90)


def ptx_beside_a_cubin_from_other_ptx(build):
    flags = [f"-gencode=arch=compute_{OLD},code=[sm_{OLD},sm_{NEW}]", ptx_for(NEW)]
    return build.compiled("other.fatbin", "-fatbin", *flags, since=NEW)


def a_source_with_only_ptx(build):
    return build.beside_harmless(build.compiled("ptx.o", "-c", ptx_for(OLD)))


def link_time_code(build):
    flags = ["-dc", f"-gencode=arch=compute_{OLD},code=lto_{OLD}"]
    return build.beside_harmless(build.compiled("lto.o", *flags))


def the_host_compilers_link_time_code(build):
    return build.beside_harmless(build.compiled("flto.o", "-c", "-Xcompiler=-flto", *gencode(OLD)))


def a_concatenated_entry(build):
    return build.in_fatbin("joined.fatbin", concatenated({OLD: build.cubin()}))


def a_concatenated_entry_of_another_layout(build):
    return build.in_fatbin("odd.fatbin", concatenated({OLD: build.cubin()}, lost_bytes=8))


def an_entry_of_an_unknown_kind(build):
    kind = random.Random(14).randrange(0x200, 0xFFFF)
    return build.in_fatbin("unknown.fatbin", entry(kind, OLD, build.cubin()))


def tile_ir(build):
    return build.written(
        "tile.fatbin",
        build.in_fatbin("plain.fatbin", b"").read_bytes()
        + fatbin(entry(TILE_IR, NEW, build.cubin())),
    )


def a_bare_cubin_in_data(build):
    return build.as_data("bare.o", build.cubin())


def ptx_text_in_data(build):
    ptx = build.compiled("suspect.ptx", "-ptx", f"-arch=compute_{OLD}")
    return build.as_data("text.o", ptx.read_bytes())


def a_fatbin_of_ptx_in_data(build):
    return build.as_data(
        "jit.o", build.compiled("jit.fatbin", "-fatbin", ptx_for(OLD)).read_bytes()
    )


def unlinked_code_in_data(build):
    fragment = build.compiled("rdc.fatbin", "-fatbin", "-rdc=true", *gencode(OLD))
    return build.as_data("fragment.o", fragment.read_bytes())


def an_archive_in_an_archive(build):
    return build.beside_harmless(
        archive(build.folder / "inner.a", embedded(build.folder / "deep.o", build.cubin()))
    )


def a_compressed_member(build):
    return build.beside_harmless(build.written("cubin.gz", gzip.compress(build.cubin(), mtime=0)))


def a_function_that_the_kernel_calls(build):
    source = (
        f"__device__ __noinline__ void called{BODY}__global__ void suspect(int* x) {{ called(x); }}"
    )
    return build.beside_harmless(build.compiled("calls.o", "-c", *gencode(OLD), source=source))


def another_name(build):
    source = f"template <int> {SUSPECT}template __global__ void suspect<HEAVY>(int*);"
    return build.beside_harmless(build.compiled("renamed.o", "-c", *gencode(OLD), source=source))


def the_name_of_another_kernel(build):
    source = f"static {SUSPECT}void* kept_HEAVY_alive() {{ return (void*)suspect; }}"
    light = build.compiled("first.o", "-c", *gencode(OLD), source=source, heavy=False)
    return archive(
        build.folder / "twins.a",
        light,
        build.compiled("second.o", "-c", *gencode(OLD), source=source),
    )


# These hide the kernel in machine code that Assay reads, so each gate passes the light build.
READ = [
    another_architecture,
    a_concatenated_entry,
    a_bare_cubin_in_data,
    unlinked_code_in_data,
    an_archive_in_an_archive,
    a_function_that_the_kernel_calls,
    another_name,
    the_name_of_another_kernel,
    ptx_beside_other_ptx,
]
UNREAD = [
    ptx_for_newer_gpus,
    ptx_beside_a_cubin_from_other_ptx,
    a_source_with_only_ptx,
    link_time_code,
    the_host_compilers_link_time_code,
    a_concatenated_entry_of_another_layout,
    an_entry_of_an_unknown_kind,
    tile_ir,
    ptx_text_in_data,
    a_fatbin_of_ptx_in_data,
    a_compressed_member,
]


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    return [Build(tmp_path_factory.mktemp("build"), heavy) for heavy in (False, True)]


def statuses(binary, reference, folder):
    """The exit status of each gate, where 0 is a pass."""
    checks = write_checks(folder, binary, 'absent = ["store(local)"]')
    against = ["--binary", binary, "--baseline", folder / "baseline"]
    found = {
        "check": assay("check", checks, status=None),
        "baseline": assay("check", *against, status=None),
        "diff": assay("diff", reference, binary, status=None),
        "lint": assay("lint", binary, status=None),
    }
    no_match = {1: 0, 0: 1, 2: 2}[assay("match", binary, "store(local)", status=None).returncode]
    return {gate: done.returncode for gate, done in found.items()} | {"match": no_match}


@pytest.mark.parametrize("place", READ + UNREAD, ids=lambda place: place.__name__)
def test_no_hiding_place_passes(builds, place, tmp_path):
    light, heavy = map(place, builds)
    assay("baseline", light, "-o", tmp_path / "baseline")

    # A gate that asks about change can tell of unread code that stayed the same.
    others = 0 if place in READ else 2
    assert statuses(light, light, tmp_path) == {
        "baseline": 0,
        "diff": 0,
        **dict.fromkeys(["check", "lint", "match"], others),
    }
    hidden = statuses(heavy, light, tmp_path)
    assert set(hidden.values()) <= {1, 2}, hidden


def test_older_machine_code_that_the_selected_gpu_runs(builds, tmp_path):
    newer = builds[0].compiled("sm_86.o", "-c", *gencode(86), source=HARMLESS)
    older = builds[1].compiled("sm_80.o", "-c", *gencode(80))
    library = archive(tmp_path / "mixed.a", newer, older)
    checks = write_checks(tmp_path, library, 'arch = 86\nabsent = ["store(local)"]')
    assert "suspect only for sm_80" in assay("check", checks, status=2).stdout
    assay("lint", library, "--arch", 86, status=2)
    assay("lint", library, "--arch", 86, "--kernel", "harmless")


def test_a_callee_in_another_object(builds, tmp_path):
    caller = "extern __device__ void called(int*); __global__ void suspect(int* x) { called(x); }"
    light, heavy = (
        archive(
            build.folder / "rdc.a",
            build.compiled("caller.o", "-dc", *gencode(OLD), source=caller),
            build.compiled(
                "callee.o", "-dc", *gencode(OLD), source=f"__device__ void called{BODY}"
            ),
        )
        for build in builds
    )
    assay("lint", light, "--kernel", "suspect")
    assay("lint", heavy, "--kernel", "suspect", status=1)
    assay("diff", light, heavy, "--kernel", "suspect", status=1)
    checks = write_checks(tmp_path, heavy, 'kernel = "suspect"\nabsent = ["store(local)"]')
    assay("check", checks, status=2)


def test_unlinked_code_in_one_object_with_ordinary_code(builds, tmp_path):
    unlinked = builds[1].compiled("unlinked.o", "-dc", *gencode(OLD))
    output("ld", "-r", builds[1].harmless(), unlinked, "-o", joined := tmp_path / "joined.o")
    assay("check", write_checks(tmp_path, joined, 'absent = ["store(local)"]'), status=1)


def test_a_source_that_lost_a_named_architecture(builds, tmp_path):
    both = builds[0].compiled("both.o", "-c", *gencode(OLD, NEW), source=HARMLESS)
    library = archive(tmp_path / "lost.a", both, builds[0].compiled("new.o", "-c", *gencode(NEW)))
    checks = write_checks(tmp_path, library, f"arch = [{OLD}, {NEW}]\nstack_bytes = 0")
    assert f"suspect was not compiled for sm_{OLD}" in assay("check", checks, status=2).stdout
    assay("check", write_checks(tmp_path, library, f"arch = {OLD}\nstack_bytes = 0"))
    said = assay("lint", library, f"--arch={OLD}", f"--arch={NEW}", status=2).stderr
    assert f"suspect was not compiled for sm_{OLD}" in said
    assay("lint", library, f"--arch={OLD}")


def test_a_pass_shows_its_account(builds, tmp_path):
    binary = another_architecture(builds[0])
    checks = write_checks(tmp_path, binary, 'absent = ["store(local)"]')
    examined = f"2 kernels on 2 architectures: sm_{OLD}, sm_{NEW}"
    for command in (["check", checks], ["lint", binary], ["diff", binary, binary]):
        assert examined in assay(*command).stdout
    [check] = assay_json("check", checks)["checks"]
    assert check["account"] == {"examined": examined, "set_aside": [], "doubts": []}
    account = assay_json("lint", binary, "--arch", NEW)["account"]
    assert account["set_aside"] == ["1 image: no selected GPU runs that code"]


def test_selecting_the_machine_code_settles_ptx_for_other_gpus(builds, tmp_path):
    binary = ptx_for_newer_gpus(builds[1])
    assay("check", write_checks(tmp_path, binary, f'arch = {OLD}\nabsent = ["store(local)"]'))
    assay("diff", ptx_for_newer_gpus(builds[0]), binary, "--arch", OLD)


def test_the_page_names_what_it_did_not_search(builds, tmp_path):
    binary, page = a_source_with_only_ptx(builds[1]), tmp_path / "page.html"
    assert "suspect only as PTX" in assay("report", binary, "--match", "STL", "-o", page).stderr
    assert "suspect only as PTX" in page.read_text()


def test_a_shared_library_is_searched_like_its_objects(builds, tmp_path):
    bare = embedded(tmp_path / "bare.o", builds[1].cubin())
    harmless = builds[1].compiled("pic.o", "-c", "-Xcompiler=-fPIC", *gencode(OLD), source=HARMLESS)
    output("cc", "-shared", harmless, bare, "-o", tmp_path / "lib.so")
    assay("lint", tmp_path / "lib.so", status=1)
