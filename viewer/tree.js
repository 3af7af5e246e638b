// The call tree: tables and a flame graph, with source and ranks beside them.
import { button, menu, meter, searchBox, tabs } from "./controls.js";
import { div, fill, h, span } from "./dom.js";
import { flameGraph } from "./flame.js";
import { amountText, labelOf, unitOf } from "./format.js";
import { isDetail } from "./frame_filter.js";
import { Grid } from "./grid.js";
import { rankPlot } from "./rank_plot.js";
import { SourcePane } from "./source_pane.js";
import { TreeColumns } from "./tree_columns.js";
import { TreeModel } from "./tree_model.js";

/** @typedef {import("./tree_model.js").TreeRow} ShownRow */

/** @type {[string, string][]} */
const TREE_SHAPES = [
  ["top_down", "Top-down"],
  ["bottom_up", "Bottom-up"],
  ["flat", "Flat"],
  ["flame", "Flame graph"],
];

/** @type {Record<string, string>} */
const KIND_TAGS = {
  range: "range",
  call: "call",
  kernel: "kernel",
  inlined: "inlined",
  python: "Python",
  module: "module",
  operator: "operator",
  transfer: "GPU",
  device_function: "device",
};

const WIDEST_INDENT = 200;

class TreePane {
  /**
   * @param {import("./data.js").Input} input
   * @param {import("./state.js").State} state
   */
  constructor(input, state) {
    this.input = input;
    this.state = state;
    this.columns = new TreeColumns(input, state);
    this.ranks = input.has("ranks") ? input.get("ranks") : [];
    this.main = div("pane wide");
    this.side = div("pane");
    this.plot = div("");
    /** @type {Map<ShownRow, {level: number, indent: number}>} */
    this.shown = new Map();
    /** @type {Grid<ShownRow>} */
    this.grid = new Grid({
      label: "Call tree",
      onSelect: (row) => this.describe(row),
      onSort: (order) => this.change({ order }, () => this.list()),
      keys: (row) => ({
        ArrowRight: () =>
          row.isOpen
            ? this.grid.select(this.grid.rows[this.grid.rows.indexOf(row) + 1])
            : this.toggle(row),
        ArrowLeft: () =>
          row.isOpen ? this.toggle(row) : this.grid.select(row.parent ?? undefined),
        Enter: () => this.toggle(row),
        h: () => this.showHotPath(),
      }),
      attributes: (row) => ({
        "aria-level": this.shown.get(row)?.level,
        "aria-expanded": row.children.length > 0 && `${row.isOpen}`,
      }),
    });
    this.model = this.newModel();
    this.selected = this.model.root;
    this.source = this.newSource();
    const hasSide =
      this.ranks.length > 0 ||
      input.get("sources")?.files.some(({ stretches }) => stretches.length > 0);
    const { notes, is_folded } = input.get("tree");
    const folding = "The frames of frameworks are folded. assay report --no-fold keeps them.";
    const captions = [...notes, ...(is_folded ? [folding] : [])].map((note) =>
      div("caption", note),
    );
    this.element = div(
      "pane",
      this.toolbar(),
      div("beside", this.main, hasSide && this.side),
      ...captions,
    );
    this.rebuild();
  }

  get shape() {
    return TREE_SHAPES.find(([shape]) => shape === this.state.get("shape"))?.[0] ?? "top_down";
  }

  /**
   * @param {Record<string, string | number>} changes
   * @param {() => void} [redraw]
   */
  change(changes, redraw = () => this.rebuild()) {
    this.state.set(changes);
    redraw();
  }

  newModel() {
    const { shape, state } = this;
    const view =
      this.input.get(shape === "bottom_up" || shape === "flat" ? shape : "top_down") ??
      this.input.get("top_down");
    const filters = { hide: state.get("hide"), collapse: state.get("collapse") };
    return new TreeModel(view, view === this.input.get("top_down"), this.ranks.length, filters);
  }

  newSource() {
    const { metric } = this.columns;
    const lines = this.input.get("lines");
    const costs = lines?.metrics[metric]?.inclusive ?? [];
    const byLine = new Map(
      costs.map((cost, row) => [`${lines.frames[lines.frame[row]].place}`, cost]),
    );
    /** @param {Place} place */
    const valueAt = (place) => {
      const cost = byLine.get(`${place}`);
      return cost ? meter(amountText(cost, unitOf(metric)), cost / costs[0]) : "";
    };
    return new SourcePane(this.input, { heading: metric, valueAt });
  }

  toolbar() {
    const { state, columns } = this;
    /** @type {(key: string, label: string) => HTMLElement} */
    const filter = (key, label) =>
      searchBox(label, state.get(key), (globs) => this.change({ [key]: globs }));
    return div(
      "toolbar",
      tabs("Shape", TREE_SHAPES, this.shape, (shape) => {
        const keepsRows = [shape, this.shape].every((one) => one === "top_down" || one === "flame");
        this.change({ shape, order: "", zoom: "", node: keepsRows ? state.get("node") : "" });
      }),
      menu(
        "Metric",
        columns.metrics.map((name) => [name, name]),
        columns.metric,
        (metric) => this.change({ metric, order: "", columns: "" }),
      ),
      button(
        "Hot path",
        () => this.showHotPath(),
        "Follow the costliest children of the chosen frame (h)",
      ),
      columns.chooser(() => this.list()),
      filter("hide", "Hide frames: *MPI*"),
      filter("collapse", "Collapse frames: cuda*"),
    );
  }

