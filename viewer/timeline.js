// The timeline's controls: zooming, panning, choosing, and what is said of the chosen piece.
import { button, checkbox, emptyNote, searchBox } from "./controls.js";
import { div, fill, h, onKeys, span } from "./dom.js";
import { amountText, durationText, labelOf, numberText, sizeText } from "./format.js";
import { GUTTER, TimelineCanvas } from "./timeline_canvas.js";
import { TimelineDetail } from "./timeline_detail.js";
import { firstAfter, hasPieceIn, TimelineModel } from "./timeline_model.js";
import { TimelinePanes } from "./timeline_panes.js";
import { TimelineSearch } from "./timeline_search.js";
import { spanStatistics } from "./timeline_statistics.js";

/** @typedef {import("./timeline_model.js").TimeSpan} VisibleSpan */
/** @typedef {import("./timeline_model.js").Piece} ChosenPiece */

const TIMELINE_HELP =
  "Point at an event for its stack, and click to keep it. Drag to pan. To zoom, drag along the ruler, or scroll with Ctrl. " +
  "Click a row's name to close the rows below it. " +
  "Keys: + − zoom, a d pan, arrows choose, Enter follows a link, f fits the event, 0 all, s the typical step, / searches, z undoes.";

class TimelinePane {
  /**
   * @param {import("./data.js").Input} input
   * @param {import("./state.js").State} state
   */
  constructor(input, state) {
    this.state = state;
    this.model = new TimelineModel(input.get("timeline"));
    const [from, to] = this.openingSpan();
    this.model.setDepth(state.number("depth", this.model.tellingDepth([from, to])));
    /** The rows that fit the filter, whether they are folded or not. */
    this.rows = this.model.rows;
    this.view = new TimelineCanvas(this.model);
    this.panes = new TimelinePanes(this.view, state, (piece, depth) => {
      this.choose(piece);
      this.setDepth(depth);
    });
    this.server = new TimelineDetail(this.model, input.get("timeline"), (problem) =>
      this.takeDetail(problem),
    );
    this.problem = h("span", { class: "strong", "aria-live": "polite" });
    /** @type {{row: import("./timeline_model.js").TimeRow, time: number} | undefined} */
    this.chosen = undefined;
    this.level = span("", this.model.depth);
    this.slider = h("input", {
      type: "range",
      min: 1,
      max: this.model.deepest,
      value: this.model.depth,
      "aria-label": "Stack depth",
      input: (event) => this.setDepth(+event.target.value),
    });
    /** @type {VisibleSpan[]} */
    this.history = [];
    this.lastMove = 0;
    this.frame = 0;
    this.timer = 0;
    this.undoButton = button("Undo", () => this.undo(), "Back to the span before (z)");
    this.extent = span("faint");
    this.folded = span("faint");
    this.found = h("span", { class: "faint", role: "status" });
    this.searchField = searchBox("Search events", state.get("find"), (text) => {
      state.set({ find: text });
      this.search();
    });
    this.searchField.addEventListener("keydown", ({ key, shiftKey }) => {
      if (key === "Enter") this.visitMatch(shiftKey ? -1 : 1);
    });
    this.detail = h("section", { class: "scrolling stack", "aria-label": "Stack" });
    this.statistics = h("section", { class: "statistics", "aria-label": "Statistics" });
    const tracks = div("pane widest", this.view.minimap, this.view.element, this.panes.element);
    this.element = div("pane", this.toolbar(), div("beside", tracks, this.detail), this.statistics);
    this.listen();
    this.filter();
    this.setSpan([from, to]);
    this.choose(this.model.piece(this.server.isNeeded ? -1 : state.number("event", -1)));
  }

  /** @param {number} depth */
  setDepth(depth) {
    this.model.setDepth(depth);
    this.state.set({ depth: this.model.depth });
    this.slider.value = `${this.model.depth}`;
    fill(this.level, this.model.depth);
    this.describe(this.view.marked[0]);
    this.search();
  }

  /**
   * The pieces have changed, so the chosen one is found again by its time.
   * @param {string} problem
   */
  takeDetail(problem) {
    const { chosen } = this;
    const at = chosen ? firstAfter(chosen.row, chosen.time) : 0;
    fill(this.problem, problem);
    this.choose(
      chosen && chosen.row.starts[at] <= chosen.time ? { row: chosen.row, at } : undefined,
    );
    this.chosen = chosen;
    this.search();
    this.view.element.setAttribute("aria-busy", `${this.server.isLoading}`);
  }

  draw() {
    this.view.draw();
    this.panes.draw();
  }

  /** @returns {VisibleSpan} */
  stepSpan() {
    const [from, to] = this.model.step ?? this.model.whole;
    return [from - (to - from) * 0.02, to + (to - from) * 0.02];
  }

