// The pane below the timeline: one thread's stack over time, or the share of all threads that is in
// each function.
import { frameColour, themeColour } from "./colours.js";
import { tabs } from "./controls.js";
import { div, fill, h, span } from "./dom.js";
import { labelOf, numberText, percentText } from "./format.js";
import { fitText, freshContext, GUTTER } from "./timeline_canvas.js";
import { firstAfter } from "./timeline_model.js";

/** @typedef {import("./timeline_model.js").TimeRow} SampledRow */

/**
 * Something drawn, in pixels. A box of a stack also has its level.
 * @typedef {{frame: Frame, left: number, right: number, top: number, bottom: number, text: string, level?: number}} Box
 */

const PANE_HEIGHT = 176;
const TALLEST_LEVEL = 18;
const SHARE_COLUMN = 2;
const MOST_SHARES = 200;
const LEAST_BUSY = 0.02;

/**
 * The stack at each pixel, in which neighbours with the same frame are one box.
 * @param {import("./timeline_canvas.js").TimelineCanvas} view
 * @param {SampledRow} row
 */
function stackBoxes(view, row) {
  const { model } = view;
  /** @type {(Box & {node: number})[]} */
  const boxes = [];
  /** @type {(Box & {node: number})[]} */
  const open = [];
  for (let x = GUTTER; x < GUTTER + view.width; x++) {
    const at = firstAfter(row, view.timeAt(x + 0.5));
    // A sample's length is an estimate, so a gap that is shorter than it is no pause.
    const isClose = row.starts[at] - row.ends[at - 1] < row.length[at] / 2;
    if (!(row.starts[at] <= view.timeAt(x + 1) || isClose)) continue;
    for (let node = row.node[at]; node > 0; node = model.stacks.parent[node]) {
      const level = model.depths[node];
      if (open[level]?.node !== node || open[level].right < x) {
        const frame = model.frameOf(node);
        const text = `${labelOf(frame)}, at depth ${level}`;
        open[level] = { node, frame, left: x, right: x, top: 0, bottom: 0, text, level };
        boxes.push(open[level]);
      }
      open[level].right = x + 1;
    }
  }
  const height = Math.min(PANE_HEIGHT / Math.max(open.length - 1, 1), TALLEST_LEVEL);
  for (const box of boxes) {
    box.bottom = (box.level ?? 0) * height;
    box.top = box.bottom - height;
  }
  return boxes;
}

/**
 * Leaves out the threads that hardly run beside the busiest of their rank, which would only make
 * every share smaller.
 * @param {SampledRow[]} rows
 */
function withoutSleepers(rows) {
  const times = rows.map((row) => (row.busy ?? row.length).reduce((sum, time) => sum + time, 0));
  /** @type {Map<string, number>} */
  const most = new Map();
  for (const [at, { group }] of rows.entries())
    most.set(group, Math.max(most.get(group) ?? 0, times[at]));
  return rows.filter(({ group }, at) => times[at] >= LEAST_BUSY * (most.get(group) ?? 0));
}

/**
 * For each function, the share of the rows that is in it, in each column.
 * @param {import("./timeline_canvas.js").TimelineCanvas} view
 * @param {SampledRow[]} rows
 */
function sharesOf(view, rows) {
  const [from, to] = view.span;
  const columns = Math.ceil(view.width / SHARE_COLUMN);
  const step = (to - from) / columns;
  /** @type {Map<Frame, {shares: Float32Array, sum: number}>} */
  const byFrame = new Map();
  for (const row of rows) {
    for (let at = firstAfter(row, from); row.starts[at] <= to; at++) {
      const frame = view.model.shownFrame(row, at);
      const entry = byFrame.get(frame) ?? { shares: new Float32Array(columns), sum: 0 };
      byFrame.set(frame, entry);
      const filled =
        row.busy && row.length[at] > 0 ? Math.min(row.busy[at] / row.length[at], 1) : 1;
      // Samples may overlap a little, but a thread is in only one function at a time.
      const left = (Math.max(row.starts[at], row.ends[at - 1] ?? from, from) - from) / step;
      const right = Math.min((row.ends[at] - from) / step, columns);
      for (let column = Math.floor(left); column < right && left < right; column++) {
        const share =
          (filled * (Math.min(right, column + 1) - Math.max(left, column))) / rows.length;
        entry.shares[column] += share;
        entry.sum += share;
      }
    }
  }
  const sorted = [...byFrame].sort((a, b) => b[1].sum - a[1].sum);
  const rest = sorted.splice(MOST_SHARES);
  if (rest.length > 0) {
    const shares = new Float32Array(columns).map((_, column) =>
      rest.reduce((sum, [, entry]) => sum + entry.shares[column], 0),
    );
    sorted.push([
      { name: "(others)", kind: "unattributed" },
      { shares, sum: 0 },
    ]);
  }
  return { columns, sorted };
}

