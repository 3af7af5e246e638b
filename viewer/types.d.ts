// The JSON that src/page/page*.cpp embeds. It is private: a page brings its own viewer.

/** A place in `Sources.files`, and a line. */
type Place = [number, number];

interface PageIndex {
  title: string;
  version: string;
  inputs: PageInput[];
}

interface PageInput {
  name: string;
  kind: string;
  opens_on: string;
  doubts: string[];
  notes: string[];
  summarised: string[];
}

interface Sources {
  has_text: boolean;
  files: { path: string; stretches: { first: number; lines: string[] }[] }[];
}

interface Evidence {
  label: string | null;
  offset: number | null;
  source: Place[];
  instructions: { offset: number; text: string }[];
}

interface Finding {
  status?: string;
  rule?: string;
  message: string;
  kernel: string | null;
  arch: string | null;
  evidence: Evidence[];
}

interface CheckResults {
  file: string;
  status: string;
  passed: number;
  failed: number;
  cannot_tell: number;
  checks: { name: string; status: string; notes: string[]; problems: Finding[] }[];
}

interface HotSpot {
  offset: number;
  share: number;
  file: string | null;
  line: number | null;
  source_text: string | null;
  instruction: string | null;
}

interface Cause {
  id: string;
  evidence: string;
  next_step: string;
  gain: number | null;
  places: HotSpot[];
}

interface Roofline {
  precision: string;
  flops: number;
  intensity: number | null;
  peak: number;
  ridge: number;
  roof: number;
  l2_intensity: number | null;
  l2_ridge: number | null;
}

/** A function of a binary, or launches of a run. */
interface KernelRow {
  name: string;
  code?: number[];
  is_device_function?: boolean;
  arch?: string;
  instructions?: number;
  registers?: number;
  stack_bytes?: number | null;
  shared_bytes?: number;
  matches?: number;
  id?: number;
  range?: string | null;
  count?: number;
  total_ns?: number | null;
  grid?: number[];
  block?: number[];
  bound?: string;
  causes?: Cause[];
  awaited?: HotSpot[];
  not_measured?: string[];
  at_limit?: boolean;
  roofline?: Roofline | null;
  metrics?: Record<string, number>;
}

interface Code {
  name: string;
  arch: string;
  /** What to call the instructions: "SASS" or "assembly". */
  language: string;
  /** How to get source lines, if there are none. */
  for_lines: string;
  offsets: number[];
  texts: string[];
  controls: string[];
  live: number[];
  /** By stall reason, and then by place in the columns above. */
  samples: Record<string, Record<string, number>>;
  blamed?: Record<string, number>;
  advised: {
    block: string;
    advice: [offset: number, id: string, message: string][];
    /** `most` is 0 where the address is not known. */
    accesses: [
      offset: number,
      space: string,
      least: number,
      most: number,
      ideal: number,
      wastes: boolean,
      doubt: string,
    ][];
    loops: [offset: number, instructions: number, limit: string, cycles: number, spills: number][];
  } | null;
  places: { from: number; frames: Place[] }[];
  matches?: { pattern: string; count: number; offsets: number[] }[];
  blocks: { first: number; last: number; edges: { to: number; kind: string }[] }[];
  loops: { header: number; depth: number; blocks: number[] }[];
}

interface Kernels {
  rows: KernelRow[];
  code: Code[];
  kernel_ns?: number;
  metrics?: Record<string, { group: string; unit: string }>;
}

interface Tally {
  name: string;
  count: number;
  total_ns: number;
  bytes?: number;
}

interface RangeTally {
  name: string;
  domain: string;
  depth: number;
  instances: number;
  wall_ns: number;
  launches: number;
  gpu_ns: number;
  replayed_ns?: number;
}

interface Summary {
  provenance?: Record<string, string>;
  checks?: CheckResults;
  lint?: Finding[];
  losses?: { name: string; count: number; detail: string }[];
  triage?: {
    launches: KernelRow[];
    tiny: { range: string; count: number; total_ns: number }[];
    not_measured: string[];
    kernel_ns: number;
  };
  mpi_verdict?: string;
  mpi_delays?: { delay_ns: number; at: string; path: string; kind: string }[];
  mpi_doubts?: string[];
  ranges?: RangeTally[];
  calls?: Tally[];
  copies?: Tally[];
  idle?: { gpus: { gpu: number; span_ns: number; busy_ns: number; idle_ns: number }[] };
}

/** A line of the user's own code, where that is known. */
interface Site {
  place?: Place;
  function: string | null;
}

interface StepFinding extends Site {
  id: string;
  ns: number;
  is_estimate: boolean;
  range: string | null;
  line_ns: number | null;
  evidence: string;
  next_step: string;
}

/** Times are sums over all the steps. */
interface StepTime {
  wall_ns: number;
  gpu_busy_ns: number;
  computing_ns: number;
  idle: ({ cause: string; ns: number; range: string | null; line_ns: number | null } & Site)[];
  findings: StepFinding[];
  work: { range: string | null; ns: number }[];
  steps: {
    source: string;
    name: string | null;
    count: number;
    start_ns: number;
    gpu_ns_aside: number;
  };
  notes: string[];
}

interface OperatorTime extends Site {
  name: string;
  inputs: string | null;
  count: number;
  gpu_ns: number;
  backward_ns: number;
  flops: number | null;
  bandwidth: number | null;
}

interface ModuleTime {
  type: string;
  instances: number;
  gpu_ns: number;
  backward_ns: number;
}

