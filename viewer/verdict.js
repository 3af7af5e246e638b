// The verdict on a trace: where a step's wall time goes, what to fix first, and a typical step.
import { NEUTRAL, seriesColour } from "./colours.js";
import { button, card, emptyNote, firstAndRest, meter, plainTable } from "./controls.js";
import { div, h, span } from "./dom.js";
import { durationText, numberText, percentText } from "./format.js";
import { TimelineCanvas } from "./timeline_canvas.js";
import { TimelineDetail } from "./timeline_detail.js";
import { hasPieceIn, TimelineModel } from "./timeline_model.js";
import { memoryCard, modulesCard, operatorsCard, rangeText, siteText } from "./verdict_tables.js";

/** @type {Record<string, string>} */
const CAUSE_TITLES = {
  host_work: "host work",
  launch_bound: "launch-bound",
  recording: "recording (an estimate)",
};

/** @param {string} cause */
function causeTitle(cause) {
  return CAUSE_TITLES[cause] ?? cause.replaceAll("_", " ");
}

/** @param {StepTime} time */
function whatWasChosen({ steps: { source, name, count, start_ns, gpu_ns_aside } }) {
  if (source === "whole_run")
    return "No step repeats, so this is about the time from the first GPU work to the last.";
  const mean = count > 1 ? ` Times are means of ${numberText(count)}.` : "";
  if (source === "given_range") return `A step is the range '${name}'.${mean}`;
  const step =
    source === "found_range"
      ? `is the range '${name}'`
      : `lasts from one launch of ${name} to the next`;
  const aside = `The first ${durationText(start_ns)} and all else outside the steps are set aside, with ${durationText(gpu_ns_aside)} of GPU work.`;
  return `A step ${step}.${mean} ${gpu_ns_aside > 0 ? aside : ""}`;
}

/** @param {StepTime} time */
function wallTimeCard(time) {
  const { wall_ns, gpu_busy_ns, computing_ns, idle, steps, notes } = time;
  const each = (/** @type {number} */ total) => durationText(total / steps.count);
  const copying = gpu_busy_ns - computing_ns;
  /** @type {[string, number][]} */
  const busy =
    10 * copying >= wall_ns
      ? [
          ["busy: kernels", computing_ns],
          ["busy: only copies and memsets", copying],
        ]
      : [["GPU busy", gpu_busy_ns]];
  const byCause = new Map(busy);
  for (const { cause, ns } of idle) byCause.set(cause, (byCause.get(cause) ?? 0) + ns);
  const parts = [...byCause]
    .map(([cause, ns], at) => ({
      text: `${at >= busy.length ? "idle: " : ""}${causeTitle(cause)}, ${each(ns)}`,
      share: ns / (wall_ns || 1),
      colour: cause === "recording" ? NEUTRAL : seriesColour(at),
    }))
    .filter(({ share }) => share >= 0.001);
  /** @type {(title: string, value: string) => HTMLElement} */
  const figure = (title, value) => div("figure", div("faint", title), div("large", value));
  return card(
    "Wall time",
    div(
      "figures",
      figure(
        steps.source === "whole_run" ? "All the GPU work spans" : "A step takes",
        each(wall_ns),
      ),
      figure(
        "The GPU is busy for",
        `${each(gpu_busy_ns)} (${percentText(gpu_busy_ns / (wall_ns || 1))})`,
      ),
      div("faint figure chosen-steps", whatWasChosen(time)),
    ),
    div(
      "split",
      ...parts.map(({ text, share, colour }) =>
        h("i", { title: text, style: `flex: ${share}; background: ${colour}` }),
      ),
    ),
    div(
      "legend",
      ...parts.map(({ text, colour }) =>
        span("key", h("i", { style: `background: ${colour}` }), text),
      ),
    ),
    ...notes.map((text) => div("cause", span("badge doubt", "warning"), text)),
  );
}

/**
 * @param {{ns: number, line_ns: number | null}} row
 * @param {StepTime["steps"]} steps
 */
function partAtLine({ ns, line_ns }, steps) {
  return line_ns && 20 * line_ns < 19 * ns ? ` (${durationText(line_ns / steps.count)} of it)` : "";
}

