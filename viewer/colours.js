// Okabe and Ito's colours, which stay apart under each kind of colour blindness.

const HUES = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00"];

// Light enough for dark text. Neighbours in a timeline are told apart by name too.
const TINTS = [
  "#8fcdf1",
  "#f0c060",
  "#66c5ab",
  "#e0afca",
  "#f3ea7a",
  "#eba070",
  "#c5e8dd",
  "#c9c25e",
  "#a9b4e0",
  "#f5d9c5",
  "#5fa8d8",
];

export const NEUTRAL = "#aab1ba";

/** @param {number} place Those past the last hue are grey. */
export function seriesColour(place) {
  return HUES[place] ?? NEUTRAL;
}

/**
 * The same for a name in every view and every page.
 * @param {Frame} frame
 */
export function frameColour(frame) {
  if (frame.kind === "unattributed" || frame.kind === "root") return NEUTRAL;
  let hash = 2166136261;
  for (let at = 0; at < frame.name.length; at++)
    hash = Math.imul(hash ^ frame.name.charCodeAt(at), 16777619);
  return TINTS[(hash >>> 8) % TINTS.length];
}

/** @type {Record<string, string>} */
const KIND_TINTS = {
  range: "#a8decf",
  python: "#edd0e0",
  module: "#d5cff0",
  operator: "#c5e8dd",
  call: "#f7dca6",
  kernel: "#f0c060",
  transfer: "#f0c060",
  device_function: "#f5c9ad",
  inlined: "#dbeaf5",
  loop: "#dbeaf5",
  function: "#bfe2f7",
};

/** @param {Frame} frame */
export function kindColour(frame) {
  return KIND_TINTS[frame.kind] ?? "#d3d7dd";
}

/**
 * A tint would vanish in a line one pixel wide.
 * @param {string} tint
 */
export function deepened(tint) {
  return tint.replace(/\w\w/g, (part) =>
    Math.round(Number.parseInt(part, 16) ** 1.6 / 34)
      .toString(16)
      .padStart(2, "0"),
  );
}

/** @param {string} name A variable of style.css, for drawing on a canvas. */
export function themeColour(name) {
  return getComputedStyle(document.body).getPropertyValue(`--${name}`);
}
