"""The names of Fortran and Rust functions, and long names that are shown together."""

import html
import re
import shutil

import pytest
from oracle import output
from support import assay, assay_json, compile_cuda, refusal, write_checks
from trees import nodes

# A symbol, the name that is shown for it, and what selects it besides these two.
SYMBOLS = [
    ("__physics_MOD_diffuse", "physics::diffuse", "diffuse Diffuse PHYSICS::DIFFUSE diff*"),
    ("_QMphysicsPadvect", "physics::advect", "advect"),
    ("_QMphysicsSfastFouterPinner", "physics::fast::outer::inner", "inner outer::inner"),
    ("_QPexternal", "external", ""),
    ("physics_mp_relax_", "physics::relax", "relax"),
    ("physics_heat_up_", "physics_heat_up_", "heat_up physics::heat_up Heat_Up"),
    ("_ZN7kernels6vecadd17h5f3a9c1e7b2d4086E", "kernels::vecadd", "vecadd"),
    ("_RNvCs1a2B3c_7kernels6reduce", "kernels::reduce", "reduce"),
    ("_RINvCs1a2B3c_7kernels4scanfEB2_", "kernels::scan<f32>", "scan scan::<f32>"),
    ("_Run", "_Run", ""),
]


def test_kernels_of_other_languages_are_selected_by_their_source_names(tmp_path):
    source = "".join(f'extern "C" __global__ void {symbol}() {{}}\n' for symbol, _, _ in SYMBOLS)
    path = compile_cuda(tmp_path / "k.cubin", "-cubin", source=source)
    for symbol, name, others in SYMBOLS:
        for spelling in (symbol, name, *others.split()):
            found = assay_json("kernels", path, "--kernel", spelling)["kernels"]
            assert [(k["mangled"], k["name"]) for k in found] == [(symbol, name)], spelling
    for part in ("vect", "eat_up", "physics", "Reduce", "h5f3a9c1e7b2d4086"):
        assert "no kernel matches" in refusal("kernels", path, "--kernel", part)


FORTRAN = """module physics
  interface
    module subroutine advect(x)
    end subroutine
  end interface
contains
  subroutine diffuse(x)
    x = x * 2
  end subroutine
end module
submodule (physics) fast
contains
  module subroutine advect(x)
    x = x + 1
  end subroutine
  subroutine hidden(x)
    x = x + 2
  end subroutine
end submodule
subroutine solve(x)
  x = 3
end subroutine
program weather
  call solve(x)
end program
"""


def frames(path, *options):
    return {node["name"] for node in nodes(assay_json("structure", path, *options))}


@pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")
def test_the_structure_of_a_fortran_program(tmp_path):
    (tmp_path / "p.f90").write_text(FORTRAN)
    output("gfortran", "-g", f"-J{tmp_path}", tmp_path / "p.f90", "-o", tmp_path / "p")
    names = {"physics::diffuse", "physics::advect", "physics::fast::hidden", "solve", "weather"}
    assert names <= frames(tmp_path / "p")
    for name in names:
        assert frames(tmp_path / "p", "--function", name.split("::")[-1]) & names == {name}


RUST = """pub struct Grid;
impl Clone for Grid { fn clone(&self) -> Grid { Grid } }
pub fn reduce(x: f32) -> f32 { x + 1.0 }
"""


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")
@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]])
def test_the_structure_of_a_rust_library(flags, tmp_path):
    (tmp_path / "crunch.rs").write_text(RUST)
    library = tmp_path / "crunch.so"
    options = ["-g", "--crate-type=dylib", "-Cprefer-dynamic", *flags]
    output("rustc", *options, tmp_path / "crunch.rs", "-o", library)
    assert {"crunch::reduce", "<crunch::Grid as core::clone::Clone>::clone"} <= frames(library)


LONG_NAMES = """
template <int N> struct policy_for_one_stage_of_a_deep_pipeline {};
template <class... T> struct config {};
#define P(n) policy_for_one_stage_of_a_deep_pipeline<n>
template <class Config> __global__ void gemm(float* x) { *x *= FACTOR; }
template __global__ void gemm<config<P(1), P(2), P(3), P(4), float>>(float*);
template __global__ void gemm<config<P(1), P(2), P(3), P(4), double>>(float*);
template __global__ void gemm<config<P(1), P(7), P(3), P(4), float>>(float*);
__global__ void gemm(float* x) { *x *= FACTOR; }
__global__ void gemm(float* x, int) { *x *= FACTOR; }
"""


def test_names_that_are_shown_together_stay_distinct(tmp_path):
    old, new = (
        compile_cuda(tmp_path / f"{name}.cubin", "-cubin", f"-DFACTOR={factor}", source=LONG_NAMES)
        for name, factor in (("old", "0.1F"), ("new", "0.1"))
    )
    for command in (
        ["kernels", new],
        ["lint", new, "--all"],
        ["match", new, "DMUL"],
        ["check", write_checks(tmp_path, new, 'absent = "DMUL"'), "--all"],
        ["diff", old, new],
        ["diff", old, new, "--markdown"],
    ):
        text = assay(*command, status=None).stdout
        names = set(re.findall(r"gemm.*\]|gemm<[^\n]*?double>, \.\.\.>", html.unescape(text)))
        assert len(names) == 5, text
        assert any("double" in name for name in names), text
        assert max(map(len, names)) < 200
