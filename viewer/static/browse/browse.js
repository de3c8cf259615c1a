// Browse. The URL's query is its whole state, so links, reloads and the Back button all keep the filter.
import { get, routeUrl, writeQuery } from "../api.js";
import { h, plural, setChildren } from "../dom.js";
import { failure, Notice, rankingView } from "../notice.js";
import { filterBar, withChanges } from "./filters.js";
import { lastPlace, rememberPlace, resultQuery } from "./place.js";
import { episodesTable, sheet, stepsTable } from "./views.js";

const VIEWS = {
  episodes: {
    label: "Episodes",
    draw: episodesTable,
    count: ({ total, steps }) => plural(total, "episode") + (total ? ` · ${plural(steps, "matching step")}` : ""),
  },
  steps: { label: "Steps", draw: stepsTable, count: ({ total }) => plural(total, "step") },
  sheet: {
    label: "Contact sheet",
    draw: sheet,
    count: ({ total, clicks }) => plural(clicks, "click") + (total > clicks ? ` · ${plural(total - clicks, "other step")} with a point` : ""),
  },
};
const SORTS = {
  dataset: "Dataset order",
  longest: "Longest episode first",
  shortest: "Shortest episode first",
  most_masked: "Most masked steps first",
  most_switches: "Most switches first",
  suspects: "Suspect flags first",
  task: "Task, A to Z",
  shuffled: "Shuffled",
};
const SLOW_MILLISECONDS = 1500;

export default function (root, data, { signal }) {
  new Browse(root, data, signal).load();
}

/** The bar's controls are made once, so that the focus stays on them. */
class Browse {
  #count = h("span.wt-count", { "data-testid": "count", role: "status" });
  #list = h(".wt-scroll", { "data-testid": "results" });
  #notice = new Notice();
  #note = h(".wt-muted.wt-note");
  #views = Object.entries(VIEWS).map(([view, { label }]) => h("button", { "aria-label": label, onclick: () => this.change({ view }) }, label));
  #pager = new Pager((page) => this.change({ page }));
  #saves = { ids: h("a.wt-button", { download: true }, "Save ids"), csv: h("a.wt-button", { download: true }, "Save CSV") };
  #command = new Command();
  #loading = new AbortController();
  #opened;

