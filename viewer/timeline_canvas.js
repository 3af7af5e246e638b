// Draws the timeline and its minimap, and says what lies under a point.
import { deepened, frameColour, NEUTRAL, themeColour } from "./colours.js";
import { div, h } from "./dom.js";
import { labelOf, narrowLabel, sizeText } from "./format.js";
import { drawCounter } from "./timeline_counters.js";
import { firstAfter } from "./timeline_model.js";

export const GUTTER = 240;
const RULER = 24;
const TALLEST_ROW = 22;
const LOWEST_LABELLED_ROW = 13;
const CANVAS_FONT = "11.5px system-ui, sans-serif";

/** @typedef {import("./timeline_model.js").TimeRow} DrawnRow */
/** @typedef {import("./timeline_model.js").Piece} DrawnPiece */

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshContext(canvas, width, height) {
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = CANVAS_FONT;
  context.textBaseline = "middle";
  return context;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} room
 */
export function fitText(context, text, x, y, room) {
  const { width } = context.measureText(text);
  context.fillText(
    width <= room ? text : `${text.slice(0, Math.floor((text.length * room) / width) - 2)}…`,
    x,
    y,
    room,
  );
}

export class TimelineCanvas {
  /** @param {import("./timeline_model.js").TimelineModel} model */
  constructor(model) {
    this.model = model;
    this.rows = model.rows;
    this.span = model.whole;
    /** @type {DrawnPiece[]} The chosen piece, and then those linked to it. */
    this.marked = [];
    /** @type {import("./timeline_model.js").TimeSpan | undefined} */
    this.brushed = undefined;
    /** @type {import("./timeline_search.js").TimelineSearch | undefined} */
    this.search = undefined;
    /** @type {Set<DrawnRow>} The rows that stand for deeper ones, which the reader has closed. */
    this.closed = new Set();
    /** @type {number[]} */
    this.tops = [];
    this.rowHeight = TALLEST_ROW;
    this.colours = new Map(
      model.stacks.frames.map((frame) => [
        frame,
        [frameColour(frame), deepened(frameColour(frame))],
      ]),
    );
    this.canvas = h("canvas");
    this.spacer = div("");
    this.element = h(
      "div",
      { class: "scrolling tracks", tabindex: 0, role: "application", "aria-label": "Timeline" },
      this.canvas,
      this.spacer,
    );
    this.minimap = h("canvas", { class: "minimap", "aria-label": "Minimap" });
    /** @type {Float64Array | undefined} */
    this.density = undefined;
  }

  get width() {
    return Math.max(this.element.clientWidth - GUTTER, 1);
  }

  /** @param {number} time */
  xOf(time) {
    return GUTTER + ((time - this.span[0]) / (this.span[1] - this.span[0])) * this.width;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.span[0] + ((x - GUTTER) / this.width) * (this.span[1] - this.span[0]);
  }

  /** @param {number} x Within the minimap. */
  timeOnMinimap(x) {
    const [first, last] = this.model.whole;
    return first + ((x - GUTTER) / this.width) * (last - first);
  }

  /** @param {number} y */
  isOnRuler(y) {
    return y < RULER;
  }

  /** @param {number} y */
  rowAt(y) {
    const within = y + this.element.scrollTop;
    if (y < RULER) return undefined;
    return this.rows.find(
      (row, at) => within >= this.tops[at] && within < this.tops[at] + row.lines * this.rowHeight,
    );
  }

  /**
   * @param {number} x
   * @param {number} y
   * @returns {DrawnPiece | undefined}
   */
  pieceAt(x, y) {
    const row = this.rowAt(y);
    if (!row || x < GUTTER) return undefined;
    // A sliver can be hit from two pixels away.
    for (const slack of [0, 2]) {
      const at = firstAfter(row, this.timeAt(x - slack));
      if (row.starts[at] <= this.timeAt(x + slack)) return { row, at };
    }
    return undefined;
  }