interface MemoryHolder extends Site {
  bytes: number;
  count: number;
  operator: string | null;
  is_backward: boolean;
  range: string | null;
  path: Site[];
}

interface MemoryPeak {
  pool: string;
  device: number;
  peak_bytes: number;
  time_ns: number;
  is_lower_bound: boolean;
  holders: MemoryHolder[];
}

interface Verdict {
  time: StepTime;
  operators: OperatorTime[];
  modules: ModuleTime[];
  memory: MemoryPeak[];
}

interface Frame {
  name: string;
  /** Of a kernel whose name is long. */
  label?: string;
  kind: string;
  module?: string;
  place?: Place;
  estimate?: boolean;
}

/** Rows in columns. A parent comes before its children; the root's is -1. */
interface FrameTable {
  frames: Frame[];
  frame: number[];
  parent: number[];
}

interface MetricColumns {
  inclusive: number[];
  exclusive: number[];
  min?: number[];
  max?: number[];
  ranks?: number[][];
  /** A character for each rank, or two for each group of ranks. Empty if all are equal. */
  levels?: string[];
}

interface TreeView extends FrameTable {
  metrics: Record<string, MetricColumns>;
  group_size?: number;
}

interface TreeHeader {
  metric: string;
  derived: Record<string, string>;
  is_folded: boolean;
  notes: string[];
}

interface PackedColumns {
  /** From the end of the piece before. */
  gap: number[];
  length: number[];
  node: number[];
  busy?: number[];
  /** Negative if the events were of several frames below `node`. */
  count?: number[];
  idle?: number[];
  /** The number of the call's piece, counted through all rows, or -1. */
  cause?: number[];
}

interface PackedRow extends PackedColumns {
  group: string;
  name: string;
  kind: string;
  /** In a row of memory: what is held during each piece. */
  bytes?: number[];
  /** In a row of a counter: its mean in each piece, or NaN, and the value that fills the row. */
  levels?: { values: Float64Array; unit: string; top: number };
}

/** The counters of one GPU, which share their pieces of time. */
interface CounterSeries {
  group: string;
  gap: number[];
  length: number[];
  counters: { name: string; unit: string; step: number; steps: (number | null)[] }[];
}

/** From each time on, that many bytes are held. */
interface MemorySeries {
  group: string;
  name: string;
  time: number[];
  bytes: number[];
}

interface PackedTimeline {
  rows: PackedRow[];
  stacks: FrameTable;
  memory: MemorySeries[];
  counters: CounterSeries[];
  /** A typical step. */
  step?: [number, number];
  from?: number;
  to?: number;
  /** Whether the page's server has more detail. */
  is_served?: boolean;
}

interface OldAndNew {
  old: number | null;
  new: number | null;
}

interface DiffSide {
  offset: number;
  text: string;
}

interface FunctionChange {
  name: string;
  arch: string;
  change: string;
  reason: string | null;
  deltas: Record<string, OldAndNew>;
  mix: Record<string, OldAndNew>;
  lines: { old: DiffSide | null; new: DiffSide | null; differs: boolean; source: Place | null }[];
  lines_left_out: number;
}

interface CodeDiff {
  counts: Record<string, number>;
  functions: FunctionChange[];
}

interface LaunchChange {
  kernel: string;
  range: string | null;
  differs: boolean;
  only_in?: "old" | "new" | null;
  old_ns: number | null;
  new_ns: number | null;
  code: string | null;
  metrics: ({ name: string; unit: string } & OldAndNew)[];
}

interface RangeChange {
  path: string;
  instances: OldAndNew;
  wall_ns: OldAndNew;
  gpu_ns: OldAndNew;
  changes: ({ kind: string; name: string } & OldAndNew)[];
}

interface WorkChange {
  kind: string;
  name: string;
  count: OldAndNew;
  gpu_ns: OldAndNew;
}

interface Speed {
  verdict: string;
  ratio: number;
  low: number;
  high: number;
}

interface TimedSpeed extends Speed {
  old_ns: number;
  new_ns: number;
}

/** Results of release 0.1 have only one time, and do not say which. */
interface RangeSpeed extends TimedSpeed {
  shape: string | null;
  range: string | null;
  gpu?: TimedSpeed | null;
  wall?: TimedSpeed | null;
}

interface Diff {
  status: string;
  code?: CodeDiff;
  launches?: LaunchChange[];
  ranges?: RangeChange[];
  work?: WorkChange[];
  instances?: OldAndNew;
  step?: { wall_ns: OldAndNew; gpu_busy_ns: OldAndNew } | null;
  tree?: ({ metric: string; path: string[] } & OldAndNew)[];
}

interface MovedKernel {
  old_name: string | null;
  new_name: string | null;
  old_ns: number;
  new_ns: number;
  code: string | null;
  deltas: Record<string, OldAndNew>;
  first_cause: { old: string | null; new: string | null } | null;
}

interface Comparison extends Speed {
  ranges: RangeSpeed[];
  judged?: "gpu" | "wall";
  gpu?: Speed | null;
  wall?: Speed | null;
  times_disagree?: boolean;
  decision?: string;
  reason?: string;
  weights?: object[];
  kernels?: MovedKernel[];
  notes?: string[];
}

/** The sections that an input may have. */
interface Sections {
  verdict: Verdict;
  summary: Summary;
  sources: Sources;
  kernels: Kernels;
  tree: TreeHeader;
  top_down: TreeView;
  bottom_up: TreeView;
  flat: TreeView;
  lines: TreeView;
  ranks: number[];
  timeline: PackedTimeline;
  diff: Diff | Comparison;
}
