// A whole episode as one page. The URL holds `row`, the `step` to start at, and `view`.
import { get, getWhenScanned, pageUrl, writeQuery } from "../api.js";
import { h, plural, setChildren } from "../dom.js";
import { chooseConfigOf, configMenu, openPicker, pickerLabel } from "../player/picker.js";
import { openingPlace, rememberPlace } from "../player/place.js";
import { readingBlocks, trainingBlocks } from "./blocks.js";

export default function (root, start, { signal }) {
  const { row, step } = openingPlace(start);
  new Transcript(root, start, signal).open(row, step);
}

class Transcript {
  isTraining = new URLSearchParams(location.search).get("view") === "training";
  #bar = h(".wt-bar");
  #notice = h(".wt-notice", { role: "status" });
  #page = h(".wt-scroll.wt-pages", { "data-testid": "transcript", tabindex: 0 });
  #opening = new AbortController();

  constructor(root, start, signal) {
    Object.assign(this, { root, start });
    root.append(h(".wt-transcript", this.#bar, this.#notice, this.#page));
    signal.addEventListener("abort", () => this.#opening.abort());
  }

  async open(row, step = null) {
    this.#opening.abort();
    const { signal } = (this.#opening = new AbortController());
    writeQuery({ row, ...(step != null && { step }), ...(this.isTraining && { view: "training" }) });
    try {
      const outline = await getWhenScanned("episode", { row }, signal, (text) => this.#say(text));
      const ofEachRow = (route) => Promise.all(outline.rows.map(({ id }) => get(route, { row: id }, signal)));
      const [rows, messages] = await Promise.all([ofEachRow("row"), this.isTraining && ofEachRow("messages")]);
      rememberPlace(this.start, row, step);
      this.#say(outline.note);
      this.#showBar(outline, row);
      setChildren(this.#page, messages ? trainingBlocks(outline, rows, messages) : readingBlocks(outline, rows));
      this.#page.scrollTop = 0;
      this.#steps().find(({ dataset }) => dataset.row === row && dataset.step === step)?.scrollIntoView();
      this.#page.focus({ preventScroll: true });
    } catch (error) {
      if (signal.aborted) return;
      this.#say(error.message);
      setChildren(this.#bar, this.#chooser({}, row));
      setChildren(this.#page);
    }
  }

  #steps() {
    return [...this.#page.querySelectorAll("[data-step]")];
  }

  /** The step at the top of the page, or the episode's start when it has not been scrolled. */
  #place(row) {
    const { top } = this.#page.getBoundingClientRect();
    const block = this.#page.scrollTop > 0 && this.#steps().find((block) => block.getBoundingClientRect().bottom > top + 8);
    return block ? { ...block.dataset } : { row };
  }

  #chooser(outline, row) {
    const open = (row) => this.open(row);
    const config = configMenu(this.start.configs, open);
    const neighbour = (text, label, id) => h("button", { "aria-label": label, disabled: !id, onclick: () => open(id) }, text);
    chooseConfigOf(config, row);
    return [
      config,
      neighbour("‹", "Previous episode", outline.previous),
      h("button", { onclick: () => openPicker(this.root, config.value, open) }, pickerLabel(outline)),
      neighbour("›", "Next episode", outline.next),
    ];
  }

  #showBar(outline, row) {
    const losses = outline.rows.flatMap((row) => row.losses);
    const place = () => this.#place(outline.rows[0].id);
    const view = (label, isTraining) => {
      const onclick = () => ((this.isTraining = isTraining), this.open(place().row, place().step));
      return h("button", { "aria-pressed": String(isTraining === this.isTraining), onclick }, label);
    };
    const unfold = ({ target }) => (target.ariaPressed = this.#page.classList.toggle("wt-unfolded"));
    setChildren(
      this.#bar,
      this.#chooser(outline, row),
      h("span.wt-muted", `${plural(losses.length, "step")} in ${plural(outline.rows.length, "row")}, ${losses.filter((loss) => !loss).length} masked`),
      h(".wt-grow"),
      view("Reading", false),
      view("Trained or context", true),
      h("button", { "aria-pressed": String(this.#page.classList.contains("wt-unfolded")), onclick: unfold }, "Unfold all"),
      h("a.wt-button", { href: pageUrl("", { row }), onclick: ({ target }) => (target.href = pageUrl("", place())) }, "Replay"),
    );
  }

  #say(text) {
    this.#notice.textContent = text ?? "";
  }
}