  /** @param {DrawnRow} row */
  reveal(row) {
    const top = this.tops[this.rows.indexOf(row)];
    const { scrollTop, clientHeight } = this.element;
    if (top < scrollTop + RULER || top + this.rowHeight > scrollTop + clientHeight)
      this.element.scrollTop = top - clientHeight / 2;
  }

  /** The height at which the rows of one process need no scrolling. */
  fullHeight() {
    return RULER + TALLEST_ROW * this.rows.reduce((sum, row) => sum + row.lines, 1);
  }

  // Many ranks get low rows without headings, so that a pattern across them can be seen.
  layOut() {
    const groups = new Set(this.rows.map(({ group }) => group)).size;
    const room = this.element.clientHeight - RULER;
    const lines = this.rows.reduce((sum, row) => sum + row.lines, groups);
    const labelled = Math.min(Math.floor(room / lines), TALLEST_ROW);
    this.rowHeight =
      groups <= 16
        ? Math.max(labelled, 16)
        : Math.max(Math.min(Math.floor(room / this.rows.length), 10), 2);
    let top = RULER;
    this.tops = this.rows.map((row, at) => {
      const hasHeading =
        this.rowHeight >= LOWEST_LABELLED_ROW && row.group !== this.rows[at - 1]?.group;
      top += this.rowHeight * (row.lines + (hasHeading ? 1 : 0));
      return top - this.rowHeight * row.lines;
    });
    this.spacer.style.height = `${Math.max(top - this.element.clientHeight, 0)}px`;
  }

  draw() {
    const { clientWidth, clientHeight, scrollTop } = this.element;
    if (clientWidth === 0) return;
    this.layOut();
    const context = freshContext(this.canvas, clientWidth, clientHeight);
    const ticks = this.ticks();
    context.fillStyle = themeColour("line");
    for (const { x } of ticks) context.fillRect(Math.round(x), RULER, 1, clientHeight);
    const shown = this.rows
      .map((row, at) => ({ row, before: this.rows[at - 1], y: this.tops[at] - scrollTop }))
      .filter(({ row, y }) => y > -this.rowHeight * row.lines && y < clientHeight + this.rowHeight);
    for (const { row, y } of shown) {
      if (row.bytes) this.drawMemory(context, row, row.bytes, y);
      else if (row.levels)
        drawCounter(context, row, (x) => this.timeAt(x), {
          left: GUTTER,
          width: this.width,
          bottom: y + this.rowHeight - 1,
          height: this.rowHeight - 2,
        });
      else this.drawRow(context, row, y);
    }
    this.drawMarks(context);

    context.fillStyle = themeColour("surface");
    context.fillRect(0, 0, GUTTER, clientHeight);
    this.drawLabels(context, shown);
    context.fillStyle = themeColour("surface");
    context.fillRect(0, 0, clientWidth, RULER);
    context.fillStyle = themeColour("faint");
    for (const { x, text } of ticks) context.fillText(text, x + 3, RULER / 2);
    this.drawMinimap();
  }

  ticks() {
    const [first, last] = this.span;
    const rough = Math.max(((last - first) / this.width) * 130, 1);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step =
      power * (rough / power > 5 ? 10 : rough / power > 2 ? 5 : rough / power > 1 ? 2 : 1);
    const [scale, unit] = /** @type {[number, string]} */ (
      step >= 1e8 ? [1e9, "s"] : last >= 1e6 ? [1e6, "ms"] : [1e3, "µs"]
    );
    const digits = Math.max(0, Math.ceil(Math.log10(scale / step)));
    const ticks = [];
    for (let time = Math.ceil(first / step) * step; time <= last; time += step) {
      ticks.push({ x: this.xOf(time), text: `${(time / scale).toFixed(digits)} ${unit}` });
    }
    return ticks;
  }