  constructor(root, data, signal) {
    // The menu's link has no query. Another dataset may have been served at this address before.
    const last = lastPlace();
    const resumes = !location.search && sessionStorage.getItem("webtraj-browsed") === data.dataset;
    sessionStorage.setItem("webtraj-browsed", data.dataset);
    this.query = new URLSearchParams(resumes ? last.query : location.search);
    this.#opened = resultQuery(last.query) === resultQuery(this.query) ? last.entry : null;
    Object.assign(this, { signal, hasRuns: data.hasRuns });
    signal.addEventListener("abort", () => this.#loading.abort());

    const clear = () => this.change(Object.fromEntries([...this.query.keys()].filter((key) => !["view", "sort"].includes(key)).map((key) => [key, ""])));
    const sortOption = ([value, label]) => h("option", { value, selected: value === this.query.get("sort") }, label);
    const sort = h("select", { "aria-label": "Sort", onchange: ({ target }) => this.change({ sort: target.value }) }, Object.entries(SORTS).map(sortOption));
    const saving = h(".wt-bar", Object.values(this.#saves), this.#command.button);
    const bar = h(".wt-bar", this.#views, this.#count, h(".wt-grow"), sort, this.#pager.element, saving);
    const filters = filterBar(this.query, data, (changes) => this.change(changes), clear);
    this.#notice.say(data.notice);
    root.append(h(".wt-browse", this.#notice.element, filters, bar, this.#command.element, this.#note, this.#list));
  }

  get view() {
    return VIEWS[this.query.get("view")] ?? VIEWS.episodes;
  }

  /** Any change but a new page returns to the first. */
  change(changes) {
    this.query = withChanges(this.query, { page: "", ...changes });
    this.#opened = null;
    this.load();
  }

  async load() {
    if (this.signal.aborted) return;
    this.#loading.abort();
    const { signal } = (this.#loading = new AbortController());
    const asked = { query: this.query, page: this.query.get("page") ?? 1 };
    this.#showQuery();
    const slow = setTimeout(() => (this.#count.textContent = "Working…"), SLOW_MILLISECONDS);
    this.#list.ariaBusy = true;
    try {
      const first = await get("results", { ...asked, early: true }, signal, (share) => (clearTimeout(slow), this.#showRanking(share)));
      this.#showEntries(first.entries);
      this.#showCount(first);
      if (first.total == null) this.#showCount(await get("results", asked, signal));
    } catch (error) {
      if (signal.aborted) return;
      // Asking again would not mend a bad filter.
      this.#showNoResult(h(".wt-notice", { role: "alert" }, error.status === 400 ? error.message : failure(error, () => this.load())));
    } finally {
      clearTimeout(slow);
      if (!signal.aborted) this.#list.ariaBusy = false;
    }
  }

  /** All that follows from the query alone changes at once, so nothing of the previous result can be saved. */
  #showQuery() {
    writeQuery(this.query);
    rememberPlace(this.query, this.#opened);
    Object.values(VIEWS).forEach((view, at) => (this.#views[at].ariaPressed = view === this.view));
    for (const [format, link] of Object.entries(this.#saves)) link.href = routeUrl("save-result", { query: this.query, format });
    this.#command.show("");
  }

  #showEntries(entries) {
    const why = this.view === VIEWS.sheet ? "No step that matches this filter points at a screenshot." : "Nothing matches this filter.";
    const { query } = this;
    const context = {
      match: resultQuery(query),
      opened: this.#opened,
      notice: this.#notice,
      onOpen: (entry) => rememberPlace(query, (this.#opened = entry)),
    };
    setChildren(this.#list, entries.length ? this.view.draw(entries, context) : h(".wt-empty", why));
    this.#list.scrollTop = 0;
    const opened = this.#list.querySelector("[aria-current]");
    if (opened) this.#list.scrollTop = opened.getBoundingClientRect().top - this.#list.getBoundingClientRect().top - this.#list.clientHeight / 2;
    opened?.focus({ preventScroll: true });
  }

  #showCount(result) {
    this.#count.textContent = result.total == null ? "Counting…" : this.view.count(result);
    this.#pager.show(result.page, result.pages);
    this.#command.show(result.command, this.#explanation() + (this.hasRuns ? " It reads only the first of this viewer's folders." : ""));
    this.#notice.recover();
    this.#note.textContent = result.note;
  }

  #explanation() {
    if (this.query.has("disagrees")) return "Writes the rows in row-ids.txt, which Save ids gives, to a new folder. It trains steps that the model agrees with too.";
    if (this.view === VIEWS.episodes) return "Writes these episodes, whole, to a new folder.";
    return "Writes these steps' rows to a new folder, with their other steps masked. Add --whole-rows to train those too.";
  }

  #showRanking(share) {
    this.#list.ariaBusy = false;
    this.#showNoResult(h(".wt-empty", rankingView(share)));
  }

  #showNoResult(element) {
    setChildren(this.#list, element);
    this.#count.textContent = this.#note.textContent = "";
    this.#pager.show(1, 1);
  }
}

class Pager {
  #previous = h("button", { "aria-label": "Previous page", onclick: () => this.#turn(this.page - 1) }, "‹");
  #next = h("button", { "aria-label": "Next page", onclick: () => this.#turn(this.page + 1) }, "›");
  #number = h("input.wt-page", { type: "number", "aria-label": "Page", min: 1, onchange: ({ target }) => this.#turn(Number(target.value)) });
  #of = h("span.wt-muted");
  element = h(".wt-bar", this.#previous, this.#number, this.#of, this.#next);

  constructor(onTurn) {
    this.onTurn = onTurn;
    this.show(1, null);
  }

  /** `pages` is null until they are counted. */
  show(page, pages) {
    Object.assign(this, { page, pages });
    this.#number.value = page;
    this.#of.textContent = `of ${pages?.toLocaleString("en") ?? "…"}`;
    this.#previous.ariaDisabled = page === 1;
    this.#next.ariaDisabled = page === pages;
  }

  #turn(to) {
    const [from, page] = [this.page, Math.min(Math.max(Math.round(to), 1), this.pages ?? 2)];
    this.show(page, this.pages);
    if (page !== from) this.onTurn(page);
  }
}

/** The `export` command that writes the result in view. */
class Command {
  #text = h("code.wt-code", { "data-testid": "export-command" });
  #copy = h("button", { onclick: () => this.#copyText() }, "Copy");
  #explanation = h(".wt-muted");
  element = h(".wt-bar.wt-command", { hidden: true }, h(".wt-grow", this.#explanation, this.#text), this.#copy);
  button = h("button", { "aria-expanded": "false", onclick: () => this.#toggle() }, "Export command");

  show(command, explanation = "") {
    this.#text.textContent = command;
    this.#explanation.textContent = explanation;
    this.#copy.textContent = "Copy";
  }

  #toggle() {
    this.element.hidden = !this.element.hidden;
    this.button.ariaExpanded = !this.element.hidden;
  }

  /** A page on plain HTTP from another machine has no clipboard, so the text is also selected. */
  #copyText() {
    getSelection().selectAllChildren(this.#text);
    navigator.clipboard?.writeText(this.#text.textContent).then(() => (this.#copy.textContent = "Copied"), () => {});
  }
}
