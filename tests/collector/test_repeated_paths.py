"""A call whose path is remembered must get the path that a walk of its stack would give."""

import subprocess
import sys

import pytest
from recordings import need_gpu
from runtimes import need_pocl
from support import assay
from trees import total, tree

# Each runtime has a call that a plugin makes, the option that records it, and its library.
RUNTIMES = {
    "opencl": ("clFinish", ["--opencl"], "libOpenCL.so.1"),
    "cuda": ("cuStreamSynchronize", [], "libcuda.so.1"),
}

PLUGIN = """
#define _GNU_SOURCE
#include <dlfcn.h>
#define FIND(name) ((int (*)())dlsym(RTLD_DEFAULT, name))
__attribute__((constructor)) static void start(void) {
  void* context;
  dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL);
  if (FIND("cuInit") && FIND("cuInit")(0) == 0) {
    FIND("cuDevicePrimaryCtxRetain")(&context, 0);
    FIND("cuCtxSetCurrent")(context);
  }
}
__attribute__((noinline)) int NAME(void) { return FIND(CALL)((void*)0) + 1; }
int enter(void) { return NAME() + 1; }
"""

RELOADS = """
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char** paths) {
  for (int at = 1; at < count; ++at) {
    void* plugin = dlopen(paths[at], RTLD_NOW);
    int (*enter)(void) = dlsym(plugin, "enter");
    printf("%p\\n", enter);
    enter();
    dlclose(plugin);
  }
}
"""

# The interpreter runs all these functions within one native frame.
CALLERS = """
import ctypes, sys
enter = ctypes.CDLL(sys.argv[1]).enter
def leaf():
    enter()
def left():
    leaf()
def right():
    leaf()
    leaf()
for _ in range(50):
    left()
    right()
    exec("def made(): leaf()\\nmade()")
    exec("def born(): leaf()\\nborn()")
"""


@pytest.fixture(params=RUNTIMES)
def runtime(request):
    if request.param == "cuda":
        need_gpu()
    else:
        need_pocl()
    return RUNTIMES[request.param]


def build(source, target, *flags):
    command = ["gcc", "-std=gnu11", "-O1", "-g", "-xc", "-", "-o", target, *flags, "-ldl"]
    subprocess.run(command, input=source, text=True, check=True)
    return target


def plugin(folder, runtime, name):
    call, _, library = runtime
    names = [f"-DNAME={name}", f'-DCALL="{call}"', f'-DLIBRARY="{library}"']
    return build(PLUGIN, folder / f"{name}.so", "-shared", "-fPIC", *names)


def record(folder, runtime, *command):
    run = folder / "run.assay"
    done = assay("trace", "--stacks", *runtime[1], "-o", run, "--", *command)
    return tree(run), done.stdout


def test_a_library_that_is_loaded_where_another_was_has_its_own_calls(runtime, tmp_path):
    one, two = (plugin(tmp_path, runtime, name) for name in ("one", "two"))
    program = build(RELOADS, tmp_path / "reloads")
    root, addresses = record(tmp_path, runtime, program, *[one, two, two] * 4)
    assert len(set(addresses.split()[-3:])) == 1
    calls = [total(root, "main", name, runtime[0], metric="calls") for name in ("one", "two")]
    assert calls == [4, 8]


def test_python_functions_above_the_same_native_frames_are_told_apart(runtime, tmp_path):
    library = plugin(tmp_path, runtime, "one")
    root, _ = record(tmp_path, runtime, sys.executable, "-c", CALLERS, library)
    names = ("left", "right", "made", "born")
    calls = [total(root, name, "leaf", "one", runtime[0], metric="calls") for name in names]
    assert calls == [50, 100, 50, 50]