  /** @returns {VisibleSpan} */
  openingSpan() {
    const [from, to] = this.stepSpan();
    return [this.state.number("from", from), this.state.number("to", to)];
  }

  toolbar() {
    const { model, state } = this;
    const rows = searchBox("Filter rows: rank 3", state.get("rows"), (text) => {
      state.set({ rows: text });
      this.filter();
    });
    const work = model.rows.filter(({ kind }) => kind === "gpu");
    const showWork = () =>
      this.frameSpan(
        Math.min(...work.map(({ starts }) => starts[0])),
        Math.max(...work.map(({ ends }) => ends[ends.length - 1])),
        0.04,
      );
    return div(
      "toolbar",
      button("Zoom in", () => this.zoom(0.5), "+"),
      button("Zoom out", () => this.zoom(2), "−"),
      button("All", () => this.move(model.whole), "The whole run (0)"),
      work.length > 0 && button("GPU work", showWork, "From the first GPU work to the last"),
      model.step && button("Typical step", () => this.move(this.stepSpan()), "s"),
      this.undoButton,
      this.searchField,
      this.found,
      rows,
      checkbox("Fold empty rows", state.get("empty") !== "shown", (isFolded) => {
        state.set({ empty: isFolded ? "" : "shown" });
        this.redraw();
      }),
      this.folded,
      model.deepest > 1 && h("label", {}, "Stack depth", this.slider, this.level),
      this.problem,
      div("spring"),
      this.extent,
    );
  }

