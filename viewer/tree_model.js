// The rows of one view of a call tree, after the frame filters.

import { framesFittingAny, isDetail } from "./frame_filter.js";

/**
 * @typedef {object} TreeRow
 * @property {Frame} frame
 * @property {number[]} parts The view's rows that it stands for: several, if a hidden frame lay between.
 * @property {TreeRow | null} parent
 * @property {TreeRow[]} children
 * @property {boolean} isOpen
 */

/**
 * Gives the cost of the rows that the page left out a row of its own, so that a tree adds up.
 * @param {TreeView} view
 */
function addRemainders(view) {
  const columns = Object.values(view.metrics);
  const remainders = columns.map(({ inclusive, exclusive }) => {
    const rest = inclusive.map((value, row) => value - exclusive[row]);
    for (let row = 1; row < rest.length; row++) rest[view.parent[row]] -= inclusive[row];
    return rest;
  });
  const frame = view.frames.push({ name: "(smaller frames)", kind: "unattributed" }) - 1;
  for (const row of [...view.parent.keys()].filter((at) =>
    remainders.some((rest) => rest[at] > 0),
  )) {
    view.parent.push(row);
    view.frame.push(frame);
    for (const [at, { inclusive, exclusive }] of columns.entries()) {
      inclusive.push(remainders[at][row]);
      exclusive.push(remainders[at][row]);
    }
  }
}

export class TreeModel {
  /**
   * @param {TreeView} view
   * @param {boolean} isTopDown
   * @param {number} ranks
   * @param {{hide: string, collapse: string}} filters
   */
  constructor(view, isTopDown, ranks, filters) {
    if (isTopDown) addRemainders(view);
    this.view = view;
    this.isTopDown = isTopDown;
    this.ranks = ranks;
    /** @type {TreeRow} */
    this.root = {
      frame: view.frames[view.frame[0]],
      parts: [0],
      parent: null,
      children: [],
      isOpen: true,
    };
    /** @type {TreeRow[]} For each of the view's rows: itself, or the one that takes it in. */
    this.rowFor = [this.root];
    this.build(
      framesFittingAny(view.frames, filters.hide),
      framesFittingAny(view.frames, filters.collapse),
    );
  }

  /**
   * @param {boolean[]} hides
   * @param {boolean[]} collapses
   */
  build(hides, collapses) {
    const { view, rowFor } = this;
    const [isCut, isHidden] = [[false], [false]];
    /** @type {Map<number, TreeRow>} */
    const made = new Map();
    for (let at = 1; at < view.parent.length; at++) {
      const [above, number] = [view.parent[at], view.frame[at]];
      const [parent, frame] = [rowFor[above], view.frames[number]];
      isHidden[at] = hides[number] || (isHidden[above] && isDetail(frame));
      // In the other views, what lies below a row is about that row.
      isCut[at] =
        isCut[above] || collapses[number] || (isHidden[at] && !this.isTopDown && above === 0);
      rowFor[at] = parent;
      if (isCut[above] || isHidden[at]) continue;
      const key = parent.parts[0] * view.frames.length + number;
      rowFor[at] = made.get(key) ?? { frame, parts: [], parent, children: [], isOpen: false };
      if (rowFor[at].parts.push(at) === 1) parent.children.push(rowFor[at]);
      made.set(key, rowFor[at]);
    }
  }

  /**
   * Not a number where the page does not know it.
   * @param {TreeRow} row
   * @param {string} metric
   * @param {string} [how]
   * @returns {number}
   */
  value(row, metric, how = "") {
    const columns = this.view.metrics[metric];
    if (columns === undefined) return 0;
    if (how === "min" || how === "max")
      return (row.parts.length === 1 ? columns[how]?.[row.parts[0]] : undefined) ?? Number.NaN;
    if (how === "mean") return this.ranks > 0 ? this.value(row, metric) / this.ranks : Number.NaN;
    if (how === "self" && this.isTopDown)
      return row.children.reduce(
        (rest, child) => rest - this.value(child, metric),
        this.value(row, metric),
      );
    const column = how === "self" ? columns.exclusive : columns.inclusive;
    return row.parts.reduce((sum, part) => sum + column[part], 0);
  }

  /**
   * @param {TreeRow} row
   * @param {import("./formula.js").Formula} formula
   */
  evaluate(row, formula) {
    return formula((metric, how, isTotal) => this.value(isTotal ? this.root : row, metric, how));
  }

  /**
   * Down by the largest child, until a frame itself takes more than that.
   * @param {TreeRow} start
   * @param {string} metric
   */
  hotEnd(start, metric) {
    for (let row = start; ; ) {
      const values = row.children.map((child) => this.value(child, metric));
      const most = values.reduce((a, b) => Math.max(a, b), 0);
      const own = values.reduce((rest, value) => rest - value, this.value(row, metric));
      if (most === 0 || most <= own) return row;
      row = row.children[values.indexOf(most)];
    }
  }

  /**
   * The rows below open ones, the largest first, each with its level and indentation.
   * @param {import("./formula.js").Formula} order
   */
  visible(order) {
    /** @type {Map<TreeRow, {level: number, indent: number}>} */
    const found = new Map();
    const pending = [{ row: this.root, level: 1, indent: 0 }];
    for (let next = pending.pop(); next; next = pending.pop()) {
      const { row, level, indent } = next;
      found.set(row, { level, indent });
      if (!row.isOpen) continue;
      // A long chain of only children would otherwise march off to the right.
      const below = { level: level + 1, indent: indent + (row.children.length > 1 ? 14 : 8) };
      const children = row.children.map((child) => ({
        child,
        value: this.evaluate(child, order) || 0,
      }));
      for (const { child } of children.sort((a, b) => a.value - b.value))
        pending.push({ row: child, ...below });
    }
    return found;
  }
}
