// A flame graph, with the root at the top.
import { kindColour } from "./colours.js";
import { fill, h, onKeys } from "./dom.js";
import { amountText, labelOf, percentText, unitOf } from "./format.js";

const FLAME_LEVEL = 20;
const NARROWEST_FLAME = 0.002;

/** @typedef {import("./tree_model.js").TreeRow} FlameRow */

/**
 * A click chooses a frame. A second one, or Enter, widens it to the whole graph.
 * @param {import("./tree_model.js").TreeModel} model
 * @param {string} metric
 * @param {{selected: FlameRow, zoomed: FlameRow}} start
 * @param {(selected: FlameRow, zoomed: FlameRow) => void} changed
 */
export function flameGraph(model, metric, start, changed) {
  let { selected, zoomed } = start;
  const inner = h("div", { class: "flame" });
  /** @param {FlameRow} row */
  const childrenOf = (row) =>
    row.children
      .filter(
        (child) =>
          child.frame.kind !== "line" &&
          model.value(child, metric) > NARROWEST_FLAME * model.value(zoomed, metric),
      )
      .sort((a, b) => model.value(b, metric) - model.value(a, metric));

  /** @type {(row: FlameRow | null | undefined, zoom?: FlameRow) => void} */
  const choose = (row, zoom = zoomed) => {
    if (!row) return;
    [selected, zoomed] = [row, zoom];
    changed(selected, zoomed);
    draw();
    inner.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  };

  /** @type {(row: FlameRow, level: number, left: number, width: number) => HTMLElement} */
  const box = (row, level, left, width) => {
    const value = model.value(row, metric);
    const attributes = {
      role: "treeitem",
      "aria-level": level + 1,
      "aria-selected": `${row === selected}`,
      title: `${row.frame.name} (${row.frame.kind.replace("_", " ")})\n${amountText(value, unitOf(metric))}, ${percentText(value / model.value(model.root, metric))}`,
      style: `top: ${level * FLAME_LEVEL}px; left: ${100 * left}%; width: ${100 * width}%; background: ${kindColour(row.frame)}`,
      click: () => choose(row, row === selected || width === 1 ? row : zoomed),
    };
    return h("div", attributes, width > 0.02 && labelOf(row.frame));
  };

  const draw = () => {
    const above = [];
    for (let row = zoomed.parent; row; row = row.parent) above.unshift(row);
    const boxes = above.map((row, level) => box(row, level, 0, 1));
    const whole = model.value(zoomed, metric) || 1;
    let levels = 0;
    const pending = [{ row: zoomed, level: above.length, left: 0 }];
    for (let next = pending.pop(); next; next = pending.pop()) {
      let { row, level, left } = next;
      boxes.push(box(row, level, left, row === zoomed ? 1 : model.value(row, metric) / whole));
      levels = Math.max(levels, level + 1);
      for (const child of childrenOf(row)) {
        pending.push({ row: child, level: level + 1, left });
        left += model.value(child, metric) / whole;
      }
    }
    inner.style.height = `${levels * FLAME_LEVEL}px`;
    fill(inner);
    for (const element of boxes) inner.append(element);
  };

  /** @param {number} step */
  const sibling = (step) => () => {
    const siblings = selected.parent && selected !== zoomed ? childrenOf(selected.parent) : [];
    choose(siblings[siblings.indexOf(selected) + step]);
  };
  /** @param {KeyboardEvent} event */
  const keydown = (event) =>
    onKeys(event, {
      ArrowUp: () =>
        choose(selected.parent, selected === zoomed ? (selected.parent ?? zoomed) : zoomed),
      ArrowDown: () => choose(childrenOf(selected)[0]),
      ArrowLeft: sibling(-1),
      ArrowRight: sibling(1),
      Enter: () => choose(selected, selected),
      Escape: () => choose(selected, model.root),
    });
  draw();
  return h(
    "div",
    { class: "scrolling", role: "tree", "aria-label": "Flame graph", tabindex: 0, keydown },
    inner,
  );
}
