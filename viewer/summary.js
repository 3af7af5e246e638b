// The summary: what is wrong first, then where the time went, then where it all came from.
import { badge, card, emptyNote, firstAndRest, meter, plainTable } from "./controls.js";
import { div, h, span } from "./dom.js";
import { causeBlocks, findingBlock, unmeasuredNote } from "./findings.js";
import { durationText, numberText, percentText, sizeText } from "./format.js";

/**
 * @param {import("./data.js").Input} input
 * @param {CheckResults} results
 */
function checksCard(input, results) {
  const counts = `${results.passed} passed, ${results.failed} failed, ${results.cannot_tell} cannot tell`;
  /** @param {CheckResults["checks"][0]} check */
  const block = (check) =>
    div(
      "check",
      div("subject", badge(check.status), check.name),
      ...check.notes.map((note) => div("faint", note)),
      ...firstAndRest(check.problems, (some) => some.map((one) => findingBlock(input, one)), 3),
    );
  const checks = firstAndRest(results.checks, (some) => some.map(block), 40);
  return card("Checks", div("verdict", badge(results.status), counts), ...checks);
}

/**
 * @param {NonNullable<Summary["triage"]>} triage
 * @param {(changes: Record<string, string | number>) => void} go
 */
function triageCard({ launches, tiny, not_measured, kernel_ns }, go) {
  const advised = new Set();
  const blocks = launches.map((launch) => {
    const time = launch.total_ns;
    const bound = launch.bound === "unknown" ? "" : `, ${launch.bound}-bound`;
    const open = () =>
      go({ view: "kernels", launch: launch.id ?? "", kernel: "", search: "", pane: "bottleneck" });
    const name = h("button", { type: "button", class: "link", click: open }, launch.name);
    const share =
      time == null
        ? `duration unknown${bound}`
        : `${durationText(time)}, ${percentText(time / kernel_ns)} of the kernel time${bound}`;
    const advice = launch.causes?.[0]?.next_step;
    const causes = causeBlocks(launch, 1, !advised.has(advice));
    advised.add(advice);
    return div("finding", div("subject", name, span("faint", share)), ...causes);
  });
  const fusable = tiny.map(({ count, total_ns, range }) =>
    div(
      "cause",
      span("badge plain", "tiny kernels"),
      `${numberText(count)} launches${range && ` in ${range}`} take ${durationText(total_ns / count)} each. Fuse them, or launch a graph.`,
    ),
  );
  const parts = [...blocks, ...fusable, unmeasuredNote(not_measured)].filter(Boolean);
  return parts.length > 0 && card("Findings within kernels", ...parts);
}

/**
 * @param {string} title
 * @param {Tally[] | undefined} tallies
 */
function tallyCard(title, tallies) {
  if (!tallies?.length) return null;
  const whole = tallies.reduce((sum, { total_ns }) => sum + total_ns, 0);
  const hasBytes = tallies.some(({ bytes }) => bytes);
  /** @param {Tally} tally */
  const cells = ({ name, count, total_ns, bytes }) => [
    name,
    numberText(count),
    ...(hasBytes ? [sizeText(bytes ?? 0)] : []),
    meter(durationText(total_ns), total_ns / whole),
  ];
  const headings = ["Name", "Count ", ...(hasBytes ? ["Size "] : []), "Time "];
  return card(
    title,
    ...firstAndRest(tallies, (some) => [plainTable(headings, some.map(cells))], 8),
  );
}

/** @param {RangeTally[] | undefined} ranges */
function rangesCard(ranges) {
  if (!ranges?.length) return null;
  const hasReplays = ranges.some(({ replayed_ns }) => replayed_ns);
  /** @param {RangeTally} range */
  const cells = ({ name, domain, depth, instances, wall_ns, launches, gpu_ns, replayed_ns }) => [
    h(
      "span",
      { style: `padding-left: ${Math.min(depth, 12) * 14}px`, title: name },
      name,
      span("faint", domain && ` @${domain}`),
    ),
    numberText(instances),
    durationText(wall_ns),
    numberText(launches),
    durationText(gpu_ns),
    ...(hasReplays ? [replayed_ns ? durationText(replayed_ns) : ""] : []),
  ];
  const headings = [
    "Range",
    "Instances ",
    "Wall time ",
    "Launches ",
    "GPU time ",
    ...(hasReplays ? ["Replayed in graphs "] : []),
  ];
  return card("Ranges", ...firstAndRest(ranges, (some) => [plainTable(headings, some.map(cells))]));
}

/** @param {Summary["idle"]} idle */
function idleCard(idle) {
  if (!idle?.gpus.length) return null;
  const rows = idle.gpus.map(({ gpu, span_ns, busy_ns, idle_ns }) => [
    `GPU ${gpu}`,
    meter(durationText(busy_ns), busy_ns / span_ns),
    meter(durationText(idle_ns), idle_ns / span_ns),
  ]);
  return card("GPU busy and idle", plainTable(["", "Busy ", "Idle "], rows));
}

/** @param {Summary} summary */
function lateRanksCard({ mpi_verdict, mpi_delays = [], mpi_doubts = [] }) {
  if (!mpi_verdict) return null;
  const rows = mpi_delays.map(({ delay_ns, at, path, kind }) => [
    span("message", kind === "call" ? `in or before ${path}` : path),
    at,
    durationText(delay_ns),
  ]);
  return card(
    "Waits for other ranks",
    div("message", mpi_verdict),
    ...mpi_doubts.map((doubt) => div("faint", doubt)),
    ...firstAndRest(rows, (some) => [plainTable(["Cause", "At", "Delay "], some)], 8),
  );
}

/** @type {import("./main.js").View} */
export function showSummary(input, _state, go) {
  const { checks, lint, losses, triage, ranges, calls, copies, idle, provenance } =
    input.get("summary");
  const lost =
    losses?.map(({ name, count, detail }) => [name, numberText(count), span("message", detail)]) ??
    [];
  const linted =
    lint && firstAndRest(lint, (some) => some.map((one) => findingBlock(input, one)), 6);
  const clean = emptyNote("No rule found anything in the code that was examined.");
  const first = [
    checks && checksCard(input, checks),
    lost.length > 0 && card("Losses", plainTable(["Loss", "Count ", "Cause"], lost)),
    lateRanksCard(input.get("summary")),
    triage && triageCard(triage, go),
    linted && card("Lint", ...(lint.length > 0 ? linted : [clean])),
    rangesCard(ranges),
  ].filter(Boolean);
  const facts = Object.entries(provenance ?? {}).map(([name, value]) => [
    span("faint", name),
    span("message", value),
  ]);
  const second = [
    idleCard(idle),
    tallyCard("Calls", calls),
    tallyCard("Copies and memsets", copies),
    provenance && card("Provenance", plainTable([], facts)),
  ].filter(Boolean);
  return div(
    "cards",
    ...[first, second].map((cards) => cards.length > 0 && div("column", ...cards)),
  );
}