/**
 * @param {import("./data.js").Input} input
 * @param {StepTime} time
 */
function findingsCard(input, { findings, wall_ns, steps }) {
  /** @param {StepFinding} finding */
  const block = (finding) => {
    const { id, ns, is_estimate, range, place, evidence, next_step } = finding;
    const isWorthIt = 100 * ns >= wall_ns;
    const stake = `${is_estimate ? "about " : ""}${durationText(ns / steps.count)} (${percentText(ns / wall_ns)})`;
    const where = [
      rangeText(range),
      place && `at ${siteText(input, finding)}${partAtLine(finding, steps)}`,
    ];
    const line = place && input.lineText(place);
    return div(
      "finding",
      div(
        "subject",
        span(`badge ${isWorthIt ? "doubt" : "plain"}`, causeTitle(id)),
        stake,
        span("faint", where.filter(Boolean).join(" ")),
      ),
      div("cause", evidence),
      line ? h("pre", {}, line) : null,
      isWorthIt && div("next", `Try: ${next_step}`),
    );
  };
  const isClear = findings.length > 0 && 20 * findings[0].ns >= wall_ns;
  return card(
    "What to fix first",
    !isClear && emptyNote("No single place to fix takes as much as a twentieth of the time."),
    ...firstAndRest(findings, (some) => some.map(block), 5),
  );
}

/**
 * @param {import("./data.js").Input} input
 * @param {StepTime} time
 */
function idleRowsCard(input, { idle, wall_ns, steps }) {
  /** @param {StepTime["idle"][0]} row */
  const cells = (row) => [
    [causeTitle(row.cause), rangeText(row.range)].filter(Boolean).join(" "),
    span("faint", row.place ? input.placeText(row.place) + partAtLine(row, steps) : ""),
    meter(durationText(row.ns / steps.count), row.ns / wall_ns),
  ];
  const table = (/** @type {StepTime["idle"]} */ some) => [
    plainTable(["", "", " "], some.map(cells)),
  ];
  return idle.length > 0 && card("Why the GPU idles", ...firstAndRest(idle, table, 6));
}

/**
 * The GPU's rows of the timeline, and the ranges of the first thread, during one step.
 * @param {PackedTimeline} packed
 * @param {() => void} open
 */
function stepCard(packed, open) {
  const model = new TimelineModel(packed);
  const { step } = model;
  if (!step) return null;
  const view = new TimelineCanvas(model);
  const inStep = model.rows.filter((row) => hasPieceIn(row, step));
  const own = inStep.filter(({ group }) => group === inStep[0].group);
  const thread = own.find(({ kind }) => kind === "range")?.name;
  const shown = own.filter(({ kind, name }) =>
    kind === "range" ? name === thread : ["gpu", "projected", "idle", "memory"].includes(kind),
  );
  // One row of memory, and two levels of ranges, are enough for a glance.
  view.rows = shown
    .filter((row, at) => (row.bytes ? !shown[at - 1]?.bytes : row.label !== shown[at - 2]?.label))
    .slice(0, 10);
  view.span = step;
  view.element.classList.add("glance");
  view.element.style.height = `${view.fullHeight()}px`;
  view.element.setAttribute("aria-label", "The step's timeline");
  view.element.setAttribute("role", "img");
  view.element.removeAttribute("tabindex");
  view.element.addEventListener("click", open);
  new ResizeObserver(() => view.draw()).observe(view.element);
  new TimelineDetail(model, packed, () => view.draw()).show(step);
  const section = card("A typical step", view.element);
  section.firstElementChild?.append(button("Open in the timeline", open));
  return section;
}

/** @type {import("./main.js").View} */
export function showVerdict(input, _state, go) {
  const { time, operators, modules, memory } = input.get("verdict");
  const open = () => go({ view: "timeline", from: "", to: "" });
  const { count } = time.steps;
  return div(
    "cards",
    div(
      "across",
      wallTimeCard(time),
      input.has("timeline") && stepCard(input.get("timeline"), open),
    ),
    div("column", findingsCard(input, time), memoryCard(input, memory)),
    div("column", idleRowsCard(input, time), modulesCard(modules, time)),
    operators.length > 0 && div("across", operatorsCard(input, operators, count)),
  );
}
