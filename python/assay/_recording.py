"""Making runs."""

from collections.abc import Mapping
from typing import Literal

from . import _core
from ._arguments import Command, Names, Paths, StrPath, filled, selection, word, words
from ._errors import Error
from ._run import Run


def trace(
    command: Command,
    *,
    output: StrPath | None = None,
    cwd: StrPath | None = None,
    env: Mapping[str, StrPath | int] | None = None,
    exit_status: int = 0,
    capture: str | None = None,
    all_calls: bool = False,
    operators: bool = False,
    shapes: bool = False,
    stacks: bool = False,
    cpu: bool = False,
    cpu_rate: float | None = None,
    cpu_clock: Literal["cpu", "real", "perf"] | None = None,
    cpu_events: Names = None,
    mpi: bool = False,
    openmp: bool = False,
    opencl: bool = False,
    pc: bool = False,
    pc_period: int | None = None,
    pc_mode: Literal["exact", "continuous"] | None = None,
    counters: bool = False,
    counter_rate: float | None = None,
    no_sources: bool = False,
    cache: bool = False,
    inputs: Paths = None,
    tool: Literal["assay", "nsys"] = "assay",
    tool_options: Names = None,
) -> Run:
    """Record a program's CUDA calls, GPU work and ranges, as `assay trace` does.

    `command` is run without a shell, with `env` added to this process's environment.
    `exit_status` is the one expected. Without `output`, the run lasts as long as the result.
    """
    plan = _with_options(
        _launching(command, output, cwd, env, exit_status),
        capture=capture,
        all_calls=all_calls,
        operators=operators,
        shapes=shapes,
        stacks=stacks,
        cpu=cpu,
        cpu_rate=cpu_rate,
        cpu_clock=cpu_clock,
        cpu_events=words(cpu_events),
        mpi=mpi,
        openmp=openmp,
        opencl=opencl,
        pc=pc,
        pc_period=pc_period,
        pc_mode=pc_mode,
        counters=counters,
        counter_rate=counter_rate,
        no_sources=no_sources,
        cache=cache,
        inputs=words(inputs),
        tool=tool,
        tool_options=words(tool_options),
    )
    return Run._of(_core.trace(plan), output)


def profile(
    command: Command,
    *,
    metrics: Names = None,
    kernel: Names = None,
    include: Names = None,
    exclude: Names = None,
    helper_threads: bool = False,
    skip: int = 0,
    count: int | None = None,
    repeats: int = 1,
    distinct: bool = False,
    flush_caches: bool = False,
    no_sources: bool = False,
    output: StrPath | None = None,
    cwd: StrPath | None = None,
    env: Mapping[str, StrPath | int] | None = None,
    exit_status: int = 0,
    capture: Literal["cudaProfilerStart"] | None = None,
    cache: bool = False,
    inputs: Paths = None,
    tool: Literal["assay", "ncu"] = "assay",
    tool_options: Names = None,
) -> Run:
    """Read the hardware counters of a program's kernels, as `assay profile` does.

    `metrics` are names or groups of `metric_catalogue()`, or NVIDIA's names; by default, what
    triage needs. `include` and `exclude` are ranges. With `distinct`, one launch of each kernel
    and shape stands for its repeats. The rest is as for `trace`.
    """
    plan = _with_options(
        _launching(command, output, cwd, env, exit_status),
        capture=capture,
        no_sources=no_sources,
        cache=cache,
        inputs=words(inputs),
        tool=tool,
        tool_options=words(tool_options),
    )
    options = filled(
        _core.ProfileOptions(),
        metrics=words(metrics),
        kernels=selection(kernel, "kernels"),
        include=selection(include, "ranges"),
        exclude=words(exclude),
        skip=skip,
        count=count,
        repeats=repeats,
        helper_threads=helper_threads,
        distinct=distinct,
        flush_caches=flush_caches,
    )
    return Run._of(_core.profile(plan, options), output)


class Recorder:
    """Records the CUDA activity of this process, on all threads, within a `with` block.

    with assay.Recorder() as recorder:
        model(batch)
    assert recorder.run.has(synchronisations=0)
    """

    def __init__(self, *, all_calls: bool = False, migrations: bool = False) -> None:
        self._options = all_calls, migrations
        self._run: Run | None = None

    @staticmethod
    def listen_to_nvtx() -> None:
        """Ranges are seen only if this, or a recording, comes before the first NVTX call."""
        if not _core.listen_to_nvtx():
            raise Error("the collector is missing; install the package again")

    @property
    def run(self) -> Run:
        """What the block did."""
        if self._run is None:
            raise Error("there is no run until the `with` block has ended")
        return self._run

    def __enter__(self) -> "Recorder":
        self._run = None
        self._native = _core.Recorder(*self._options)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            # A block that raised did only a part of its work, so it leaves no run.
            if kind is None:
                self._run = Run._of(self._native.stop())
        finally:
            del self._native


def _launching(
    command: Command,
    output: StrPath | None,
    cwd: StrPath | None,
    env: Mapping[str, StrPath | int] | None,
    exit_status: int,
) -> _core.RecordingPlan:
    plan = filled(_core.RecordingPlan(), output=output, exit_status=exit_status)
    environment = {name: word(value) for name, value in (env or {}).items()}
    plan.launch(words(command), word(cwd or ""), environment)
    return plan


def _with_options(plan: _core.RecordingPlan, **options: object) -> _core.RecordingPlan:
    """The names are those of the engine's table of options. None leaves the default."""
    for name, value in options.items():
        if value is not None:
            plan.set(name, value)
    return plan
