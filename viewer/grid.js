// A table of any length, of which only the visible rows exist.
import { div, fill, h, onKeys } from "./dom.js";

const GRID_ROW_HEIGHT = 22;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {number} width In pixels.
 * @property {(row: Row) => import("./dom.js").Child} cell
 * @property {string} [key] For a column that can be sorted by.
 * @property {boolean} [grows]
 * @property {boolean} [isNumber]
 * @property {string} [hint]
 */

/**
 * @template Row
 * @typedef {object} GridOptions
 * @property {string} label
 * @property {string} [className]
 * @property {(row: Row) => void} [onSelect]
 * @property {(key: string) => void} [onSort]
 * @property {(row: Row) => Record<string, () => void>} [keys]
 * @property {(row: Row) => import("./dom.js").Attributes} [attributes]
 */

/** @template Row */
export class Grid {
  static count = 0;

  /** @param {GridOptions<Row>} options */
  constructor(options) {
    this.options = options;
    this.id = `grid${Grid.count++}`;
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Row[]} Those in view, and a few around them. */
    this.drawn = [];
    /** @type {Column<Row>[]} */
    this.columns = [];
    /** @type {Row | undefined} */
    this.selected = undefined;
    /** @type {Row | undefined} */
    this.awaited = undefined;
    this.head = h("div", { class: "grid-head", role: "row" });
    this.body = h("div", { class: "grid-body", role: "rowgroup" });
    this.element = h(
      "div",
      {
        class: `grid ${options.className ?? ""}`,
        role: options.keys ? "treegrid" : "grid",
        "aria-label": options.label,
        tabindex: 0,
        scroll: () => this.draw(),
        keydown: (event) => this.press(event),
      },
      this.head,
      this.body,
    );
    // Nothing can be scrolled to until the grid is in the page.
    new ResizeObserver(() => this.reveal(this.awaited)).observe(this.element);
  }

  /**
   * @param {Column<Row>[]} columns
   * @param {string} [sortKey]
   * @param {boolean} [isAscending]
   */
  setColumns(columns, sortKey, isAscending) {
    this.columns = columns;
    const widths = columns.map(({ width, grows }) =>
      grows ? `minmax(${width}px, 1fr)` : `${width}px`,
    );
    this.element.style.setProperty("--columns", widths.join(" "));
    this.element.style.setProperty(
      "--width",
      `${columns.reduce((sum, { width }) => sum + width, 0)}px`,
    );
    const hadFocus = [...this.head.children].findIndex((cell) =>
      cell.contains(document.activeElement),
    );
    const headings = columns.map(({ title, key, isNumber, hint }) => {
      const order =
        key !== undefined && key === sortKey && (isAscending ? "ascending" : "descending");
      const content =
        key === undefined
          ? title
          : h("button", { type: "button", click: () => this.options.onSort?.(key) }, title);
      const attributes = {
        role: "columnheader",
        class: isNumber && "number",
        "aria-sort": order,
        title: hint ?? title,
      };
      return h("div", attributes, content);
    });
    fill(this.head, ...headings);
    headings[hadFocus]?.querySelector("button")?.focus();
    this.draw();
  }

  /** @param {Row[]} rows */
  setRows(rows) {
    this.rows = rows;
    this.body.style.height = `${rows.length * GRID_ROW_HEIGHT}px`;
    this.element.setAttribute("aria-rowcount", `${rows.length + 1}`);
    this.draw();
  }

  /**
   * Marks a row and shows it, without calling `onSelect`.
   * @param {Row | undefined} row
   */
  mark(row) {
    this.selected = row;
    this.reveal(row);
  }

  /** @param {Row | undefined} row */
  select(row) {
    if (row === undefined) return;
    this.mark(row);
    this.options.onSelect?.(row);
  }

  /** @param {Row | undefined} row */
  reveal(row) {
    const { element } = this;
    this.awaited = element.clientHeight === 0 ? row : undefined;
    const top = (row === undefined ? -1 : this.rows.indexOf(row)) * GRID_ROW_HEIGHT;
    const room = element.clientHeight - this.head.offsetHeight - GRID_ROW_HEIGHT;
    const excess =
      top < element.scrollTop
        ? top - element.scrollTop
        : Math.max(top - element.scrollTop - room, 0);
    if (top >= 0 && room > 0) {
      if (Math.abs(excess) > GRID_ROW_HEIGHT) element.scrollTop = top - room / 2;
      else element.scrollTop += excess;
    }
    this.draw();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.target !== this.element) return;
    const at = this.selected === undefined ? -1 : this.rows.indexOf(this.selected);
    const page = Math.max(Math.floor(this.element.clientHeight / GRID_ROW_HEIGHT) - 2, 1);
    /** @param {number} to */
    const move = (to) => () =>
      this.select(this.rows[Math.max(Math.min(to, this.rows.length - 1), 0)]);
    onKeys(event, {
      ArrowUp: move(at - 1),
      ArrowDown: move(at + 1),
      PageUp: move(at - page),
      PageDown: move(at + page),
      Home: move(0),
      End: move(Infinity),
      ...(this.selected !== undefined && this.options.keys?.(this.selected)),
    });
  }

  draw() {
    const first = Math.max(Math.floor(this.element.scrollTop / GRID_ROW_HEIGHT) - 4, 0);
    const count = Math.ceil(this.element.clientHeight / GRID_ROW_HEIGHT) + 8;
    this.element.removeAttribute("aria-activedescendant");
    this.drawn = this.rows.slice(first, first + count);
    const lines = this.drawn.map((row, at) => this.line(row, first + at));
    fill(this.body, ...(this.rows.length > 0 ? lines : [div("empty", "Nothing fits.")]));
  }

  /**
   * @param {Row} row
   * @param {number} place
   */
  line(row, place) {
    const id = `${this.id}-${place}`;
    if (row === this.selected) this.element.setAttribute("aria-activedescendant", id);
    const cells = this.columns.map(({ cell, isNumber }) => {
      const content = cell(row);
      const title = typeof content === "string" && content.length > 30 && content;
      return h("div", { role: "gridcell", class: isNumber && "number", title }, content);
    });
    const attributes = {
      id,
      role: "row",
      "aria-rowindex": place + 2,
      "aria-selected": `${row === this.selected}`,
      style: `top: ${place * GRID_ROW_HEIGHT}px`,
      click: () => {
        // Redrawing would undo a selection of text.
        if (document.getSelection()?.isCollapsed !== false) this.select(row);
      },
      ...this.options.attributes?.(row),
    };
    return h("div", attributes, ...cells);
  }
}
