// The Review page's controls, and the view that they choose. The URL's query is its whole state.
import { get, writeQuery } from "../api.js";
import { filterBar, withChanges } from "../browse/filters.js";
import { h, setChildren } from "../dom.js";
import { failure } from "../notice.js";
import showDisputes from "./disputes.js";
import { outbox } from "./outbox.js";
import showReport from "./report.js";
import showReview from "./review.js";

const VIEWS = { Review: showReview, Disputes: showDisputes, Report: showReport };
const FOLDED = "webtraj-filters-folded";
const SHORT_WINDOW = 760; // pixels, below which the screenshot needs the filters' room
const OWN_KEYS = ["view", "queue", "which", "seed", "blind", "points", "page"];

export default function (root, data, { signal }) {
  outbox.open(data.dataset);
  new ReviewPage(root, data, signal).show();
}

class ReviewPage {
  query = new URLSearchParams(location.search);
  #filters = h("div");
  #controls = h(".wt-bar.wt-review-controls");
  #body = h(".wt-review-body");
  #turn = new AbortController();

  constructor(root, data, signal) {
    Object.assign(this, { data, signal });
    // Review's keys are dead while a field has the focus.
    const onkeydown = (event) => event.key === "Enter" && !event.isComposing && event.target.matches("input") && event.target.blur();
    root.append(h(".wt-review-page", h(".wt-review-head", { onkeydown }, this.#controls, this.#filters), this.#body));
    this.#filters.hidden = JSON.parse(localStorage.getItem(FOLDED)) ?? innerHeight < SHORT_WINDOW;
    this.#showFilters();
  }

  change(changes) {
    const query = withChanges(this.query, changes);
    if (String(query) === String(this.query)) return;
    this.query = query;
    this.show();
  }

  async show() {
    if (this.signal.aborted) return;
    this.#turn.abort();
    const signal = AbortSignal.any([this.signal, (this.#turn = new AbortController()).signal]);
    const { query } = this;
    const view = Object.hasOwn(VIEWS, query.get("view")) ? query.get("view") : "Review";
    const kind = query.get("queue") ?? "sample";
    const part = this.#subset();
    const place = h(".wt-review-view", h(".wt-muted", "Loading…"));
    writeQuery(query);
    setChildren(this.#body, place);
    this.#showControls(view, kind, []);
    try {
      const choices = view === "Review" ? await get("review/choices", { kind, part }, signal) : [];
      const choice = query.get("which") ?? choices[0] ?? "";
      if (choices.length) this.#showControls(view, kind, [...new Set([...choices, choice])], choice);
      const queue = { kind, choice, part, seed: (kind === "sample" && query.get("seed")) || 0 };
      await VIEWS[view](place, { queue, query, signal, change: (changes) => this.change(changes) });
    } catch (error) {
      if (!signal.aborted) setChildren(place, h(".wt-notice", failure(error, () => this.show())));
    }
  }

  /** As `Filter.parse` reads it, for which a plus is no space. A key that nobody knows is passed on, to be named. */
  #subset() {
    return String(new URLSearchParams([...this.query].filter(([key]) => !OWN_KEYS.includes(key)))).replaceAll("+", "%20");
  }

  #showFilters() {
    const clear = () => {
      this.query = new URLSearchParams([...this.query].filter(([key]) => OWN_KEYS.includes(key)));
      this.show();
    };
    setChildren(this.#filters, filterBar(this.query, this.data.filters, (changes) => this.change(changes), clear));
  }

  #showControls(view, kind, choices, choice) {
    const field = (label, control) => h("label.wt-bar", h("span.wt-label", label), control);
    const select = (label, names, chosen, change) =>
      field(label, h("select", { "aria-label": label, onchange: ({ target }) => this.change(change(target.value)) }, names.map((name) => h("option", { value: name, selected: name === chosen }, name))));
    const viewButton = (name) =>
      h("button", { "aria-pressed": String(name === view), onclick: () => this.change({ view: name === "Review" ? "" : name }) }, name);
    // After the event: drawing the controls anew removes this field, which the browser is still busy with.
    const reseed = ({ target }) => setTimeout(() => this.change({ seed: target.value }));
    const seed = { type: "number", min: 0, "aria-label": "Seed", value: this.query.get("seed") ?? 0, onchange: reseed };
    const blind = { type: "checkbox", checked: this.query.get("blind") !== "false", onchange: ({ target }) => this.change({ blind: target.checked ? "" : "false" }) };
    const fold = ({ target }) => {
      localStorage.setItem(FOLDED, (this.#filters.hidden = !this.#filters.hidden));
      target.ariaPressed = String(!this.#filters.hidden);
    };
    setChildren(
      this.#controls,
      Object.keys(VIEWS).map(viewButton),
      view === "Review" && [
        select("Queue", this.data.queues, kind, (queue) => ({ queue: queue === "sample" ? "" : queue, which: "" })),
        choices.length > 0 && select("Which", choices, choice, (which) => ({ which })),
        kind === "sample" && field("Seed", h("input", seed)),
        h("label.wt-bar", h("input", blind), "Blind"),
      ],
      h(".wt-grow"),
      h("button", { "aria-pressed": String(!this.#filters.hidden), title: "Hide them to make room for the screenshot", onclick: fold }, "Filters"),
    );
  }
}
