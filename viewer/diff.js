// What a change did: the verdict, the metrics that moved, and the code side by side.
import { badge, card, emptyNote, plainTable, tiles } from "./controls.js";
import { CHANGE_HEADINGS, changeCells, comparisonPane, tracePane } from "./diff_times.js";
import { div, fill, h, span } from "./dom.js";
import { changeText, numberText, offsetText, unitOf } from "./format.js";
import { Grid } from "./grid.js";

/** @param {Record<string, OldAndNew>} deltas */
function deltaRows(deltas) {
  return Object.entries(deltas).map(([name, values]) => [name, ...changeCells(values)]);
}

/**
 * @param {import("./data.js").Input} input
 * @param {FunctionChange} change
 */
function alignedListing(input, change) {
  /** @typedef {FunctionChange["lines"][0] | {gap: true}} AlignedLine */
  /** @type {AlignedLine[]} */
  const lines = [];
  let last = -16;
  for (const line of change.lines) {
    if (line.new && line.new.offset > last + 16) lines.push({ gap: true });
    last = line.new?.offset ?? last;
    lines.push(line);
  }
  /** @type {(title: string, side: "old" | "new", sign: string) => import("./grid.js").Column<AlignedLine>} */
  const column = (title, side, sign) => ({
    title,
    width: 360,
    grows: true,
    cell: (line) => {
      if ("gap" in line) return span("faint", "  ⋯");
      const own = line[side];
      return (
        own &&
        div(
          line.differs ? side : "",
          `${line.differs ? sign : " "} `,
          span("faint", offsetText(own.offset)),
          `  ${own.text}`,
        )
      );
    },
  });
  /** @type {Grid<AlignedLine>} */
  const grid = new Grid({ label: "Aligned SASS", className: "code" });
  /** @param {AlignedLine} line */
  const source = (line) =>
    "source" in line &&
    line.source &&
    span("faint", `${input.placeText(line.source)}  ${input.lineText(line.source)}`);
  const hasLines = change.lines.some((line) => line.source);
  grid.setColumns([
    column("Old", "old", "−"),
    column("New", "new", "+"),
    ...(hasLines ? [{ title: "Source", width: 300, grows: true, cell: source }] : []),
  ]);
  grid.setRows(lines);
  const rest =
    change.lines_left_out > 0 &&
    div("caption", `${numberText(change.lines_left_out)} more lines; assay diff --all shows them`);
  return div(
    "pane widest",
    change.reason && div("caption", change.reason),
    lines.length > 0 ? grid.element : emptyNote("No instructions to set side by side."),
    rest,
  );
}

/**
 * @param {import("./data.js").Input} input
 * @param {import("./state.js").State} state
 * @param {CodeDiff} diff
 */
function codeChanges(input, state, { functions }) {
  const detail = div("beside");
  /** @type {Grid<FunctionChange>} */
  const grid = new Grid({
    label: "Changed kernels",
    onSelect: (change) => {
      state.set({ changed: functions.indexOf(change) });
      const tables = [
        plainTable(["Resource", ...CHANGE_HEADINGS], deltaRows(change.deltas)),
        Object.keys(change.mix).length > 0 &&
          plainTable(["Opcode", ...CHANGE_HEADINGS], deltaRows(change.mix)),
      ];
      fill(detail, alignedListing(input, change), div("scrolling stack", ...tables));
    },
  });
  /** @type {(title: string, key: string) => import("./grid.js").Column<FunctionChange>} */
  const quantity = (title, key) => ({
    title,
    width: 120,
    isNumber: true,
    cell: ({ deltas: { [key]: values } }) =>
      values &&
      (values.old === values.new
        ? span("faint", numberText(values.old))
        : changeCells(values).slice(0, 2).join(" → ")),
  });
  grid.setColumns([
    { title: "Change", width: 120, cell: ({ change }) => badge(change) },
    { title: "Kernel", width: 260, grows: true, cell: ({ name }) => name },
    { title: "Arch", width: 80, cell: ({ arch }) => arch },
    quantity("Registers", "registers"),
    quantity("Stack", "stack_bytes"),
    quantity("Instructions", "instructions"),
  ]);
  grid.setRows(functions);
  grid.select(functions[state.number("changed", 0)] ?? functions[0]);
  const table = div("pane upper", grid.element);
  table.style.height = `min(${(functions.length + 1) * 22 + 18}px, 25vh)`;
  return div("pane", table, detail);
}

/** @param {LaunchChange} launch */
function launchCard({ kernel, range, differs, only_in, old_ns, new_ns, code, metrics }) {
  // Results of release 0.1 have no only_in, and always have the times of a launch that is there.
  const unpaired = old_ns === null ? "new" : new_ns === null ? "old" : null;
  const side = only_in === undefined ? unpaired : only_in;
  const time = { old: old_ns, new: new_ns };
  const subject = div(
    "subject",
    badge(side === "new" ? "added" : side === "old" ? "removed" : differs ? "different" : "same"),
    `${changeCells(time, "ns").slice(0, 2).join(" → ")}  ${changeText(time)}`,
    span("faint", [range && `in ${range}`, code && `code ${code}`].filter(Boolean).join(", ")),
  );
  const rows = metrics.map((metric) => [metric.name, ...changeCells(metric, metric.unit)]);
  return card(kernel, subject, rows.length > 0 && plainTable(["Metric", ...CHANGE_HEADINGS], rows));
}

/** @param {NonNullable<Diff["tree"]>} changes */
function treeCards(changes) {
  return [...new Set(changes.map(({ metric }) => metric))].map((metric) => {
    const rows = changes
      .filter((change) => change.metric === metric)
      .map((change) => [
        h(
          "span",
          { style: `padding-left: ${Math.min(change.path.length * 10, 240)}px` },
          change.path.at(-1) ?? "(all)",
        ),
        ...changeCells(change, unitOf(metric)),
      ]);
    return card(metric, plainTable(["Frame", ...CHANGE_HEADINGS], rows));
  });
}

/** @type {import("./main.js").View} */
export function showDiff(input, state) {
  const diff = input.get("diff");
  if ("verdict" in diff) return comparisonPane(diff);
  if (diff.ranges) return tracePane(diff, diff.ranges);
  const { status, code, launches, tree = [] } = diff;
  const counts = [
    launches &&
      `${launches.filter(({ differs }) => differs).length} of ${launches.length} launches differ`,
    code &&
      `code: ${Object.entries(code.counts)
        .map(([change, count]) => `${numberText(count)} ${change}`)
        .join(", ")}`,
  ];
  const cards = [...(launches ?? []).map(launchCard), ...treeCards(tree)];
  return div(
    "pane",
    div("toolbar verdict", badge(status), counts.filter(Boolean).join("; ")),
    cards.length > 0 && tiles(cards, true),
    !!code?.functions.length && codeChanges(input, state, code),
  );
}