  /**
   * The height is scaled to the most that is held in view.
   * @param {CanvasRenderingContext2D} context
   * @param {DrawnRow} row
   * @param {number[]} bytes
   * @param {number} y
   */
  drawMemory(context, row, bytes, y) {
    const height = row.lines * this.rowHeight - 3;
    const [first, last] = this.span.map((time) => firstAfter(row, time));
    const shown = bytes.slice(first, last + 1);
    const most = shown.reduce((a, b) => Math.max(a, b), 0);
    if (most === 0) return;
    context.fillStyle = themeColour("bar");
    for (const [at, amount] of shown.entries()) {
      const left = Math.floor(Math.max(this.xOf(row.starts[first + at]), GUTTER));
      const right = Math.ceil(Math.min(this.xOf(row.ends[first + at]), GUTTER + this.width));
      const bar = (height * amount) / most;
      if (right >= left)
        context.fillRect(left, y + height + 2 - bar, Math.max(right - left, 1), bar);
    }
    if (this.rowHeight < LOWEST_LABELLED_ROW) return;
    const peak = Math.max(this.xOf(row.starts[first + shown.indexOf(most)]), GUTTER);
    context.fillStyle = themeColour("text");
    context.fillText(sizeText(most), Math.min(peak + 4, GUTTER + this.width - 60), y + 9);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {DrawnRow} row
   * @param {number} y
   */
  drawRow(context, row, y) {
    const height = this.rowHeight - (this.rowHeight > 4 ? 1 : 0);
    const edge = GUTTER + this.width;
    let covered = -Infinity;
    for (
      let at = firstAfter(row, this.span[0]);
      at < row.starts.length && row.starts[at] <= this.span[1];
      at++
    ) {
      const isFound = this.search?.fits(row, at);
      if (this.xOf(row.ends[at]) < covered && !isFound) continue;
      const frame = this.model.shownFrame(row, at);
      const left = Math.max(this.xOf(row.starts[at]), GUTTER);
      // Neighbouring samples of one frame are one bar, with one name.
      while (
        row.hasSamples &&
        at + 1 < row.starts.length &&
        row.starts[at + 1] - row.ends[at] < row.length[at] &&
        this.model.shownFrame(row, at + 1) === frame
      )
        at++;
      const width = Math.max(Math.min(this.xOf(row.ends[at]), edge) - left, 1);
      covered = left + width + (width > 1 ? 0 : 0.5);
      // Events that were taken together are as high as the share of their time that they fill.
      const filled =
        row.busy && !row.hasSamples && row.length[at] > 0
          ? Math.max(Math.min(row.busy[at] / row.length[at], 1), 0.15)
          : 1;
      context.fillStyle = this.colours.get(frame)?.[width < 2 ? 1 : 0] ?? NEUTRAL;
      context.globalAlpha = isFound === false ? 0.15 : row.kind === "idle" ? 0.4 : 1;
      context.fillRect(
        left,
        y + height * (1 - filled),
        width > 4 ? width - 1 : width,
        height * filled,
      );
      context.globalAlpha = 1;
      if (width < 34 || this.rowHeight < LOWEST_LABELLED_ROW || row.kind === "idle" || filled < 0.8)
        continue;
      const isRoomy = context.measureText(labelOf(frame)).width <= width - 8;
      context.fillStyle = isFound === false ? themeColour("faint") : "#14181d";
      fitText(
        context,
        isRoomy ? labelOf(frame) : narrowLabel(frame),
        left + 4,
        y + height / 2 + 0.5,
        width - 8,
      );
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {{row: DrawnRow, before: DrawnRow | undefined, y: number}[]} shown
   */
  drawLabels(context, shown) {
    const [text, faint, line] = ["text", "faint", "line"].map(themeColour);
    const hasHeadings = this.rowHeight >= LOWEST_LABELLED_ROW;
    let free = 0;
    for (const { row, before, y } of shown) {
      const startsGroup = row.group !== before?.group;
      if (startsGroup && (hasHeadings || y >= free)) {
        const top = hasHeadings ? y - this.rowHeight : y;
        context.fillStyle = line;
        context.fillRect(0, top, hasHeadings ? GUTTER + this.width : GUTTER, 1);
        context.fillStyle = text;
        fitText(
          context,
          row.group,
          10,
          top + (hasHeadings ? this.rowHeight / 2 + 1 : 9),
          GUTTER - 16,
        );
        free = y + 18;
      }
      context.fillStyle = faint;
      if (hasHeadings && (startsGroup || row.label !== before?.label))
        fitText(
          context,
          `${row.label}${this.closed.has(row) ? " ▸" : ""}`,
          20,
          y + this.rowHeight / 2,
          GUTTER - 26,
        );
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  drawMarks(context) {
    context.strokeStyle = themeColour("text");
    context.lineWidth = 1.5;
    /** @param {number} time */
    const x = (time) => Math.max(Math.min(this.xOf(time), 1e5), -1e5);
    const [chosen, ...linked] = this.marked.map(({ row, at }) => {
      const box = {
        x: x(row.starts[at]),
        y: this.tops[this.rows.indexOf(row)] - this.element.scrollTop,
      };
      context.strokeRect(
        box.x,
        box.y,
        Math.max(x(row.ends[at]) - box.x, 2),
        row.lines * this.rowHeight - 1,
      );
      return { x: box.x, y: box.y + this.rowHeight / 2 };
    });
    for (const other of linked) {
      context.beginPath();
      context.moveTo(chosen.x, chosen.y);
      context.bezierCurveTo(chosen.x, other.y, other.x, chosen.y, other.x, other.y);
      context.stroke();
    }
    if (!this.brushed) return;
    context.fillStyle = themeColour("brush");
    context.fillRect(
      x(this.brushed[0]),
      0,
      x(this.brushed[1]) - x(this.brushed[0]),
      this.element.clientHeight,
    );
  }

  /** How busy the GPU is, or without one the CPU, in each of a thousand stretches. */
  measureDensity() {
    const [first, last] = this.model.whole;
    const density = new Float64Array(1000);
    const step = (last - first) / density.length;
    const work = this.model.rows.filter(({ kind }) => kind === "gpu");
    for (const row of work.length > 0 ? work : this.model.rows) {
      for (let at = 0; at < row.starts.length; at++) {
        const [from, to] = [(row.starts[at] - first) / step, (row.ends[at] - first) / step];
        const filled = row.busy && row.length[at] > 0 ? row.busy[at] / row.length[at] : 1;
        for (
          let place = Math.max(Math.floor(from), 0);
          place < Math.min(to, density.length);
          place++
        ) {
          density[place] += filled * (Math.min(to, place + 1) - Math.max(from, place));
        }
      }
    }
    return density;
  }

  drawMinimap() {
    const height = 30;
    const context = freshContext(this.minimap, this.element.clientWidth, height);
    this.density ??= this.measureDensity();
    const most = Math.max(...this.density);
    const step = this.width / this.density.length;
    context.fillStyle = themeColour("faint");
    context.fillText(
      this.model.rows.some(({ kind }) => kind === "gpu")
        ? "GPU activity, whole run"
        : "Activity, whole run",
      10,
      height / 2,
    );
    for (const [place, amount] of this.density.entries()) {
      const bar = amount > 0 ? Math.max(((height - 6) * amount) / most, 2) : 0;
      context.fillRect(GUTTER + place * step, height - 2 - bar, step + 0.3, bar);
    }
    const [first, last] = this.model.whole;
    const [left, right] = this.span.map(
      (time) => GUTTER + ((time - first) / (last - first)) * this.width,
    );
    context.fillStyle = themeColour("brush");
    context.fillRect(left, 0, Math.max(right - left, 2), height);
    context.strokeStyle = themeColour("accent");
    context.strokeRect(left + 0.5, 0.5, Math.max(right - left - 1, 1), height - 1);
  }
}
