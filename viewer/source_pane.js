// A source file, with a value beside each line.
import { emptyNote, menu } from "./controls.js";
import { div, fill } from "./dom.js";
import { Grid } from "./grid.js";

/** @typedef {{line: number, text: string}} SourceLine A line of 0 stands for those left out. */

/**
 * @typedef {object} SourceOptions
 * @property {number[]} [files] Those to choose from.
 * @property {string} [heading] Of the values.
 * @property {(place: Place) => import("./dom.js").Child} [valueAt]
 * @property {(place: Place) => import("./dom.js").Child} [noteAt] Stands between a line's number and its text.
 * @property {(place: Place) => boolean} [hasCode]
 * @property {(place: Place) => void} [onSelect]
 */

export class SourcePane {
  /**
   * @param {import("./data.js").Input} input
   * @param {SourceOptions} options
   */
  constructor(input, options) {
    this.input = input;
    this.options = options;
    this.file = -1;
    this.element = div("pane");
    /** @type {Grid<SourceLine>} */
    this.grid = new Grid({
      label: "Source",
      className: "code",
      onSelect: ({ line }) => options.onSelect?.([this.file, line]),
      attributes: ({ line }) => ({
        class: options.hasCode?.([this.file, line]) === false && "faint",
      }),
    });
    const { heading, valueAt, noteAt } = options;
    /** @type {import("./grid.js").Column<SourceLine>[]} */
    const values =
      heading && valueAt
        ? [
            {
              title: heading,
              width: 136,
              isNumber: true,
              cell: ({ line }) => valueAt([this.file, line]),
            },
          ]
        : [];
    if (noteAt)
      values.push({ title: "Advice", width: 130, cell: ({ line }) => noteAt([this.file, line]) });
    this.grid.setColumns([
      { title: "Line", width: 52, isNumber: true, cell: ({ line }) => line || "" },
      ...values,
      { title: "Source", width: 760, grows: true, cell: ({ text }) => text },
    ]);
  }

  /** @param {Place | undefined} place */
  show(place) {
    if (place === undefined) {
      this.file = -1;
      fill(this.element, emptyNote("No source line is known here."));
      return;
    }
    if (place[0] !== this.file) this.open(place[0]);
    this.grid.mark(this.grid.rows.find(({ line }) => line === place[1]));
  }

  /** @param {number} file */
  open(file) {
    this.file = file;
    const { path, stretches } = this.input.source(file);
    const files = this.options.files ?? [];
    /** @type {[string, string][]} */
    const choices = files.map((number) => [`${number}`, this.input.source(number).path]);
    const title =
      files.length > 1
        ? menu("Source file", choices, `${file}`, (number) => this.open(+number))
        : path;
    const absence = this.input.get("sources")?.has_text
      ? "This file could not be read when the page was written."
      : "The sources were left out of this page.";
    fill(
      this.element,
      div("caption", title),
      stretches.length > 0 ? this.grid.element : emptyNote(absence),
    );
    this.grid.setRows(
      stretches.flatMap(({ first, lines }) => [
        ...(first > 1 ? [{ line: 0, text: "⋯" }] : []),
        ...lines.map((text, at) => ({ line: first + at, text })),
      ]),
    );
  }
}
