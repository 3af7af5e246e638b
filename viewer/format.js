// Numbers and names as people read them.

/** @param {number} value */
function threeDigits(value) {
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

/**
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function scaled(value, step, units) {
  let [rest, at] = [value, 0];
  for (; Math.abs(rest) >= step - 0.5 && at < units.length - 1; at++) rest /= step;
  return `${at === 0 && Number.isInteger(rest) ? rest : threeDigits(rest)} ${units[at]}`;
}

/** @param {number} nanoseconds */
export function durationText(nanoseconds) {
  return scaled(Math.round(nanoseconds), 1000, ["ns", "µs", "ms", "s"]);
}

/** @param {number} bytes */
export function sizeText(bytes) {
  return scaled(Math.round(bytes), 1024, ["B", "KiB", "MiB", "GiB"]);
}

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** @param {number | null | undefined} value */
export function numberText(value) {
  if (value == null || !Number.isFinite(value)) return "";
  return Number.isInteger(value) || Math.abs(value) >= 100
    ? WHOLE.format(value)
    : value.toPrecision(3);
}

/** @param {number} share */
export function percentText(share) {
  return `${(100 * share).toFixed(1)}%`;
}

/**
 * @param {number | null | undefined} value
 * @param {string} unit
 */
export function amountText(value, unit) {
  if (value == null) return "";
  if (unit === "ns") return durationText(value);
  if (unit === "byte") return sizeText(value);
  if (unit === "%") return percentText(value / 100);
  if (!unit.endsWith("/s") && unit !== "hz") return numberText(value);
  const name = { "byte/s": "B/s", "flop/s": "FLOP/s", hz: "Hz" }[unit] ?? unit;
  return scaled(
    value,
    1000,
    ["", "k", "M", "G", "T", "P"].map((prefix) => prefix + name),
  );
}

/** @param {string} metric Of a call tree. */
export function unitOf(metric) {
  return metric.endsWith("_ns") ? "ns" : metric.endsWith("_bytes") ? "byte" : "";
}

/** @param {OldAndNew} values */
export function changeText(values) {
  if (values.old == null || values.new == null || values.old === values.new) return "";
  if (values.old === 0) return "new";
  const share = values.new / values.old - 1;
  return `${share > 0 ? "+" : "−"}${percentText(Math.abs(share))}`;
}

/** @param {Frame} frame */
export function labelOf({ label, name }) {
  return label ?? name;
}

/**
 * Where only the start of a label will show, a generic kernel's functor goes first.
 * @param {Frame} frame
 */
export function narrowLabel(frame) {
  const label = labelOf(frame);
  if (frame.kind !== "kernel") return label;
  const plain = label.replace(/^(?:(?:\w+|\(anonymous namespace\))::)+/, "");
  const generic =
    /^(\w*(?:elementwise|apply|reduce|launch)\w*)<(?:(?:\d+|[a-z ]+|BFloat16|Half), )*([A-Za-z]\w{7,}.*?), \.\.\.>/;
  const [, kernel, functor] = plain.match(generic) ?? [];
  return functor ? `${functor} in ${kernel}` : plain;
}

/** @param {number} offset */
export function offsetText(offset) {
  return offset.toString(16).padStart(4, "0");
}

/** @param {number[] | undefined} sizes */
export function shapeText(sizes) {
  return (sizes ?? []).join("×").replace(/(×1)+$/, "");
}
