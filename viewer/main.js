// The frame of the page: its inputs, its views and its theme.
import { button, emptyNote, menu, tabs } from "./controls.js";
import { Input, readJson } from "./data.js";
import { showDiff } from "./diff.js";
import { div, fill, h, span } from "./dom.js";
import { showKernels } from "./kernels.js";
import { State } from "./state.js";
import { showSummary } from "./summary.js";
import { showTimeline } from "./timeline.js";
import { showTree } from "./tree.js";
import { showVerdict } from "./verdict.js";

/** @typedef {(input: Input, state: State, go: (changes: Record<string, string | number>) => void) => HTMLElement} View */

/** @type {{key: keyof Sections, title: string, show: View}[]} */
const VIEWS = [
  { key: "verdict", title: "Verdict", show: showVerdict },
  { key: "summary", title: "Summary", show: showSummary },
  { key: "diff", title: "Diff", show: showDiff },
  { key: "kernels", title: "Kernels", show: showKernels },
  { key: "tree", title: "Call tree", show: showTree },
  { key: "timeline", title: "Timeline", show: showTimeline },
];

/** @param {PageInput} about */
function notices({ doubts, notes, summarised }) {
  const titles = [
    summarised.length > 0 && `Summarised to fit this page (${summarised.length})`,
    notes.length > 0 && `Notes (${notes.length})`,
  ];
  return [
    doubts.length > 0 &&
      h(
        "div",
        { class: "notice doubt", role: "alert" },
        span("strong", "This may be incomplete."),
        ...doubts.map((doubt) => div("", doubt)),
      ),
    notes.length + summarised.length > 0 &&
      h(
        "details",
        { class: "notice" },
        h("summary", {}, titles.filter(Boolean).join(" · ")),
        ...[...summarised, ...notes].map((note) => div("", note)),
      ),
  ];
}

class App {
  constructor() {
    /** @type {PageIndex} */
    this.index = readJson("index");
    this.inputs = this.index.inputs.map((about, number) => new Input(number, about));
    this.state = new State();
    this.main = h("main", { class: "pane" });
    this.root = div("pane app");
    this.darkness = matchMedia("(prefers-color-scheme: dark)");
    document.body.append(this.root);
    this.darkness.addEventListener("change", () => this.draw());
    addEventListener("hashchange", () => {
      this.state.reread();
      this.draw();
    });
    this.draw();
  }

  get input() {
    return this.inputs[this.state.number("input", 0)] ?? this.inputs[0];
  }

  get views() {
    return VIEWS.filter(({ key }) => this.input.has(key));
  }

  get view() {
    const wanted = [this.state.get("view"), this.input.about.opens_on].map((name) =>
      this.views.find(({ key }) => key === name),
    );
    return wanted.find(Boolean) ?? this.views.at(0);
  }

  /** @param {Record<string, string | number>} changes */
  go(changes) {
    this.state.go(changes);
    this.draw();
  }

  draw() {
    const { state, input, index } = this;
    const isDark = state.get("theme") ? state.get("theme") === "dark" : this.darkness.matches;
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    document.title = `${index.title || input.about.name} · Assay`;
    const views = tabs(
      "View",
      this.views.map(({ key, title }) => [key, title]),
      this.view?.key ?? "",
      (view) => {
        state.go({ view });
        this.drawView();
      },
    );
    /** @param {string} number */
    const open = (number) => {
      const others = [...state.values.keys()]
        .filter((key) => key !== "theme")
        .map((key) => [key, ""]);
      this.go({ ...Object.fromEntries(others), input: number });
      this.root.querySelector("select")?.focus();
    };
    const names =
      this.inputs.length > 1
        ? menu(
            "Input",
            this.inputs.map(({ about }, at) => [`${at}`, about.name]),
            `${input.number}`,
            open,
          )
        : span("title", input.about.name);
    const theme = button(
      isDark ? "Light" : "Dark",
      () => {
        state.set({ theme: isDark ? "light" : "dark" });
        this.draw();
        /** @type {HTMLElement | null} */ (this.root.querySelector("header > button"))?.focus();
      },
      "Change the theme",
    );
    const header = h(
      "header",
      {},
      h("h1", { title: `Assay ${index.version}` }, "Assay"),
      views,
      div("spring"),
      index.title && span("strong title", index.title),
      names,
      span("badge plain", input.about.kind),
      theme,
    );
    fill(this.root, header, ...notices(input.about), this.main);
    this.drawView();
  }

  drawView() {
    fill(
      this.main,
      this.view?.show(this.input, this.state, (changes) => this.go(changes)) ??
        emptyNote("There is nothing to show."),
    );
  }
}

new App();
