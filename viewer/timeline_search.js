// Finds the timeline's events by name.
import { firstAfter } from "./timeline_model.js";

/** @typedef {import("./timeline_model.js").Piece} FoundPiece */

export class TimelineSearch {
  /**
   * @param {import("./timeline_model.js").TimelineModel} model
   * @param {import("./timeline_model.js").TimeRow[]} rows
   * @param {string} text
   */
  constructor(model, rows, text) {
    const wanted = text.trim().toLowerCase();
    this.model = model;
    this.rows = rows;
    this.frames = new Set(
      model.stacks.frames.filter(({ name, label }) =>
        `${name}\n${label ?? ""}`.toLowerCase().includes(wanted),
      ),
    );
    this.count = 0;
    this.time = 0;
    for (const row of rows) {
      for (let at = 0; at < row.starts.length; at++) {
        if (!this.fits(row, at)) continue;
        this.count += row.count?.[at] ?? 1;
        this.time += row.busy?.[at] ?? row.length[at];
      }
    }
  }

  /**
   * @param {import("./timeline_model.js").TimeRow} row
   * @param {number} at
   */
  fits(row, at) {
    return this.frames.has(this.model.shownFrame(row, at));
  }

  /**
   * The nearest match after or before a moment. Matches that start together go by their number.
   * @param {1 | -1} step
   * @param {number} time
   * @param {number} number That of the chosen piece, which is passed over.
   */
  nearest(step, time, number) {
    /** @type {(start: number, own: number, other: number, others: number) => boolean} */
    const isBeyond = (start, own, other, others) => step * (start - other || own - others) > 0;
    /** @type {FoundPiece | undefined} */
    let best;
    for (const row of this.rows) {
      const { starts, firstPiece } = row;
      let at = step > 0 ? firstAfter(row, time) : starts.length - 1;
      while (
        at in starts &&
        !(isBeyond(starts[at], firstPiece + at, time, number) && this.fits(row, at))
      )
        at += step;
      if (!(at in starts)) continue;
      if (
        !best ||
        isBeyond(
          best.row.starts[best.at],
          best.row.firstPiece + best.at,
          starts[at],
          firstPiece + at,
        )
      )
        best = { row, at };
    }
    return best;
  }

  /**
   * Past the last match, it starts again.
   * @param {1 | -1} step
   * @param {FoundPiece | undefined} chosen
   * @param {number} otherwise The time to start from if no piece is chosen.
   */
  next(step, chosen, otherwise) {
    const from = chosen ? chosen.row.starts[chosen.at] : otherwise;
    const number = chosen ? chosen.row.firstPiece + chosen.at : -1;
    return this.nearest(step, from, number) ?? this.nearest(step, -step * Infinity, -1);
  }
}
