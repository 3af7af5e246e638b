// Fetches the events in view from `assay serve`, and puts them in place of that part of the overview.
import { timesOf } from "./timeline_model.js";

/** @typedef {import("./timeline_model.js").TimeRow} ServedRow */
/** @typedef {import("./timeline_model.js").TimeSpan} ServedSpan */
/** @typedef {PackedColumns & {starts: Float64Array, ends: Float64Array}} Columns */

/**
 * The overview before and after the detail, with the detail between. A piece of the overview that
 * reaches into the detail is cut, and keeps its share of the time.
 * @param {Columns} overview
 * @param {Columns} detail
 * @param {ServedSpan} span
 */
function spliced(overview, detail, [from, to]) {
  const low = Math.min(from, detail.starts[0] ?? from);
  const high = Math.max(to, detail.ends.at(-1) ?? to);
  /** @type {Record<"starts" | "ends" | "length" | "node" | "busy" | "count" | "idle", number[]>} */
  const all = { starts: [], ends: [], length: [], node: [], busy: [], count: [], idle: [] };
  /** @type {(row: Columns, at: number, start: number, end: number) => void} */
  const add = (row, at, start, end) => {
    const share = row.length[at] > 0 ? (end - start) / row.length[at] : 1;
    const count = row.count?.[at] ?? 1;
    all.starts.push(start);
    all.ends.push(end);
    all.length.push(end - start);
    all.node.push(row.node[at]);
    all.busy.push(share * (row.busy?.[at] ?? row.length[at]));
    all.count.push(Math.sign(count) * Math.max(Math.round(share * Math.abs(count)), 1));
    all.idle.push(share * (row.idle?.[at] ?? 0));
  };
  const { starts, ends } = overview;
  for (let at = 0; starts[at] < low; at++) add(overview, at, starts[at], Math.min(ends[at], low));
  const before = all.starts.length;
  for (const [at, start] of detail.starts.entries()) add(detail, at, start, detail.ends[at]);
  for (const [at, end] of ends.entries()) {
    if (end > high) add(overview, at, Math.max(starts[at], high), end);
  }
  const columns = {
    ...all,
    starts: Float64Array.from(all.starts),
    ends: Float64Array.from(all.ends),
    idle: overview.idle && all.idle,
  };
  return { columns, before };
}

export class TimelineDetail {
  /**
   * @param {import("./timeline_model.js").TimelineModel} model
   * @param {PackedTimeline} packed
   * @param {(problem: string) => void} done Called when the model has changed, or could not.
   */
  constructor(model, packed, done) {
    this.model = model;
    this.done = done;
    this.overview = model.numbered.slice(0, packed.rows.length).map((row) => ({ ...row }));
    this.isNeeded = Boolean(packed.is_served) && packed.rows.some(({ count }) => count);
    /** @type {ServedSpan | undefined} */
    this.wanted = undefined;
    this.isLoading = false;
  }

  /**
   * Only one request is under way at a time, and the next is for the latest span.
   * @param {ServedSpan} span
   */
  async show([from, to]) {
    if (!this.isNeeded) return;
    const margin = (to - from) / 10;
    this.wanted = [Math.floor(from - margin), Math.ceil(to + margin)];
    if (this.isLoading) return;
    this.isLoading = true;
    while (this.wanted) {
      const span = this.wanted;
      this.wanted = undefined;
      const rows = await this.fetch(span);
      if (rows) this.replace(rows, span);
      this.isLoading = this.wanted !== undefined;
      this.done(rows ? "" : "The server does not answer, so short events stay joined.");
    }
  }

  /**
   * @param {ServedSpan} span
   * @returns {Promise<PackedColumns[] | undefined>}
   */
  async fetch([from, to]) {
    try {
      const response = await fetch(`timeline${location.search}&from=${from}&to=${to}`);
      return response.ok ? await response.json() : undefined;
    } catch {
      return undefined;
    }
  }

  /**
   * @param {PackedColumns[]} details
   * @param {ServedSpan} span
   */
  replace(details, span) {
    const rows = this.model.numbered;
    const places = details.map((detail, at) => {
      const { columns, before } = spliced(
        this.overview[at],
        { ...detail, ...timesOf(detail) },
        span,
      );
      Object.assign(rows[at], columns);
      return before;
    });
    let pieces = 0;
    for (const row of rows) {
      row.firstPiece = pieces;
      pieces += row.starts.length;
    }
    // A cause counts through the pieces of the answer, which now have other numbers.
    const numbers = details.flatMap(({ node }, at) =>
      node.map((_, place) => rows[at].firstPiece + places[at] + place),
    );
    for (const [at, { cause }] of details.entries()) {
      if (cause)
        rows[at].cause = rows[at].node.map((_, place) => numbers[cause[place - places[at]]] ?? -1);
    }
  }
}
