"""What is known of machine code."""

from typing import Any, Literal

from ._records import Record, Table
from ._results import Report


class Operand(Record):
    """One operand. `register` is also the first register in the brackets of an address."""

    kind: Literal["register", "integer", "float", "address", "constant", "name"]
    text: str
    register: str | None = None
    value: int | float | None = None
    offset: int | None = None
    bank: int | None = None


class Instruction(Record):
    """One instruction. `text` is as cuobjdump prints it."""

    offset: int
    text: str
    guard: str | None
    opcode: str
    modifiers: list[str]
    operands: Table[Operand]

    def __repr__(self) -> str:
        return f"/*{self.offset:04x}*/ {self.text} ;"


class Match(Record):
    """The instructions that fit a pattern, and the register that each `$variable` stands for."""

    function: str
    arch: str
    instructions: Table[Instruction]
    registers: dict[str, str]
    alternative: int


class SourceFrame(Record):
    """A source line, and the function that was inlined there, if any."""

    file: str
    line: int
    inlined_function: str | None


class ControlCode(Record):
    """How the scheduler treats an instruction."""

    stall: int
    yield_bit: bool
    write_barrier: int | None
    read_barrier: int | None
    wait_mask: int
    reuse_mask: int


class ListedInstruction(Instruction):
    """An instruction of a listing. It has the last four fields only if they were asked for."""

    encoding: str | None
    source: Table[SourceFrame]
    control: ControlCode | None
    reads: list[str]
    writes: list[str]
    live: list[str]


class Listing(Report):
    """A kernel's code beside its source, as `assay sass --source` shows it."""

    instructions: Table[ListedInstruction]


class Edge(Record):
    """A way out of a block. `to` is a place in the graph's `blocks`."""

    to: int
    kind: Literal["fall_through", "branch", "table", "call", "after_call"]


class Block(Record):
    """A basic block, by the offsets of its first and last instructions."""

    first: int
    last: int
    edges: Table[Edge]


class Loop(Record):
    """A loop, by places in the graph's `blocks`."""

    header: int
    depth: int
    blocks: list[int]


class Graph(Report):
    """A control-flow graph. `unresolved` has the offsets of jumps whose targets are unknown."""

    blocks: Table[Block]
    loops: Table[Loop]
    unresolved: list[int]
    _dot: str

    def to_mermaid(self) -> str:
        """The graph as a Mermaid flowchart."""
        return self._text

    def to_dot(self) -> str:
        """The graph for Graphviz."""
        return self._dot

    def __repr__(self) -> str:
        return f"<Graph: {len(self.blocks)} blocks, {len(self.loops)} loops>"

    def _repr_html_(self) -> None:  # type: ignore[override]
        """Notebooks then take the Markdown, which they draw."""

    def _repr_markdown_(self) -> str:
        return f"```mermaid\n{self._text}```"


class Parameter(Record):
    """Where a kernel's parameter lies among the others."""

    ordinal: int
    offset: int
    bytes: int


class ConstantBank(Record):
    """How much of a constant bank a kernel has."""

    bank: int
    bytes: int


class Attribute(Record):
    """A record of `.nv.info`."""

    id: int
    name: str
    values: list[int]


class RegisterUse(Record):
    """Of one class of registers: the highest index plus one, how many are used, the most live."""

    kind: str
    span: int
    used: int
    most_live: int


class Details(Report):
    """Everything about one variant of a kernel, as `assay show --register-use` has it."""

    signature: str
    cubin: str | None
    code_bytes: int
    local_bytes: int | None
    barriers: int
    max_block: list[int] | None
    required_block: list[int] | None
    cluster: list[int] | None
    max_registers: int | None
    parameter_bytes: int
    parameters: Table[Parameter]
    constant_banks: Table[ConstantBank]
    attributes: Table[Attribute]
    callees: list[str]
    register_use: Table[RegisterUse]


class Image(Record):
    """A cubin or a PTX text within a binary. Only a cubin has the last three fields."""

    name: str
    kind: str
    arch: str
    bytes: int
    compression: str
    toolkit: str | None
    sections: Table[dict[str, Any]]
    symbols: Table[dict[str, Any]]


class Finding(Record):
    """Something that is wrong with a kernel, and the places that show it."""

    message: str
    kernel: str | None
    arch: str | None
    evidence: Table[dict[str, Any]]


class LintFinding(Finding):
    """What one rule found in one kernel."""

    rule: str
    count: int
    in_loops: int
    group: int


class Lint(Report):
    """The usual costs, those inside loops first."""

    findings: Table[LintFinding]
