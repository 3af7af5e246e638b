// Buttons, tables and the like.
import { div, h, onKeys, span } from "./dom.js";
import { numberText, percentText } from "./format.js";

/**
 * @param {string} label
 * @param {() => void} click
 * @param {string} [hint]
 */
export function button(label, click, hint) {
  return h("button", { type: "button", click, title: hint }, label);
}

/**
 * @param {string} label
 * @param {[string, string][]} options Each value and its text.
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function tabs(label, options, chosen, choose) {
  const buttons = options.map(([, text], at) =>
    h("button", { type: "button", role: "tab", click: () => pick(at) }, text),
  );
  let current = Math.max(
    options.findIndex(([value]) => value === chosen),
    0,
  );
  const mark = () => {
    for (const [at, tab] of buttons.entries()) {
      tab.setAttribute("aria-selected", `${at === current}`);
      tab.tabIndex = at === current ? 0 : -1;
    }
  };
  /** @param {number} at */
  const pick = (at) => {
    current = (at + options.length) % options.length;
    mark();
    buttons[current].focus();
    choose(options[current][0]);
  };
  mark();
  /** @param {KeyboardEvent} event */
  const keydown = (event) =>
    onKeys(event, { ArrowLeft: () => pick(current - 1), ArrowRight: () => pick(current + 1) });
  return h("div", { class: "tabs", role: "tablist", "aria-label": label, keydown }, ...buttons);
}

/**
 * @param {string} label
 * @param {[string, string][]} options
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function menu(label, options, chosen, choose) {
  const items = options.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h(
    "select",
    { "aria-label": label, change: (event) => choose(event.target.value) },
    ...items,
  );
}

/**
 * @param {string} label
 * @param {string} value
 * @param {(value: string) => void} change
 */
export function searchBox(label, value, change) {
  const input = (/** @type {any} */ event) => change(event.target.value);
  return h("input", { type: "search", placeholder: label, "aria-label": label, value, input });
}

/**
 * @param {string} label
 * @param {boolean} checked
 * @param {(checked: boolean) => void} change
 * @param {string} [text]
 */
export function checkbox(label, checked, change, text = label) {
  const box = h("input", {
    type: "checkbox",
    checked,
    "aria-label": label,
    change: (event) => change(event.target.checked),
  });
  return h("label", {}, box, text);
}

/** @type {Record<string, string>} */
const TONES = {
  passed: "good",
  same: "good",
  faster: "good",
  identical: "good",
  failed: "bad",
  different: "bad",
  slower: "bad",
  changed: "bad",
  cannot_tell: "doubt",
};

/**
 * A verdict has a sign as well as a colour.
 * @param {string} status
 */
export function badge(status) {
  const tone = Object.hasOwn(TONES, status) ? TONES[status] : "plain";
  const sign = { good: "✓ ", bad: "✗ ", doubt: "? " }[tone] ?? "";
  return span(`badge ${tone}`, sign + status.replace("cannot_tell", "cannot tell"));
}

/**
 * A value, and a bar for its share.
 * @param {string} text
 * @param {number} share
 */
export function meter(text, share) {
  const bar = h(
    "span",
    { class: "share", style: `--share: ${Math.min(share, 1) * 100}%` },
    share > 0 ? percentText(share) : "",
  );
  return span("meter", text, bar);
}

/**
 * For a few rows. A heading that ends in a space is that of a column of numbers.
 * @param {string[]} headings
 * @param {import("./dom.js").Child[][]} rows
 */
export function plainTable(headings, rows) {
  /** @type {(tag: "th" | "td", cells: import("./dom.js").Child[]) => HTMLElement} */
  const line = (tag, cells) =>
    h(
      "tr",
      {},
      ...cells.map((cell, at) => {
        const title = typeof cell === "string" && cell.length > 24 && cell;
        return h(tag, { class: headings[at]?.endsWith(" ") && "number", title }, cell);
      }),
    );
  const head = headings.some((text) => text.trim()) && h("thead", {}, line("th", headings));
  return h("table", {}, head, h("tbody", {}, ...rows.map((cells) => line("td", cells))));
}

/**
 * @param {string} title
 * @param {import("./dom.js").Child[]} children
 */
export function card(title, ...children) {
  return h("section", { class: "card", "aria-label": title }, h("h2", {}, title), ...children);
}

/**
 * @param {import("./dom.js").Child[]} cards
 * @param {boolean} [isBroad]
 */
export function tiles(cards, isBroad) {
  return div(isBroad ? "tiles broad" : "tiles", div("", ...cards));
}

/** @param {string} text */
export function emptyNote(text) {
  return div("empty", text);
}

/**
 * Shows the first items, and the rest when the reader asks.
 * @template Item
 * @param {Item[]} items
 * @param {(items: Item[]) => import("./dom.js").Child[]} show
 * @param {number} [most]
 */
export function firstAndRest(items, show, most = 12) {
  const rest = h("details", {}, h("summary", {}, `${numberText(items.length - most)} more`));
  rest.addEventListener("toggle", () => rest.append(div("", ...show(items.slice(most)))), {
    once: true,
  });
  return [...show(items.slice(0, most)), items.length > most && rest];
}
