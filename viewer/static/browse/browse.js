// Browse. The URL's query is its whole state, so links, reloads and the Back button all keep the filter.
import { get, routeUrl, writeQuery } from "../api.js";
import { h, plural, setChildren } from "../dom.js";
import { filterBar } from "./filters.js";
import { episodesTable, sheet, stepsTable } from "./views.js";

const VIEWS = {
  episodes: { label: "Episodes", noun: "episode", draw: episodesTable },
  steps: { label: "Steps", noun: "step", draw: stepsTable },
  sheet: { label: "Contact sheet", noun: "click", draw: sheet },
};
const SORTS = {
  dataset: "Dataset order",
  longest: "Longest episode first",
  shortest: "Shortest episode first",
  most_masked: "Most masked steps first",
  most_switches: "Most switches first",
  task: "Task, A to Z",
  shuffled: "Shuffled",
};
const SLOW_MILLISECONDS = 1500;

export default function (root, data, { signal }) {
  new Browse(root, data, signal).load();
}

class Browse {
  query = new URLSearchParams(location.search);
  #filters = h("div");
  #bar = h(".wt-bar");
  #count = h("span.wt-count", { "data-testid": "count", role: "status" });
  #list = h(".wt-scroll", { "data-testid": "results" });
  #loading = new AbortController();

  constructor(root, data, signal) {
    const showFilters = () => setChildren(this.#filters, filterBar(this.query, data, (changes) => this.change(changes), clear));
    const clear = () => {
      this.query = new URLSearchParams([...this.query].filter(([key]) => ["view", "sort"].includes(key)));
      showFilters();
      this.load();
    };
    showFilters();
    root.append(h(".wt-browse", data.notice && h(".wt-notice", data.notice), this.#filters, this.#bar, this.#list));
    this.signal = signal;
    signal.addEventListener("abort", () => this.#loading.abort());
  }

  get view() {
    return VIEWS[this.query.get("view")] ?? VIEWS.episodes;
  }

  /** Each change is a key with its new value, or values. Any but a new page returns to the first. */
  change(changes) {
    this.query.delete("page");
    for (const [key, values] of Object.entries(changes)) {
      this.query.delete(key);
      for (const value of [values].flat().filter(Boolean)) this.query.append(key, value);
    }
    this.load();
  }

  async load() {
    if (this.signal.aborted) return;
    this.#loading.abort();
    const { signal } = (this.#loading = new AbortController());
    writeQuery(this.query);
    const asked = { query: this.query, page: this.query.get("page") ?? 1 };
    const explain = () => (this.#count.textContent = "Working… The first search of a file indexes its text.");
    const slow = setTimeout(explain, SLOW_MILLISECONDS);
    this.#list.ariaBusy = true;
    try {
      const first = await get("results", { ...asked, early: true }, signal);
      this.#showEntries(first.entries);
      this.#showBar(first);
      if (first.total == null) this.#showBar(await get("results", asked, signal));
    } catch (error) {
      if (signal.aborted) return;
      setChildren(this.#list, h(".wt-notice", error.message));
      this.#showBar({ page: 1, pages: 1, total: 0 });
    } finally {
      clearTimeout(slow);
      if (!signal.aborted) this.#list.ariaBusy = false;
    }
  }

  #showEntries(entries) {
    const why = this.view === VIEWS.sheet ? "No step that matches this filter points at a screenshot." : "Nothing matches this filter.";
    const match = new URLSearchParams([...this.query].filter(([key]) => key !== "page"));
    match.set("view", this.query.get("view") ?? "episodes");
    setChildren(this.#list, entries.length ? this.view.draw(entries, match) : h(".wt-empty", why));
    this.#list.scrollTop = 0;
  }

  #showBar({ page, pages, total, steps }) {
    const inSteps = this.view === VIEWS.episodes && total ? ` · ${plural(steps, "matching step")}` : "";
    this.#count.textContent = total == null ? "Counting…" : plural(total, this.view.noun) + inSteps;
    const focused = this.#bar.contains(document.activeElement) && document.activeElement.ariaLabel;
    const viewButton = ([view, known]) =>
      h("button", { "aria-label": known.label, "aria-pressed": String(known === this.view), onclick: () => this.change({ view }) }, known.label);
    const sortOption = ([value, label]) => h("option", { value, selected: value === this.query.get("sort") }, label);
    const saveLink = (format, label) => h("a.wt-button", { href: routeUrl("save-result", { query: this.query, format }), download: true }, label);
    setChildren(
      this.#bar,
      Object.entries(VIEWS).map(viewButton),
      this.#count,
      h(".wt-grow"),
      h("select", { "aria-label": "Sort", onchange: ({ target }) => this.change({ sort: target.value }) }, Object.entries(SORTS).map(sortOption)),
      this.#pager(page, pages),
      saveLink("ids", "Save ids"),
      saveLink("csv", "Save CSV"),
    );
    if (focused) this.#bar.querySelector(`[aria-label="${focused}"]`)?.focus();
  }

  #pager(page, pages) {
    const last = pages ?? 2;
    const turn = (to) => this.change({ page: Math.min(Math.max(Math.round(to), 1), last) });
    const number = { type: "number", "aria-label": "Page", min: 1, max: last, value: page };
    return [
      h("button", { "aria-label": "Previous page", disabled: page === 1, onclick: () => turn(page - 1) }, "‹"),
      h("input", { ...number, onchange: ({ target }) => turn(Number(target.value)) }),
      h("span.wt-muted", pages ? `of ${last.toLocaleString("en")}` : "of …"),
      h("button", { "aria-label": "Next page", disabled: page === last, onclick: () => turn(page + 1) }, "›"),
    ];
  }
}
