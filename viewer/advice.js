// What `assay advise` says about one function, arranged by instruction.
import { button } from "./controls.js";
import { div, h, span } from "./dom.js";
import { numberText, offsetText } from "./format.js";

/** @param {string} id */
function wordsOf(id) {
  return id.replaceAll("_", " ");
}

/**
 * The kinds of advice that a function gets, the most important first.
 * @param {Code | undefined} code
 */
export function adviceIds(code) {
  return [...new Set(code?.advised?.advice.map(([, id]) => wordsOf(id)))].join(", ") || undefined;
}

export class CodeAdvice {
  /** @param {Code} code */
  constructor(code) {
    this.code = code;
    const places = new Map(code.offsets.map((offset, place) => [offset, place]));
    const { advice = [], accesses = [], loops = [] } = code.advised ?? {};
    this.advice = advice.map(([at, id, message]) => ({ place: places.get(at) ?? 0, id, message }));
    /** @type {Map<number | undefined, typeof accesses>} */
    this.accesses = new Map();
    for (const access of accesses) {
      const place = places.get(access[0]);
      this.accesses.set(place, [...(this.accesses.get(place) ?? []), access]);
    }
    this.loops = new Map(loops.map((loop) => [places.get(loop[0]), loop]));
  }

  isEmpty() {
    return this.advice.length === 0;
  }

  /** Returns the place of the most important advice, or -1. */
  first() {
    return this.advice[0]?.place ?? -1;
  }

  /**
   * @param {(place: number) => string | undefined} lineOf
   * @param {(place: number) => void} show
   */
  list(lineOf, show) {
    const rows = this.advice.map(({ place, id, message }) =>
      div(
        "",
        button(lineOf(place) ?? offsetText(this.code.offsets[place]), () => show(place)),
        span("costly", wordsOf(id)),
        ` ${message}`,
      ),
    );
    return rows.length > 0 && div("advice", ...rows);
  }

  /** @param {number[]} places The instructions of one source line. */
  noteOn(places) {
    const found = this.advice.filter(({ place }) => places.includes(place));
    const title = found.map(({ message }) => message).join("\n");
    const ids = new Set(found.map(({ id }) => wordsOf(id)));
    return found.length > 0 && h("span", { class: "costly", title }, [...ids].join(", "));
  }

  /**
   * An asynchronous copy has a cost in each space. The first instruction of a loop shows the loop.
   * @param {number} place
   */
  costAt(place) {
    const costs = (this.accesses.get(place) ?? []).map(
      ([, space, least, most, ideal, wastes, doubt]) => {
        const range = least === most ? `${most}` : `${least}–${most}`;
        const title = doubt ? `${space}: ${doubt}` : space;
        return h("span", { class: wastes && "costly", title }, most ? ` ${range}/${ideal}` : " ?");
      },
    );
    const loop = this.loops.get(place);
    if (loop) {
      const [, instructions, limit, cycles, spills] = loop;
      const title = `A round has ${numberText(instructions)} instructions and ${spills} spills, and takes about ${numberText(Math.round(cycles))} cycles. Its limit is ${limit}.`;
      costs.unshift(h("span", { class: "faint", title }, `↻ ${limit}`));
    }
    return span("", ...costs);
  }
}
