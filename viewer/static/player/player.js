// The replay. It moves between steps without a Streamlit rerun, and keeps `row` and `step` in the URL.
import { get, getWhenScanned, remembered, writeQuery } from "../api.js";
import { h, plural } from "../dom.js";
import { Keys } from "../keys.js";
import { StepListeners, loadAddons } from "./addons.js";
import { Controls } from "./controls.js";
import { Episode } from "./episode.js";
import { openingPlace, rememberPlace } from "./place.js";
import { Scene } from "./scene.js";
import { loadScreenshot, screenshotUrl } from "./screenshots.js";
import { Timeline } from "./timeline.js";

const PREFETCH = [1, -1, 2, -2, 3, -3];
const PLAY_MILLISECONDS = 1200;
const URL_MILLISECONDS = 350; // Safari throws past 100 changes of the URL in 30 seconds

export default function (root, { start, addons }, { signal }) {
  const player = new Player(root, start.configs, signal);
  const { row, step } = openingPlace(start);
  player.onStep(({ row, number }) => rememberPlace(start, row.id, number));
  player.open(row, Number(step));
  loadAddons(addons, player);
}

class Player {
  episode = null;
  index = 0;
  current = null;
  playing = null;
  #listeners = new StepListeners();
  #scene = new Scene();
  #timeline = new Timeline((index) => this.go(index));
  #loadRow = remembered(12, (row) => get("row", { row }));
  #opening = new AbortController();
  #controls;
  #urlTimer;
  stage = this.#scene.stage;

  constructor(root, configs, signal) {
    Object.assign(this, { root, signal, keys: new Keys(signal) });
    this.#controls = new Controls(this, configs);
    root.append(h(".wt-player", this.#controls.elements, this.#timeline.element, this.#scene.element));
    signal.addEventListener("abort", () => (clearInterval(this.playing), this.#opening.abort(), this.#listeners.leave()));
  }

  /** Where we are, or are about to be, in the episode. */
  get place() {
    return this.episode?.steps[this.index] ?? null;
  }

  onStep = (listener) => this.#listeners.add(listener);
  onRest = (listener) => this.#listeners.addForRest(listener);
  panel = (order) => this.#scene.section(order);
  toolbar = () => this.#controls.addons.appendChild(h(".wt-bar"));

  /** Shows the row at once, and joins its episode when the server has it. */
  async open(id, number) {
    const known = this.episode?.indexOf(id, number) ?? -1;
    if (known >= 0) return this.go(known);
    this.#opening.abort();
    const { signal } = (this.#opening = new AbortController());
    this.#leaveStep();
    this.episode = null;
    try {
      const row = await this.#loadRow(id);
      signal.throwIfAborted();
      const missing = !row.steps[number] && `${row.id} has ${plural(row.steps.length, "step")}, counted from 0.`;
      this.#controls.showRow(row);
      this.#scene.clear();
      this.#setEpisode(Episode.ofRow(row), missing);
      this.go(missing ? 0 : number);
      const progress = (text) => this.#controls.showNotice(`${text} The rest of the episode joins when it ends.`);
      this.#join(await getWhenScanned("episode", { row: row.id }, signal, progress), missing);
    } catch (error) {
      if (signal.aborted) return;
      if (!this.episode) this.#controls.showRow({ id, task: "" });
      this.#fail(error);
    }
  }

  async go(index) {
    if (!this.episode?.steps[index]) return;
    this.#leaveStep();
    this.index = index;
    const visit = this.#listeners.signal;
    this.#refresh();
    try {
      const [{ row, step, observation, urls }, { number }] = [await this.#gather(index), this.place];
      const [image, after] = await Promise.all(urls.map(loadScreenshot));
      if (visit.aborted) return;
      this.#scene.show(row, step, { observation, image, after });
      this.#scene.element.dataset.shown = `${row.id}:${number}`;
      this.current = { row, number, step };
      this.#listeners.enter(this.current);
      for (const offset of PREFETCH) this.#prefetch(this.index + offset);
    } catch (error) {
      if (!visit.aborted) this.#fail(error);
    }
  }

  togglePlaying() {
    const advance = () => (this.episode?.steps[this.index + 1] ? this.go(this.index + 1) : this.togglePlaying());
    this.playing = this.playing ? clearInterval(this.playing) : setInterval(advance, PLAY_MILLISECONDS);
    if (this.playing && !this.episode?.steps[this.index + 1]) this.go(0);
    this.#controls.refresh();
  }

  /** A step's script and pictures. What followed a row's last step is in the next row's history. */
  async #gather(index) {
    const [{ row: id, number }, nextId] = [this.episode.steps[index], this.episode.rowAfter(index)];
    const [row, next] = await Promise.all([this.#loadRow(id), nextId && this.#loadRow(nextId)]);
    const step = row.steps[number];
    if (!step) throw new Error("The file has changed. Reload the page.");
    const [holder, { text, image }] = next ? [next, next.lead_in] : [row, step.observation];
    return { row, step, observation: text, urls: [screenshotUrl(row, step.image), screenshotUrl(holder, image)] };
  }

  #prefetch(index) {
    // A failure is reported if the step is ever shown.
    if (this.episode.steps[index]) this.#gather(index).then(({ urls }) => urls.map(loadScreenshot), () => {});
  }

  #join(outline, notice) {
    const { place } = this;
    this.#setEpisode(new Episode(outline), notice || outline.note);
    if (!place) return;
    this.index = this.episode.indexOf(place.row, place.number);
    if (this.episode.rowAfter(this.index)) this.go(this.index);
    else this.#refresh();
  }

  #setEpisode(episode, notice) {
    this.episode = episode;
    this.#timeline.show(episode);
    this.#controls.showNotice(notice);
    this.#controls.refresh();
  }

  #leaveStep() {
    this.current = null;
    this.#listeners.leave();
  }

  #fail(error) {
    if (!this.current) this.#scene.clear();
    if (!this.episode) this.#setEpisode(new Episode({ rows: [] }));
    this.#controls.showNotice(error.message);
  }

  #refresh() {
    this.#timeline.moveTo(this.index);
    this.#controls.refresh();
    this.#writeUrl();
  }

  #writeUrl() {
    clearTimeout(this.#urlTimer);
    if (!this.place || this.signal.aborted) return;
    const query = new URLSearchParams(location.search);
    query.set("row", this.place.row);
    query.set("step", this.place.number);
    try {
      writeQuery(query);
    } catch {
      this.#urlTimer = setTimeout(() => this.#writeUrl(), URL_MILLISECONDS);
    }
  }
}
