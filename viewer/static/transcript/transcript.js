// A whole episode as one page. The URL holds `view`, and the `row` and `step` at the top of the page.
import { get, onBackOrForward, pageUrl, pushHistory, writeQuery } from "../api.js";
import { h, plural, setChildren } from "../dom.js";
import { Keys } from "../keys.js";
import { Notice, scanningWords } from "../notice.js";
import { ROUTES } from "../player/backend.js";
import { EpisodeChooser } from "../player/picker.js";
import { openingPlace, rememberPlace } from "../player/place.js";
import { readingBlocks, trainingBlocks } from "./blocks.js";

const NEARBY_BLOCKS = 25;

export default function (root, start, { signal }) {
  const transcript = new Transcript(root, start, signal);
  transcript.restore();
  onBackOrForward(signal, () => transcript.restore());
}

class Transcript {
  isTraining = false;
  place = null;
  #counts = h("span.wt-muted");
  #views = [this.#viewButton("Reading", false), this.#viewButton("Trained or context", true)];
  #replay = h("a.wt-button", "Replay");
  #notice = new Notice();
  #page = h(".wt-scroll.wt-pages", { "data-testid": "transcript", tabindex: 0, onscroll: () => this.#follow() });
  #steps = [];
  #opening = new AbortController();
  #chooser;

  constructor(root, start, signal) {
    Object.assign(this, { start, signal });
    this.#chooser = new EpisodeChooser(root, start.configs, new Keys(signal), (row) => (pushHistory(), this.open({ row })));
    const onclick = ({ target }) => (target.ariaPressed = this.#page.classList.toggle("wt-unfolded"));
    const unfold = h("button", { "aria-pressed": "false", onclick }, "Unfold all");
    const bar = h(".wt-bar", this.#chooser.element, this.#counts, h(".wt-grow"), h(".wt-bar", this.#views, unfold, this.#replay));
    root.append(h(".wt-transcript", bar, this.#notice.element, this.#page));
    this.#page.focus();
    signal.addEventListener("abort", () => this.#opening.abort());
  }

  /** Opens what the address names. */
  restore() {
    this.isTraining = new URLSearchParams(location.search).get("view") === "training";
    this.open(openingPlace(this.start));
  }

  async open({ row, step }) {
    this.#opening.abort();
    const { signal } = (this.#opening = new AbortController());
    this.#steps = [];
    this.#moveTo({ row, step });
    this.#views.forEach((button, at) => (button.ariaPressed = Boolean(at) === this.isTraining));
    this.#notice.recover();
    try {
      const outline = await ROUTES.outline(row, signal, (share) => this.#notice.say(scanningWords(share)));
      const ofEachRow = (route) => Promise.all(outline.rows.map(({ id }) => get(route, { row: id }, signal)));
      const [rows, messages] = await Promise.all([ofEachRow("row"), this.isTraining && ofEachRow("messages")]);
      const losses = outline.rows.flatMap((row) => row.losses);
      this.#counts.textContent = `${plural(losses.length, "step")} in ${plural(rows.length, "row")}, ${losses.filter((loss) => !loss).length} masked`;
      this.#notice.say(outline.note);
      this.#chooser.show(row, outline);
      setChildren(this.#page, messages ? trainingBlocks(outline, rows, messages) : readingBlocks(outline, rows));
      rememberPlace(this.start, row, step);
      this.#steps = [...this.#page.querySelectorAll("[data-step]")];
      this.#scrollTo(row, step ?? "0");
    } catch (error) {
      if (signal.aborted) return;
      this.#notice.say(null);
      this.#notice.fail(error, () => this.open({ row, step }));
      this.#chooser.show(row);
      setChildren(this.#counts);
      setChildren(this.#page);
    }
  }

  #viewButton(label, isTraining) {
    return h("button", { onclick: () => ((this.isTraining = isTraining), this.open(this.place)) }, label);
  }

  /** The first step is shown under its task. */
  #scrollTo(row, step) {
    const block = this.#steps.slice(1).find(({ dataset }) => dataset.row === row && dataset.step === step);
    this.#page.scrollTop = 0;
    if (!block) return;
    // Blocks out of sight have only a guessed height. Were those nearby to learn theirs later, this one would move.
    const blocks = [...this.#page.children];
    const at = blocks.indexOf(block);
    for (const near of blocks.slice(Math.max(at - NEARBY_BLOCKS, 0), at + NEARBY_BLOCKS)) near.style.contentVisibility = "visible";
    this.#page.scrollTop = block.getBoundingClientRect().top - this.#page.getBoundingClientRect().top;
  }

  /** Keeps the step at the top of the page in the address, or no step when the page is at its start. */
  #follow() {
    if (this.#steps.length === 0 || this.signal.aborted) return;
    const { top } = this.#page.getBoundingClientRect();
    const block = this.#steps.find((block) => block.getBoundingClientRect().bottom > top + 8) ?? this.#steps.at(-1);
    const { row, step } = this.#page.scrollTop > 0 ? block.dataset : { row: block.dataset.row };
    if (row === this.place.row && step === this.place.step) return;
    this.#moveTo({ row, step });
    rememberPlace(this.start, row, step);
  }

  #moveTo({ row, step }) {
    this.place = { row, ...(step != null && { step }) };
    this.#replay.href = pageUrl("", this.place);
    writeQuery({ ...this.place, ...(this.isTraining && { view: "training" }) });
  }
}
