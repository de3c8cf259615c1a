// Plays an episode, without a Streamlit rerun. It leaves the address alone, so a page may hold several.
import { remembered } from "../api.js";
import { afterPaint, h, plural } from "../dom.js";
import { Keys } from "../keys.js";
import { scanningWords } from "../notice.js";
import { StepListeners } from "./addons.js";
import { ROUTES } from "./backend.js";
import { Controls } from "./controls.js";
import { Episode } from "./episode.js";
import { Scene } from "./scene.js";
import { screenshotLoader } from "./screenshots.js";
import { Timeline } from "./timeline.js";

const PREFETCH = [1, -1, 2, -2, 3, -3];
const PLAY_MILLISECONDS = 1200;

export class Player {
  episode = null;
  index = 0;
  current = null;
  playing = null;
  /** The `{ row, number }` that was last asked for, even if it cannot be shown. */
  wanted = null;
  #listeners = new StepListeners();
  #scene = new Scene();
  #timeline = new Timeline((index) => this.go(index));
  #loadRow = remembered(12, (row) => this.backend.row(row));
  #loadScreenshot = screenshotLoader();
  #opening = new AbortController();
  stage = this.#scene.stage;

  /** `signal` stops it. See backend.js for `backend`. With `keys: { bind() {} }` it leaves the keyboard alone. */
  constructor(root, { signal = new AbortController().signal, backend = ROUTES, keys = new Keys(signal) } = {}) {
    Object.assign(this, { root, signal, backend, keys });
    this.controls = new Controls(this);
    root.append(h(".wt-player", this.controls.elements, this.#timeline.element, this.#scene.element));
    signal.addEventListener("abort", () => (clearInterval(this.playing), this.#opening.abort(), this.#listeners.leave()));
  }

  /** Where we are, or are about to be, in the episode. */
  get place() {
    return this.episode?.steps[this.index] ?? null;
  }

  onStep = (listener) => this.#listeners.add(listener);
  onRest = (listener) => this.#listeners.addForRest(listener);
  panel = (order) => this.#scene.section(order);
  toolbar = () => this.controls.addons.appendChild(h(".wt-bar"));

  /** Goes to any step of any row. Resolves when its episode is joined. */
  open(id, number) {
    const known = this.episode?.indexOf(id, number) ?? -1;
    return known >= 0 ? this.go(known) : this.#load(id, number);
  }

  async go(index) {
    if (!this.episode?.steps[index]) return;
    this.#leaveStep();
    this.index = index;
    const { number } = (this.wanted = this.place);
    const visit = this.#listeners.signal;
    this.refresh();
    try {
      const { row, step, observation, urls } = await this.#gather(index);
      const [image, after, ...others] = await Promise.all(urls.map(this.#loadScreenshot));
      if (visit.aborted) return;
      const retry = this.backend === ROUTES && (() => this.go(this.index));
      this.#scene.show(row, step, { observation, image, after, others, retry });
      this.#scene.element.dataset.shown = `${row.id}:${number}`;
      this.current = { row, number, step };
      this.#listeners.enter(this.current);
      afterPaint(() => PREFETCH.forEach((offset) => this.#prefetch(this.index + offset)));
      if (this.episode.outline.total) this.controls.notice.recover();
    } catch (error) {
      if (!visit.aborted) this.#fail(error);
    }
  }

  togglePlaying() {
    const advance = () => (this.episode?.steps[this.index + 1] ? this.go(this.index + 1) : this.togglePlaying());
    this.playing = this.playing ? clearInterval(this.playing) : setInterval(advance, PLAY_MILLISECONDS);
    if (this.playing && !this.episode?.steps[this.index + 1]) this.go(0);
    this.controls.refresh();
  }

  /** Called at every move, before the step has loaded. */
  refresh() {
    this.#timeline.moveTo(this.index);
    this.controls.refresh();
  }

  /** Shows the row at once, and joins its episode when the backend has it. */
  async #load(id, number) {
    this.#opening.abort();
    const { signal } = (this.#opening = new AbortController());
    const { notice } = this.controls;
    this.#leaveStep();
    this.episode = null;
    this.wanted = { row: id, number };
    try {
      const row = await this.#loadRow(id);
      signal.throwIfAborted();
      const count = row.steps.length ? `${plural(row.steps.length, "step")}, counted from 0` : "no steps, since it has no assistant message";
      const missing = !row.steps[number] && `${row.id} has ${count}.`;
      this.controls.showTask(row.task);
      this.#scene.clear();
      notice.recover();
      this.#setEpisode(Episode.ofRow(row), missing);
      this.go(missing ? 0 : number);
      const progress = (share) => notice.say(`${scanningWords(share)} The rest of the episode joins when it ends.`);
      const outline = await this.backend.outline(row.id, signal, progress);
      signal.throwIfAborted();
      this.#join(outline, missing);
    } catch (error) {
      if (!signal.aborted) this.#fail(error);
    }
  }

  /** A step's script and pictures. What followed a row's last step is in the next row's history. */
  async #gather(index) {
    const [{ row: id, number }, nextId] = [this.episode.steps[index], this.episode.rowAfter(index)];
    const [row, next] = await Promise.all([this.#loadRow(id), nextId && this.#loadRow(nextId)]);
    const step = row.steps[number];
    if (!step) throw new Error("The file has changed. Reload the page.");
    const [holder, { text, image }] = next ? [next, next.lead_in] : [row, step.observation];
    const url = (row, image) => (image == null ? null : this.backend.screenshotUrl(row, image));
    return { row, step, observation: text, urls: [url(row, step.image), url(holder, image), ...step.other_images.map((image) => url(row, image))] };
  }

  #prefetch(index) {
    // A failure is reported if the step is ever shown.
    if (this.episode?.steps[index]) this.#gather(index).then(({ urls }) => urls.map(this.#loadScreenshot), () => {});
  }

  #join(outline, missing) {
    const { place } = this;
    this.#setEpisode(new Episode(outline), [missing, outline.note].filter(Boolean).join(" "));
    this.index = place ? this.episode.indexOf(place.row, place.number) : -1;
    if (this.episode.rowAfter(this.index)) this.go(this.index);
    else this.refresh();
  }

  #setEpisode(episode, note) {
    this.episode = episode;
    this.#timeline.show(episode);
    this.controls.notice.say(note);
  }

  #leaveStep() {
    this.current = null;
    this.#listeners.leave();
  }

  #fail(error) {
    if (!this.current) this.#scene.clear();
    if (!this.episode) {
      this.controls.showTask("");
      this.#setEpisode(new Episode({ rows: [] }));
    }
    this.refresh();
    this.controls.notice.fail(error, () => this.#load(this.wanted.row, this.wanted.number));
  }
}