  listen() {
    const { element, canvas, minimap } = this.view;
    new ResizeObserver(() => {
      this.view.draw();
      // Drawing the pane may resize the tracks, which an observer must not do.
      requestAnimationFrame(() => this.panes.draw());
    }).observe(element);
    element.addEventListener("scroll", () => this.view.draw());
    element.addEventListener("keydown", (event) => this.press(event));
    canvas.addEventListener("wheel", (event) => this.turn(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => this.drag(event));
    canvas.addEventListener("pointermove", ({ offsetX, offsetY, buttons }) => {
      if (buttons === 0) this.describe(this.view.pieceAt(offsetX, offsetY) ?? this.view.marked[0]);
    });
    canvas.addEventListener("pointerleave", () => this.describe(this.view.marked[0]));
    canvas.addEventListener("dblclick", () => this.fitChosen());
    /** @param {PointerEvent} event */
    const centre = ({ offsetX, buttons }) => {
      if (buttons === 1)
        this.pan(
          this.view.timeOnMinimap(offsetX) - (this.view.span[0] + this.view.span[1]) / 2,
          true,
        );
    };
    minimap.addEventListener("pointerdown", centre);
    minimap.addEventListener("pointermove", centre);
  }

  /** Each part between commas is looked for in a row's name. "rank 3" is not "rank 31". */
  filter() {
    const wanted = this.state
      .get("rows")
      .toLowerCase()
      .split(",")
      .map((text) => text.trim())
      .filter(Boolean);
    this.rows = this.model.rows.filter((row) => {
      const name = `${row.group} ${row.label} `.toLowerCase();
      return (
        wanted.length === 0 ||
        wanted.some((text) => name.includes(/ \d+$/.test(text) ? `${text} ` : text))
      );
    });
    this.panes.rows = this.rows.filter(({ hasSamples }) => hasSamples);
    this.search();
  }

  search() {
    const text = this.state.get("find").trim();
    const search = text ? new TimelineSearch(this.model, this.rows, text) : undefined;
    this.view.search = search;
    const step = (/** @type {1 | -1} */ way) => () => this.visitMatch(way);
    if (!search?.count) fill(this.found, search && "no event");
    else
      fill(
        this.found,
        button("‹", step(-1), "The match before (Shift+Enter)"),
        button("›", step(1), "The next match (Enter)"),
        ` ${numberText(search.count)} in ${durationText(search.time)}`,
      );
    this.redraw();
  }

  /** @param {1 | -1} step */
  visitMatch(step) {
    const { search, marked, span } = this.view;
    const piece = search?.next(step, marked[0], span[step > 0 ? 0 : 1]);
    if (piece) this.visit(piece);
  }

  /**
   * Closes or opens the rows that continue this one, as the deeper ranges of a thread do.
   * @param {import("./timeline_model.js").TimeRow} row
   */
  toggle(row) {
    const same = this.rows.filter(({ group, label }) => group === row.group && label === row.label);
    if (same.length > 1 && !this.view.closed.delete(same[0])) this.view.closed.add(same[0]);
    this.redraw();
  }

  // A row with nothing in view is folded away, unless it holds a chosen piece.
  foldRows() {
    const { view } = this;
    const keepsEmpty = this.state.get("empty") === "shown";
    const closed = [...view.closed];
    const open = this.rows.filter(
      (row) =>
        !closed.some((top) => top !== row && top.group === row.group && top.label === row.label),
    );
    const filled = new Set(open.filter((row) => keepsEmpty || hasPieceIn(row, view.span)));
    const marked = new Set(view.marked.map(({ row }) => row));
    view.rows = this.rows.filter((row) => filled.has(row) || marked.has(row));
    fill(this.folded, open.length > filled.size && `(${open.length - filled.size})`);
  }

  redraw() {
    this.foldRows();
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
    clearTimeout(this.timer);
    this.timer = setTimeout(
      () => fill(this.statistics, ...spanStatistics(this.model, this.rows, this.view.span)),
      60,
    );
  }

  /** @param {VisibleSpan} wanted */
  setSpan([from, to]) {
    const [first, last] = this.model.whole;
    const length = Math.min(Math.max(to - from, 20), last - first);
    const start = Math.max(Math.min(from, last - length), first);
    this.view.span = [start, start + length];
    // An address without times opens at the typical step, if there is one.
    const isWhole = length === last - first && !this.model.step;
    this.state.set({
      from: isWhole ? "" : Math.round(start),
      to: isWhole ? "" : Math.round(start + length),
    });
    this.server.show(this.view.span);
    this.view.element.setAttribute("aria-busy", `${this.server.isLoading}`);
    this.undoButton.disabled = this.history.length === 0;
    fill(this.extent, `${durationText(length)} of ${durationText(last - first)}`);
    this.redraw();
  }

  /**
   * @param {VisibleSpan} wanted
   * @param {boolean} [isGesture] The steps of one gesture are undone together.
   */
  move(wanted, isGesture = false) {
    if (!isGesture || performance.now() - this.lastMove > 400) this.history.push(this.view.span);
    this.lastMove = isGesture ? performance.now() : -Infinity;
    this.setSpan(wanted);
  }

  undo() {
    this.setSpan(this.history.pop() ?? this.view.span);
  }

  /**
   * @param {number} factor
   * @param {number} [around]
   */
  zoom(factor, around) {
    const [from, to] = this.view.span;
    const centre = around ?? (from + to) / 2;
    this.move(
      [centre - (centre - from) * factor, centre + (to - centre) * factor],
      around !== undefined,
    );
  }

  /**
   * @param {number} time
   * @param {boolean} [isGesture]
   */
  pan(time, isGesture) {
    this.move([this.view.span[0] + time, this.view.span[1] + time], isGesture);
  }

  /**
   * @param {number} from
   * @param {number} to
   * @param {number} margin
   */
  frameSpan(from, to, margin) {
    this.move([from - (to - from) * margin, to + (to - from) * margin]);
  }

  fitChosen() {
    const { marked } = this.view;
    if (marked.length > 0)
      this.frameSpan(
        Math.min(...marked.map(({ row, at }) => row.starts[at])),
        Math.max(...marked.map(({ row, at }) => row.ends[at])),
        0.3,
      );
  }

  /** @param {WheelEvent} event */
  turn(event) {
    const { element } = this.view;
    const sideways = event.shiftKey ? event.deltaY : event.deltaX;
    if (Math.abs(sideways) >= Math.abs(event.deltaY))
      this.pan(this.view.timeAt(sideways) - this.view.timeAt(0), true);
    else if (event.ctrlKey || event.metaKey || element.scrollHeight <= element.clientHeight)
      this.zoom(Math.exp(event.deltaY / 300), this.view.timeAt(event.offsetX));
    else return;
    event.preventDefault();
  }

  /** @param {PointerEvent} down */
  drag(down) {
    const { view } = this;
    const isBrush = down.shiftKey || view.isOnRuler(down.offsetY);
    const grabbed = view.timeAt(down.offsetX);
    const listening = new AbortController();
    let hasMoved = false;
    /** @param {PointerEvent} event */
    const follow = ({ offsetX }) => {
      hasMoved ||= Math.abs(offsetX - down.offsetX) > 3;
      const time = view.timeAt(offsetX);
      if (hasMoved && isBrush) view.brushed = [Math.min(grabbed, time), Math.max(grabbed, time)];
      else if (hasMoved) this.pan(grabbed - time, true);
      this.redraw();
    };
    /** @param {PointerEvent} event */
    const finish = ({ type }) => {
      listening.abort();
      if (type === "pointerup" && view.brushed) this.move(view.brushed);
      else if (type === "pointerup" && !hasMoved) this.click(down.offsetX, down.offsetY);
      view.brushed = undefined;
    };
    view.canvas.setPointerCapture(down.pointerId);
    view.canvas.addEventListener("pointermove", follow, listening);
    view.canvas.addEventListener("pointerup", finish, listening);
    view.canvas.addEventListener("pointercancel", finish, listening);
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  click(x, y) {
    const row = this.view.rowAt(y);
    if (row && x < GUTTER) this.toggle(row);
    else this.choose(this.view.pieceAt(x, y));
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const {
      rows,
      marked,
      span: [from, to],
    } = this.view;
    /** @type {ChosenPiece | undefined} */
    const chosen = marked[0];
    /** @param {number} step */
    const along = (step) => () =>
      chosen
        ? this.visit(
            chosen.row.starts[chosen.at + step] === undefined
              ? chosen
              : { ...chosen, at: chosen.at + step },
          )
        : across(1)();
    /** @param {number} step */
    const across = (step) => () => {
      const row = rows[(chosen ? rows.indexOf(chosen.row) : -1) + step];
      if (row)
        this.visit({
          row,
          at: Math.min(
            firstAfter(row, chosen?.row.starts[chosen.at] ?? from),
            row.starts.length - 1,
          ),
        });
    };
    onKeys(event, {
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      a: () => this.pan((from - to) / 4),
      d: () => this.pan((to - from) / 4),
      0: () => this.move(this.model.whole),
      s: () => this.move(this.stepSpan()),
      "/": () => this.searchField.focus(),
      z: () => this.undo(),
      f: () => this.fitChosen(),
      ArrowLeft: along(-1),
      ArrowRight: along(1),
      ArrowUp: across(-1),
      ArrowDown: across(1),
      Enter: () => marked[1] && this.visit(marked[1]),
      Escape: () => this.choose(undefined),
    });
  }

  /**
   * Chooses a piece, and brings it into view.
   * @param {ChosenPiece} piece
   */
  visit(piece) {
    const [from, to] = this.view.span;
    const { row, at } = piece;
    if (row.ends[at] < from || row.starts[at] > to) this.pan(row.starts[at] - (from + to) / 2);
    this.choose(piece);
    this.view.layOut();
    this.view.reveal(row);
  }

  /** @param {ChosenPiece | undefined} piece */
  choose(piece) {
    this.view.marked = piece ? [piece, ...this.model.linksOf(piece)] : [];
    this.chosen = piece && {
      row: piece.row,
      time: (piece.row.starts[piece.at] + piece.row.ends[piece.at]) / 2,
    };
    // With a server, the numbers of the pieces change with each zoom.
    const hasNumber = piece && !this.server.isNeeded;
    this.state.set({ event: hasNumber ? piece.row.firstPiece + piece.at : "" });
    this.describe(piece);
    this.redraw();
  }

  /** @param {ChosenPiece | undefined} piece */
  describe(piece) {
    if (!piece) {
      fill(this.detail, emptyNote(TIMELINE_HELP));
      return;
    }
    const { model } = this;
    const { row, at } = piece;
    const shown = model.shownFrame(row, at);
    const count = Math.abs(row.count?.[at] ?? 1);
    const time = `${durationText(row.busy?.[at] ?? row.length[at])}${count > 1 ? ` in ${numberText(count)} events` : ""}`;
    const [chosen, ...linked] = this.view.marked;
    const links = (chosen?.row === row && chosen.at === at ? linked : [])
      .slice(0, 50)
      .map((other) =>
        div(
          "",
          h(
            "button",
            { type: "button", class: "link", click: () => this.visit(other) },
            labelOf(model.shownFrame(other.row, other.at)),
          ),
          span("faint", ` ${other.row.label}`),
        ),
      );
    const frames = model
      .stackOf(piece)
      .map((frame, level) =>
        h(
          "li",
          { class: row.hasSamples && level + 1 === model.depth && "linked", title: frame.name },
          labelOf(frame),
        ),
      );
    const level = row.levels?.values[at] ?? Number.NaN;
    const amount = Number.isNaN(level) ? "" : amountText(level, row.levels?.unit ?? "");
    fill(
      this.detail,
      h(
        "h2",
        { title: shown.name },
        row.bytes ? sizeText(row.bytes[at]) : amount || labelOf(shown),
      ),
      div("faint", `${time}, at ${(row.starts[at] / 1e6).toFixed(3)} ms`),
      div("faint", `${row.group}, ${row.label}`),
      links.length > 0 && h("h3", {}, row.kind === "call" ? "Its GPU work" : "Started by"),
      ...links,
      frames.length > 0 && h("h3", {}, "Stack"),
      h("ol", {}, ...frames),
    );
  }
}

/** @type {import("./main.js").View} */
export function showTimeline(input, state) {
  return new TimelinePane(input, state).element;
}