/**
 * The functions are stacked from the bottom, the costliest first.
 * @param {import("./timeline_canvas.js").TimelineCanvas} view
 * @param {SampledRow[]} rows
 */
function shareBoxes(view, rows) {
  const { columns, sorted } = sharesOf(view, rows);
  const floors = new Float64Array(columns).fill(PANE_HEIGHT);
  const xOf = (/** @type {number} */ column) =>
    GUTTER + Math.round((column * view.width) / columns);
  /** @type {Box[]} */
  const boxes = [];
  for (const [frame, { shares }] of sorted) {
    for (const [column, share] of shares.entries()) {
      if (share === 0) continue;
      const bottom = floors[column];
      floors[column] -= share * PANE_HEIGHT;
      const [left, right, top, last] = [xOf(column), xOf(column + 1), floors[column], boxes.at(-1)];
      const isLevel = last && Math.abs(last.top - top) + Math.abs(last.bottom - bottom) < 0.5;
      if (isLevel && last.frame === frame && last.right === left) last.right = right;
      else
        boxes.push({
          frame,
          left,
          right,
          top,
          bottom,
          text: `${labelOf(frame)}: ${percentText(share)}`,
        });
    }
  }
  return { boxes, legend: sorted.map(([frame, { sum }]) => ({ frame, share: sum / columns })) };
}

export class TimelinePanes {
  /**
   * @param {import("./timeline_canvas.js").TimelineCanvas} view
   * @param {import("./state.js").State} state
   * @param {(piece: import("./timeline_model.js").Piece, depth: number) => void} pick
   */
  constructor(view, state, pick) {
    this.view = view;
    this.state = state;
    /** @type {SampledRow[]} The rows of samples that fit the filter. */
    this.rows = [];
    /** @type {SampledRow | undefined} */
    this.thread = undefined;
    /** @type {Box[]} */
    this.boxes = [];
    const sampled = view.model.rows.filter(({ hasSamples }) => hasSamples);
    this.usual = new Set(sampled.map(({ group }) => group)).size > 1 ? "share" : "depth";
    this.subject = span("faint");
    this.readout = h("output", { "aria-label": "Under the pointer" });
    this.canvas = h("canvas", {
      role: "img",
      pointermove: (event) => fill(this.readout, this.boxAt(event)?.text),
      pointerleave: () => fill(this.readout),
      click: (event) => {
        const { thread } = this;
        const level = this.boxAt(event)?.level;
        if (!thread || !level) return;
        const at = firstAfter(thread, view.timeAt(event.offsetX));
        pick({ row: thread, at: Math.min(at, thread.starts.length - 1) }, level);
      },
    });
    /** @type {[string, string][]} */
    const options = [
      ["depth", "Stack over time"],
      ["share", "Share over time"],
      ["none", "Neither"],
    ];
    const choice = tabs("Pane", options, this.kind, (below) => {
      state.set({ below });
      this.draw();
    });
    this.element =
      sampled.length > 0 &&
      div("below", div("toolbar", choice, this.subject, div("spring"), this.readout), this.canvas);
  }

  get kind() {
    return (
      ["depth", "share", "none"].find((kind) => kind === this.state.get("below")) ?? this.usual
    );
  }