  rebuild() {
    this.model = this.newModel();
    this.source = this.newSource();
    fill(this.side, this.plot, this.source.element);
    const { root, rowFor, isTopDown } = this.model;
    const first = isTopDown
      ? this.model.hotEnd(root, this.columns.metric)
      : [...this.model.visible(this.order()[1]).keys()][1];
    this.show(rowFor[this.state.number("node", -1)] ?? first ?? root);
  }

  /** @returns {[string, import("./formula.js").Formula]} */
  order() {
    const { metric } = this.columns;
    const given = this.state.get("order");
    const text = this.columns.chosen().includes(given)
      ? given
      : this.model.isTopDown
        ? metric
        : `self(${metric})`;
    return [text, this.columns.parse(text)];
  }

  /** @param {ShownRow} row */
  show(row) {
    this.describe(row);
    if (this.shape === "flame") {
      const start = {
        selected: row,
        zoomed: this.model.rowFor[this.state.number("zoom", 0)] ?? this.model.root,
      };
      const graph = flameGraph(this.model, this.columns.metric, start, (selected, zoomed) =>
        this.change({ zoom: zoomed.parts[0] || "" }, () => this.describe(selected)),
      );
      fill(this.main, graph);
      return;
    }
    for (let above = row.parent; above; above = above.parent) above.isOpen = true;
    if (!this.grid.element.isConnected) fill(this.main, this.grid.element);
    this.list();
    this.grid.mark(row);
  }

  // At the end of one, it starts again from the root.
  showHotPath() {
    const end = this.model.hotEnd(this.selected, this.columns.metric);
    this.show(
      end === this.selected ? this.model.hotEnd(this.model.root, this.columns.metric) : end,
    );
  }

  /** @param {ShownRow} row */
  toggle(row) {
    row.isOpen = !row.isOpen && row.children.length > 0;
    this.list();
  }

  list() {
    const [text, formula] = this.order();
    this.shown = this.model.visible(formula);
    this.grid.setRows([...this.shown.keys()]);
    const frames = {
      title: "Frame",
      width: 460,
      grows: true,
      cell: (/** @type {ShownRow} */ row) => this.label(row),
    };
    this.grid.setColumns([frames, ...this.columns.forGrid(this.model)], text);
  }

  /**
   * Deep paths would push names out of their column, so only the rows in view share its room.
   * @param {ShownRow} row
   */
  indentOf(row) {
    /** @param {ShownRow} one */
    const own = (one) => this.shown.get(one)?.indent ?? 0;
    const indents = this.grid.drawn.map(own);
    const most = Math.max(...indents);
    if (most <= WIDEST_INDENT) return own(row);
    const least = Math.min(...indents);
    return (own(row) - least) * Math.min(WIDEST_INDENT / (most - least || 1), 1);
  }

  /** @param {ShownRow} row */
  label(row) {
    const { name, kind, place, module, estimate } = row.frame;
    const twist = h(
      "span",
      { class: "twist", click: () => this.toggle(row) },
      row.children.length === 0 ? "" : row.isOpen ? "▾" : "▸",
    );
    const tag = estimate ? "estimate" : KIND_TAGS[kind];
    const where =
      kind === "line"
        ? place && this.input.lineText(place)
        : place
          ? this.input.placeText(place)
          : module;
    return h(
      "span",
      { style: `padding-left: ${this.indentOf(row)}px`, title: name },
      twist,
      tag && span(`tag ${kind}`, tag),
      span(kind === "unattributed" ? "faint" : "", labelOf(row.frame)),
      where && span("faint where", where),
    );
  }

  /**
   * A frame's own place is in its caller, so that of its costliest child shows more of it.
   * @param {ShownRow} row
   */
  placeOf(row) {
    if (isDetail(row.frame)) return row.frame.place;
    const view = this.input.get("top_down");
    const costs = view.metrics[this.columns.metric].inclusive;
    /** @param {number} at */
    const isOwn = (at) =>
      this.model.isTopDown
        ? row.parts.includes(at)
        : view.frames[view.frame[at]].name === row.frame.name;
    let best = -1;
    for (let at = 1; at < view.parent.length; at++) {
      if (
        view.frames[view.frame[at]].place &&
        isOwn(view.parent[at]) &&
        !(costs[at] <= costs[best])
      )
        best = at;
    }
    let above = row;
    while (above.parent && !above.frame.place) above = above.parent;
    return best < 0 ? above.frame.place : view.frames[view.frame[best]].place;
  }

  /** @param {ShownRow} row */
  describe(row) {
    this.selected = row;
    this.state.set({ node: row.parts[0] });
    this.source.show(this.placeOf(row));
    if (this.ranks.length > 0)
      fill(this.plot, rankPlot(this.model, row, this.columns.metric, this.ranks));
  }
}

/** @type {import("./main.js").View} */
export function showTree(input, state) {
  return new TreePane(input, state).element;
}