  /** @param {MouseEvent} event */
  boxAt({ offsetX: x, offsetY: y }) {
    return this.boxes.find(
      (box) => x >= box.left && x < box.right && y >= box.top && y < box.bottom,
    );
  }

  /** The thread of the chosen event, or else the one before, or else the first in view. */
  chooseThread() {
    const { rows, view } = this;
    const chosen = view.marked[0]?.row;
    this.thread =
      rows.find((row) => row === chosen) ??
      rows.find(({ group, name }) => group === chosen?.group && name === chosen.name) ??
      rows.find((row) => row === this.thread) ??
      rows.find((row) => view.rows.includes(row)) ??
      rows[0];
    return this.thread;
  }

  draw() {
    const { view, kind, canvas } = this;
    const thread = this.chooseThread();
    canvas.hidden = kind === "none" || !thread;
    fill(this.subject, kind !== "none" && !thread && "No row of samples fits the filter.");
    if (!this.element || !thread || canvas.hidden || view.element.clientWidth === 0) return;
    const context = freshContext(canvas, view.element.clientWidth, PANE_HEIGHT);
    if (kind === "depth") this.drawStack(context, thread);
    else
      this.drawShares(
        context,
        withoutSleepers(this.rows.filter((row) => row.kind === thread.kind)),
      );
    canvas.setAttribute("aria-label", kind === "depth" ? "Stack over time" : "Share over time");
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {SampledRow} thread
   */
  drawStack(context, thread) {
    const { view } = this;
    this.boxes = stackBoxes(view, thread);
    this.drawBoxes(context);
    fill(
      this.subject,
      `${thread.group}, ${thread.label}. Click another row's event to see its thread.`,
    );
    const named = this.boxes.find(({ level }) => level === view.model.depth);
    if (!named) return;
    const middle = (named.top + named.bottom) / 2;
    context.fillStyle = themeColour("faint");
    context.textAlign = "right";
    context.fillText(`depth ${view.model.depth}, shown above ▸`, GUTTER - 6, Math.max(middle, 7));
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {SampledRow[]} rows
   */
  drawShares(context, rows) {
    const { boxes, legend } = shareBoxes(this.view, rows);
    this.boxes = boxes;
    this.drawBoxes(context);
    const groups = new Set(rows.map(({ group }) => group)).size;
    const owners = rows[0].group.startsWith("rank ") ? "ranks" : "processes";
    fill(
      this.subject,
      `${numberText(rows.length)} ${rows.length === 1 ? "thread" : "threads"}`,
      groups > 1 && ` of ${numberText(groups)} ${owners}`,
      `, at depth ${this.view.model.depth}. The empty part was not sampled.`,
    );
    for (const [place, { frame, share }] of legend.slice(0, PANE_HEIGHT / 16).entries()) {
      if (share < 0.0005) continue;
      const y = PANE_HEIGHT - 8 - 16 * place;
      context.fillStyle = frameColour(frame);
      context.fillRect(10, y - 5, 10, 10);
      context.fillStyle = themeColour("text");
      fitText(context, labelOf(frame), 26, y, GUTTER - 80);
      context.fillStyle = themeColour("faint");
      context.fillText(percentText(share), GUTTER - 48, y);
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  drawBoxes(context) {
    for (const { frame, left, right, top, bottom, level } of this.boxes) {
      const [width, height] = [right - left, bottom - top];
      context.fillStyle = frameColour(frame);
      // Two functions may have one colour, so a thin line parts them.
      const seam = height > 3 ? 0.6 : 0;
      context.fillRect(left, top + seam, level && width > 4 ? width - 1 : width, height - seam);
      if (width < (level ? 34 : 80) || height < 10) continue;
      context.fillStyle = "#14181d";
      fitText(context, labelOf(frame), left + 4, top + height / 2 + 1, width - 8);
    }
    const [chosen] = this.view.marked;
    const x =
      chosen && this.view.xOf((chosen.row.starts[chosen.at] + chosen.row.ends[chosen.at]) / 2);
    context.fillStyle = themeColour("text");
    if (x >= GUTTER) context.fillRect(x, 0, 1, PANE_HEIGHT);
  }
}
